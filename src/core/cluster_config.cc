// Changes to the nodes and partitions, under running jobs.
#include <fmt/format.h>

#include "config/load.h"
#include "config/partition_lines.h"
#include "core/amending.h"
#include "core/cluster.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

OrRefusal<> CheckFeatures(const NodeConfig& node) {
  for (const std::string& feature : node.features) {
    if (!Contains(node.available_features, feature))
      return Refuse(Refusal::INACTIVE_FEATURE, fmt::format("{} has no {}", node.name, Excerpt(feature)));
  }
  return Ok{};
}

}  // namespace

OrRefusal<> Cluster::ChangePartition(const Caller& caller, pb::Amendment::Kind kind, const pb::Amendment& request,
                                     Time now) {
  TRY(CheckAdmin(caller));
  Amendments amendments = live_config_.amendments();
  TRY(kind == pb::Amendment::CREATE   ? CreatePartitionIn(amendments, config_, request)
      : kind == pb::Amendment::UPDATE ? UpdatePartitionIn(amendments, config_, request)
                                      : DeletePartitionIn(amendments, config_, request.name()));
  if (kind == pb::Amendment::DELETE && IsInUse(request.name()))
    return Refuse(Refusal::PARTITION_IN_USE, fmt::format("see squeue -a -p {}, and sinfo -T", request.name()));
  for (const pb::Setting& setting : request.settings()) {
    const std::string qos = Lower(setting.value());
    if (PartitionKeyFor(setting.key()) == "QoS" && !qos.empty() && ledger_.directory()->FindQos(qos) == nullptr)
      return Refuse(Refusal::INVALID_QOS, "add it first, with sacctmgr add qos " + Excerpt(qos));
  }
  return Amend(std::move(amendments), now);
}

OrRefusal<> Cluster::CreateNodes(const Caller& caller, const pb::Amendment& request, Time now) {
  TRY(CheckAdmin(caller));
  Amendments amendments = live_config_.amendments();
  TRY(CreateNodesIn(amendments, config_, request));
  return Amend(std::move(amendments), now);
}

OrRefusal<> Cluster::DeleteNodes(const Caller& caller, const std::string& nodes, Time now) {
  TRY(CheckAdmin(caller));
  const Result<std::vector<NodeId>> ids = ResolveNodes(nodes, config_);
  if (!ids) return Refuse(Refusal::INVALID_NODE_NAME, ids.error());
  Amendments amendments = live_config_.amendments();
  for (const NodeId id : *ids) {
    const std::string& name = config_[id].name;
    if (config_[id].declaration)
      return Refuse(Refusal::INVALID_NODE_STATE, name + " is in slurm.conf: take it out there, and reconfigure");
    if (!nodes_[id].tenants.empty()) return Refuse(Refusal::BUSY, name + " has jobs: drain it, and wait for them");
    if (!reservations()->On(id).empty()) return Refuse(Refusal::BUSY, name + " is in a reservation: see sinfo -T");
    amendments.nodes.erase(name);
  }
  return Amend(std::move(amendments), now);
}

OrRefusal<> Cluster::UpdateNodes(const Caller& caller, const pb::UpdateNodes& update, Time now) {
  // Root on a compute node may take that node out of service and back, as a health check does.
  const bool own_node = caller.uid == 0 && caller.compute_node == update.nodes() && update.settings().empty();
  if (!own_node) TRY(CheckAdmin(caller));
  const Result<std::vector<NodeId>> ids = ResolveNodes(update.nodes(), config_);
  if (!ids) return Refuse(Refusal::INVALID_NODE_NAME, ids.error());
  if (std::max(update.comment().size(), update.extra().size()) > kMaxNameBytes)
    return Refuse(Refusal::TOO_LARGE, fmt::format("a node's Comment and Extra may each have {} bytes", kMaxNameBytes));
  for (const NodeId id : *ids) {
    if (update.state() != pb::UpdateNodes::RESUME || !nodes_[id].in_service()) continue;
    return Refuse(Refusal::INVALID_NODE_STATE, config_[id].name + " is neither down nor drained");
  }
  if (!update.settings().empty()) {
    Amendments amendments = live_config_.amendments();
    for (const NodeId id : *ids) TRY(UpdateNodeIn(amendments, config_[id], update.settings()));
    TRY(Amend(std::move(amendments), now));  // No node comes or goes, so the ids still hold.
  }
  const auto state = update.state() == pb::UpdateNodes::IDLE ? pb::UpdateNodes::RESUME : update.state();
  for (const NodeId id : *ids) {
    if (state != pb::UpdateNodes::UNCHANGED || !update.reason().empty())
      SetNodeState(id, state, update.reason(), &caller, now);
    nodes_.Annotate(id, update, now);
  }
  return Ok{};
}

