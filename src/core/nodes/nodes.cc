#include "core/nodes/nodes.h"

#include "model/text.h"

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
  for (const pb::NodeRecord& record : RecordsOf<pb::NodeRecord>(stored, pb::Record::NODE))
    absent_[record.name()] = record;
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) Welcome(NodeId{index}, now);
}

void Nodes::Welcome(NodeId id, Time now) {
  Node& node = Edit(id);
  if (auto known = absent_.extract(config_[id].name)) node.record = std::move(known.mapped());
  node.record.set_name(config_[id].name);
  node.last_busy = now;
  if (node.record.has_resume_time()) resuming_.emplace(FromUnix(node.record.resume_time()), id);
  ApplyDeclaredState(id, now);
  Disconnect(id, now);
  log_.Follow(id, node.record, now);
}

void Nodes::ApplyDeclaredState(NodeId id, Time now) {
  const NodeConfig& declared = config_[id];
  if (!declared.starts_down && !declared.starts_drained) return;
  pb::NodeRecord& record = Edit(id).record;
  declared.starts_down ? record.set_down(true) : record.set_drain(true);
  SetReason(record, declared.reason.empty() ? "set in slurm.conf" : declared.reason, nullptr, now);
  record.clear_drain_passes();
}

void Nodes::Follow(const Config& before, Time now) {
  std::vector<Node> old = std::exchange(nodes_, std::vector<Node>(config_.nodes.size()));
  const std::set<std::pair<Time, NodeId>> was_silent = std::exchange(silent_, {});
  resuming_.clear();
  log_.FollowConfig(now);
  const auto renumber = [&](NodeId id) {
    for (Tenant& tenant : Edit(id).tenants) {
      if (tenant.partition) tenant.partition = config_.FindPartition(before[*tenant.partition].name);
    }
  };
  for (std::uint32_t index = 0; index < old.size(); ++index) {
    const NodeConfig& was = before.nodes[index];
    const std::optional<NodeId> id = config_.FindNode(was.name);
    if (!id) {
      absent_[was.name] = std::move(old[index].record);
      continue;
    }
    const Node& node = Edit(*id) = std::move(old[index]);
    renumber(*id);
    if (was.cores() != config_[*id].cores() || was.gres != config_[*id].gres) Recount(*id);
    if (config_.node_timeout > Seconds{0} && was_silent.contains({node.silent_since, NodeId{index}}))
      silent_.emplace(node.silent_since, *id);
    if (node.record.has_resume_time()) resuming_.emplace(FromUnix(node.record.resume_time()), *id);
    if (was.starts_down != config_[*id].starts_down || was.starts_drained != config_[*id].starts_drained)
      ApplyDeclaredState(*id, now);
    log_.Follow(*id, node.record, now);
  }
  renumber(kLicenceDesk);
  Recount(kLicenceDesk);
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
    if (nodes_[index].record.name().empty()) Welcome(NodeId{index}, now);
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
  node.last_busy = now;
  Recount(id);
}

void Nodes::Recount(NodeId id) {
  Node& node = Edit(id);
  node.use = {};
  for (const Tenant& tenant : node.tenants) node.use.Add(config_[id], tenant.share);
  node.has_private_tenant = std::ranges::any_of(node.tenants, &Tenant::bars_other_users);
  ++node.tenancies;
}

void Nodes::Connect(NodeId id, const pb::Hello& hello, Time now) {
  Node& node = nodes_[id.value()];
  silent_.erase({node.silent_since, id});
  node.connected = true;
  node.checking_itself = hello.checks_itself();
  node.machine = hello.machine();
  // A node that an admin set down comes back only by a reboot, not because a daemon restarted.
  // One that was added ahead of its daemon has not failed.
  const bool rebooted = node.record.incarnation() != hello.incarnation();
  const bool revives = node.record.down_for_silence()
                           ? config_.return_to_service >= 1 || node.record.incarnation().empty()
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
  if (state != pb::UpdateNodes::UNCHANGED) record.clear_resume_time();
  if (state != pb::UpdateNodes::DOWN) record.clear_drain_passes();
  if (!reason.empty()) SetReason(record, reason, by, now);
  ForgetReasonIfHealthy(node);
  Save(id, now);
}

void Nodes::LetDrainPass(NodeId id, Time now) {
  nodes_[id.value()].record.set_drain_passes(true);
  Save(id, now);
}

void Nodes::Annotate(NodeId id, const pb::UpdateNodes& update, Time now) {
  constexpr std::int64_t kLongestRest = 100LL * 365 * 24 * 3600;
  if (!update.has_comment() && !update.has_extra() && !update.has_resume_after_seconds()) return;
  pb::NodeRecord& record = Edit(id).record;
  if (update.has_comment()) record.set_comment(Printable(update.comment()));
  if (update.has_extra()) record.set_extra(Printable(update.extra()));
  if (update.has_resume_after_seconds()) record.clear_resume_time();
  if (update.has_resume_after_seconds() && update.resume_after_seconds() >= 0 && !Edit(id).in_service()) {
    record.set_resume_time(ToUnix(now) + std::min(update.resume_after_seconds(), kLongestRest));
    resuming_.emplace(FromUnix(record.resume_time()), id);
  }
  Save(id, now);
}

Time Nodes::NextTimeout() const {
  return silent_.empty() ? Time::max() : silent_.begin()->first + config_.node_timeout;
}

Time Nodes::NextAlarm() const {
  return std::min(NextTimeout(), resuming_.empty() ? Time::max() : resuming_.begin()->first);
}

std::optional<NodeId> Nodes::TakeDueToResume(Time now) {
  while (!resuming_.empty() && resuming_.begin()->first <= now) {
    const auto [time, id] = resuming_.extract(resuming_.begin()).value();
    if (Edit(id).record.resume_time() == ToUnix(time)) return id;
  }
  return std::nullopt;
}

std::optional<NodeId> Nodes::TakeTimedOut(Time now) {
  if (NextTimeout() > now) return std::nullopt;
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
