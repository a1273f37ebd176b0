// Denies a cgroup the devices that belong to other jobs. Every other device stays open to it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/result.h"
#include "proto/spool.pb.h"

namespace sluice {

struct DeviceNumber {
  bool block;
  std::uint32_t major_number;
  std::uint32_t minor_number;

  bool operator==(const DeviceNumber&) const = default;
};

std::vector<DeviceNumber> DeniedDevices(const pb::AttemptSpec& spec);

Status FenceWithList(const std::string& v1_folder, std::span<const DeviceNumber> denied);
Status FenceWithFilter(const std::string& v2_folder, std::span<const DeviceNumber> denied);

}  // namespace sluice
