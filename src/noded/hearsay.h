// What a node keeps of the controllers' word, for its next start.
#pragma once

#include <string>
#include <vector>

#include "model/times.h"
#include "proto/node.pb.h"

namespace sluice {

class Hearsay {
 public:
  explicit Hearsay(std::string state_folder) : folder_(std::move(state_folder)) {}

  // So that the node finds the leader although the one that it was told of is down.
  std::vector<std::string> Controllers() const;
  // How often a connection pings is settled before anything is heard over it.
  Seconds Spread() const;

  // A failure is only logged.
  void Keep(const pb::Leadership& news) const;
  void KeepSpread(std::uint32_t milliseconds) const;

 private:
  std::string Recall(const char* file) const;
  void Keep(const char* file, const std::string& text) const;

  const std::string folder_;
};

}  // namespace sluice
