// Where the nodes of an MPI step meet: each brings its part of a fence, and all are sent the whole.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "proto/link.pb.h"

namespace sluice {

class Fences {
 public:
  // Returns the messages for the nodes, if this piece was the last of its fence.
  std::vector<pb::ToStep> Add(std::uint32_t node, const pb::Fence& piece);

 private:
  std::map<std::uint32_t, std::string> unfinished_;
  std::map<std::string, std::map<std::uint32_t, std::deque<std::string>>> parts_;  // By name and node, oldest first.
};

}  // namespace sluice
