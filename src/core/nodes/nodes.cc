#include "core/nodes/nodes.h"

namespace sluice {
namespace {

void SetReason(pb::NodeRecord& record, const std::string& reason, const Caller* by, Time now) {
  record.set_reason(reason);
  record.set_reason_user(by != nullptr ? by->user : "root");
  record.set_reason_uid(by != nullptr ? by->uid : 0);
  record.set_reason_time(ToUnix(now));
}

void ForgetReasonIfHealthy(Node& node) {
  if (!node.record.down()) node.record.set_down_for_silence(false);
  if (node.in_service()) node.record.clear_reason();
}

}  // namespace

Nodes::Nodes(const Config& config, const pb::StoredState& stored, Journal& journal, Time now)
    : config_(config), journal_(journal), log_(config, stored, journal, now), nodes_(config.nodes.size()) {
  for (pb::NodeRecord& record : RecordsOf<pb::NodeRecord>(stored, pb::Record::NODE)) {
    if (const auto id = config.FindNode(record.name())) nodes_[id->value()].record = std::move(record);
  }
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
    const NodeConfig& declared = config.nodes[index];
    Node& node = nodes_[index];
    node.record.set_name(declared.name);
    if (declared.starts_down || declared.starts_drained) {
      (node.record.*(declared.starts_down ? &pb::NodeRecord::set_down : &pb::NodeRecord::set_drain))(true);
      SetReason(node.record, declared.reason.empty() ? "set in slurm.conf" : declared.reason, nullptr, now);
      node.record.clear_drain_passes();
    }
    node.last_busy = now;
    Disconnect(NodeId{index}, now);
    log_.Follow(NodeId{index}, node.record, now);
  }
}

void Nodes::Save(NodeId id, Time now) {
  const pb::NodeRecord& record = nodes_[id.value()].record;
  journal_.Put(pb::Record::NODE, record.name(), record.SerializeAsString());
  log_.Follow(id, record, now);
}

void Nodes::Occupy(NodeId id, Tenant tenant) {
  Node& node = Edit(id);
  node.use.Add(config_[id], tenant.share);
  node.has_private_tenant |= tenant.bars_other_users;
  node.tenants.push_back(std::move(tenant));
  ++node.tenancies;
}

void Nodes::Vacate(NodeId id, JobId job, Time now) {
  Node& node = Edit(id);
  const auto leaver = std::ranges::find(node.tenants, job, &Tenant::job);
  if (leaver == node.tenants.end()) return;
  std::swap(*leaver, node.tenants.back());
  node.tenants.pop_back();
  node.use = {};
  for (const Tenant& tenant : node.tenants) node.use.Add(config_[id], tenant.share);
  node.has_private_tenant = std::ranges::any_of(node.tenants, &Tenant::bars_other_users);
  node.last_busy = now;
  ++node.tenancies;
}

void Nodes::Connect(NodeId id, const pb::Hello& hello, Time now) {
  Node& node = nodes_[id.value()];
  silent_.erase({node.silent_since, id});
  node.connected = true;
  node.checking_itself = hello.checks_itself();
  node.machine = hello.machine();
  // A node that an admin set down comes back only by a reboot, not because a daemon restarted.
  const bool rebooted = node.record.incarnation() != hello.incarnation();
  const bool revives = node.record.down_for_silence()
                           ? config_.return_to_service >= 1
                           : config_.return_to_service == 2 && rebooted && !config_[id].starts_down;
  if (!rebooted && !revives && node.record.link_address() == hello.link_address()) return;
  node.record.set_link_address(hello.link_address());
  if (revives) node.record.set_down(false);
  node.record.set_incarnation(hello.incarnation());
  ForgetReasonIfHealthy(node);
  Save(id, now);
}

void Nodes::Disconnect(NodeId id, Time now) {
  Node& node = nodes_[id.value()];
  silent_.erase({node.silent_since, id});
  node.connected = false;
  node.silent_since = now;
  if (config_.node_timeout > Seconds{0}) silent_.emplace(now, id);
}

void Nodes::Update(NodeId id, pb::UpdateNodes::State state, const std::string& reason, const Caller* by, Time now) {
  Node& node = nodes_[id.value()];
  pb::NodeRecord& record = node.record;
  if (state == pb::UpdateNodes::DRAIN) record.set_drain(true);
  if (state == pb::UpdateNodes::UNDRAIN || state == pb::UpdateNodes::RESUME) record.set_drain(false);
  if (state == pb::UpdateNodes::DOWN || state == pb::UpdateNodes::RESUME) {
    record.set_down(state == pb::UpdateNodes::DOWN);
    record.set_down_for_silence(false);
    if (!node.connected && !record.down()) Disconnect(id, now);  // It gets SlurmdTimeout afresh.
  }
  if (state != pb::UpdateNodes::DOWN) record.clear_drain_passes();
  if (!reason.empty()) SetReason(record, reason, by, now);
  ForgetReasonIfHealthy(node);
  Save(id, now);
}

void Nodes::LetDrainPass(NodeId id, Time now) {
  nodes_[id.value()].record.set_drain_passes(true);
  Save(id, now);
}

std::optional<Time> Nodes::NextTimeout() const {
  if (silent_.empty()) return std::nullopt;
  return silent_.begin()->first + config_.node_timeout;
}

std::optional<NodeId> Nodes::TakeTimedOut(Time now) {
  if (NextTimeout().value_or(Time::max()) > now) return std::nullopt;
  const NodeId id = silent_.extract(silent_.begin()).value().second;
  Node& node = nodes_[id.value()];
  if (!node.record.down()) {
    if (!node.record.drain()) SetReason(node.record, "Not responding", nullptr, now);
    node.record.set_down(true);
    node.record.set_down_for_silence(true);
    Save(id, now);
  }
  return id;
}

}  // namespace sluice
