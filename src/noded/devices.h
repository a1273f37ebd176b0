// Matches the devices that a node declares to those that it has.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "noded/nvml.h"
#include "proto/spool.pb.h"

namespace sluice {

class Devices {
 public:
  Devices() = default;
  // `detected` fills in the GPUs that gres.conf gives no file. `present` is every card's file on this machine.
  Devices(const pb::NodeSettings& settings, std::vector<Gpu> detected, std::span<const std::string> present);

  // What is declared and cannot be found, or nothing.
  const std::string& shortfall() const { return shortfall_; }
  // Lists them all in `spec`, with those of `share` granted.
  void Grant(const pb::Share& share, pb::AttemptSpec& spec) const;

 private:
  struct Entry {
    std::string name;  // Empty for a card that is not declared, and so is no job's.
    pb::Device device;
  };

  std::vector<Entry> entries_;
  std::string shortfall_;
};

// /dev/nvidia0 and so on.
std::vector<std::string> PresentGpuFiles();

// "gpu:nvidia_a40:4", as Gres= takes it.
std::string DescribeGpus(std::span<const Gpu> gpus);

}  // namespace sluice
