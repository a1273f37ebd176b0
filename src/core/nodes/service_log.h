// The history of what the cluster had to give: its size, and the times in which each node was out of service.
#pragma once

#include <map>

#include "config/config.h"
#include "core/journal.h"

namespace sluice {

class ServiceLog {
 public:
  ServiceLog(const Config& config, const pb::StoredState& stored, Journal& journal, Time now);

  void FollowConfig(Time now);
  void Follow(NodeId node, const pb::NodeRecord& record, Time now);

 private:
  // Ends the open event of that name, unless it says the same as `next`, which then begins.
  void Turn(const std::string& name, std::optional<pb::NodeEvent> next, Time now);

  const Config& config_;
  Journal& journal_;
  std::map<std::string, pb::NodeEvent> open_;
};

}  // namespace sluice