OrRefusal<pb::Notices> Cluster::Reconfigure(const Caller& caller, Config from_files, Time now) {
  TRY(CheckAdmin(caller));
  if (from_files.cluster_name != config_.cluster_name) {
    return Refuse(
        Refusal::BAD_CONFIGURATION, "the old configuration stays; is this the right file?",
        fmt::format("ClusterName is {}, and cannot become {}", config_.cluster_name, from_files.cluster_name));
  }
  Amendments amendments = StillStanding(live_config_.amendments(), from_files);
  std::vector<std::string> lines =
      ForgetOnReconfigure(amendments, from_files, std::bind_front(&Cluster::IsInUse, this));
  const bool is_plain = amendments.nodes.empty() && amendments.partitions.empty();
  const std::vector<Notice> notices_of_files = from_files.notices;
  Result<Revision> revision =
      is_plain ? Revision{std::move(from_files), {}} : Revise(from_files, std::move(amendments));
  if (!revision) return Refuse(Refusal::BAD_CONFIGURATION, "the old configuration stays", revision.error().message);

  if (revision->config.controller_port != config_.controller_port)
    lines.emplace_back("SlurmctldPort changes only when the controller restarts");
  for (std::uint32_t index = 0; index < config_.nodes.size(); ++index) {
    const std::string& name = config_.nodes[index].name;
    if (const std::size_t jobs = nodes_[NodeId{index}].tenants.size(); jobs > 0 && !revision->config.FindNode(name))
      lines.push_back(fmt::format("{} is removed, and its jobs ({}) fail with it", name, jobs));
  }
  for (const PartitionConfig& partition : config_.partitions) {
    if (!revision->config.FindPartition(partition.name) && ledger_.HasJobsIn(partition.name))
      lines.push_back(
          fmt::format("partition {} is removed, and jobs that wait for it alone will not start", partition.name));
  }
  for (const Notice& notice : notices_of_files) {
    if (notice.kind != Notice::Kind::kNotNeeded) lines.push_back(FormatNotice(notice));
  }
  Adopt(*std::move(revision), now);
  pb::Notices notices;
  notices.mutable_lines()->Assign(lines.begin(), lines.end());
  return notices;
}

bool Cluster::IsInUse(const std::string& partition) const {
  return ledger_.HasJobsIn(partition) || std::ranges::any_of(reservations()->all(), [&](const auto& entry) {
           return entry.second.record.partition() == partition;
         });
}

OrRefusal<> Cluster::Amend(Amendments amendments, Time now) {
  Result<Revision> revision = Revise(config_, std::move(amendments));
  if (!revision) return Refuse(Refusal::BAD_CONFIGURATION, revision.error().hint, revision.error().message);
  for (const NodeConfig& node : revision->config.nodes) TRY(CheckFeatures(node));
  Adopt(*std::move(revision), now);
  return Ok{};
}

// Nodes and partitions are known by their positions, so all that holds one is renumbered or built anew.
void Cluster::Adopt(Revision revision, Time now) {
  for (std::uint32_t index = 0; index < config_.nodes.size(); ++index) {
    if (!revision.config.FindNode(config_.nodes[index].name)) FailJobsOn(NodeId{index}, true, now);
  }
  scheduler_.Clear();
  const std::shared_ptr<const Config> before = config();
  live_config_.Adopt(std::move(revision));
  nodes_.Follow(*before, now);
  ledger_.Follow(*before, now);
  reservations_.Turn(now);
  scheduler_.Follow(reservations_.book());
  counters_.set_last_job_id(std::max(counters_.last_job_id(), std::max(config_.first_job_id, 1U) - 1));
  jobs_.ReviewAll();
  Reprioritise(now);
}

}  // namespace sluice
