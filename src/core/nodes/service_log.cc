#include "core/nodes/service_log.h"

#include "core/tres.h"

namespace sluice {
namespace {

std::string TresOf(std::span<const NodeConfig> nodes, const Config& config) {
  Tres whole;
  std::uint64_t billing = 0;
  for (const NodeConfig& node : nodes) {
    whole.Add(node);
    billing += BillingOf(node, config);
  }
  return FormatTres(whole, billing, config);
}

}  // namespace

ServiceLog::ServiceLog(const Config& config, const pb::StoredState& stored, Journal& journal, Time now)
    : config_(config), journal_(journal) {
  for (const pb::NodeEvent& event : stored.events()) open_[event.node()] = event;
  FollowConfig(now);
}

void ServiceLog::FollowConfig(Time now) {
  for (auto at = open_.begin(); at != open_.end();) {
    if (const std::string node = at++->first; !node.empty() && !config_.FindNode(node)) Turn(node, std::nullopt, now);
  }
  pb::NodeEvent size;
  size.set_tres(TresOf(config_.nodes, config_));
  Turn("", size, now);
}

void ServiceLog::Follow(NodeId node, const pb::NodeRecord& record, Time now) {
  if (!record.down() && !record.drain()) return Turn(record.name(), std::nullopt, now);
  pb::NodeEvent outage;
  outage.set_node(record.name());
  outage.set_tres(TresOf({&config_[node], 1}, config_));
  outage.set_drained(!record.down());
  outage.set_reason(record.reason());
  outage.set_reason_user(record.reason_user());
  Turn(record.name(), outage, now);
}

void ServiceLog::Turn(const std::string& name, std::optional<pb::NodeEvent> next, Time now) {
  if (const auto old = open_.find(name); old != open_.end()) {
    if (next) next->set_start_time(old->second.start_time());
    if (next && next->SerializeAsString() == old->second.SerializeAsString()) return;
    old->second.set_end_time(std::max(ToUnix(now), old->second.start_time()));
    *journal_.batch.add_events() = std::move(open_.extract(old).mapped());
  }
  if (!next) return;
  next->set_start_time(ToUnix(now));
  *journal_.batch.add_events() = open_[name] = *std::move(next);
}

}  // namespace sluice
