#include "core/jobs/admission.h"

#include <fmt/core.h>

#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

std::string VisiblePartitions(const Config& config) {
  std::vector<std::string_view> names;
  for (const PartitionConfig& partition : config.partitions) {
    if (!partition.hidden) names.push_back(partition.name);
  }
  return names.empty() ? "this cluster has no partitions" : "the partitions are: " + Join(names, ", ");
}

OrRefusal<> SettlePartitions(const Config& config, pb::JobRequest& request) {
  if (request.partitions().empty()) {
    if (!config.default_partition) {
      return Refuse(Refusal::NO_DEFAULT_PARTITION, "choose one with --partition; " + VisiblePartitions(config));
    }
    request.add_partitions(config[*config.default_partition].name);
  }
  std::vector<std::string> distinct;
  for (const std::string& name : request.partitions()) {
    if (!config.FindPartition(name)) {
      return Refuse(Refusal::INVALID_PARTITION, VisiblePartitions(config),
                    "invalid partition specified: " + Excerpt(name));
    }
    if (!Contains(distinct, name)) distinct.push_back(name);
  }
  request.mutable_partitions()->Assign(distinct.begin(), distinct.end());
  return Ok{};
}

OrRefusal<> SettleAccountAndQos(const Config& config, const Directory& directory, const std::string& user,
                                pb::JobRequest& request) {
  const pb::User* known = directory.FindUser(user);
  request.set_account(request.account().empty() && known != nullptr ? known->default_account()
                                                                    : Lower(request.account()));
  request.set_qos(Lower(request.qos()));
  for (const std::string& partition : request.partitions()) {
    const pb::Association* association = directory.FindAssociation(user, request.account(), partition);
    if (association == nullptr) {
      if (!config.require_association) continue;
      const std::vector<std::string> accounts = directory.AccountsOf(user);
      return Refuse(Refusal::INVALID_ACCOUNT,
                    accounts.empty()
                        ? fmt::format("{0} has no account; an admin can run: sacctmgr add user {0} account=NAME", user)
                        : fmt::format("{} may use these accounts: {}", user, Join(accounts, ", ")));
    }
    if (request.qos().empty()) request.set_qos(directory.DefaultQos(*association));
    const std::vector<std::string> allowed = directory.AllowedQos(*association);
    if (!directory.qos().contains(request.qos()) || (config.require_qos && !Contains(allowed, request.qos()))) {
      return Refuse(Refusal::INVALID_QOS, fmt::format("with account {}, {} may use these QoS: {}", request.account(),
                                                      user, Join(allowed, ", ")));
    }
  }
  if (request.qos().empty()) request.set_qos(std::string(kNormalQos));
  return Ok{};
}

// As in Slurm, a list of what is allowed makes the list of what is denied count for nothing.
template <class Matches>
std::optional<std::string> Denial(const AccessList& list, std::string_view plural, Matches matches) {
  if (list.allowed.empty() ? std::ranges::none_of(list.denied, matches) : std::ranges::any_of(list.allowed, matches)) {
    return std::nullopt;
  }
  return list.allowed.empty() ? fmt::format("is closed to these {}: {}", plural, Join(list.denied, ", "))
                              : fmt::format("is open only to these {}: {}", plural, Join(list.allowed, ", "));
}

OrRefusal<> CheckAccess(const PartitionConfig& partition, const Directory& directory, const Caller& caller,
                        const pb::JobRequest& request) {
  const auto refuse = [&](Refusal::Code code, std::string_view text) {
    return Refuse(code, fmt::format("partition {} {}", partition.name, text));
  };
  if (!partition.accepts_jobs())
    return refuse(Refusal::PARTITION_CLOSED, "is taking no new jobs; sinfo shows which are up");
  if (partition.root_only && !caller.superuser) return refuse(Refusal::ACCESS_DENIED, "takes only root's jobs");
  if (partition.no_root_jobs && caller.uid == 0) return refuse(Refusal::INVALID_USER, "takes no jobs from root");
  if (!MayUseByGroup(partition, caller)) {
    return refuse(Refusal::GROUP_NOT_ALLOWED, "is open only to these groups: " + Join(partition.groups, ", "));
  }
  const auto covers = [&](const std::string& account) { return directory.IsWithin(request.account(), account); };
  if (const auto denial = Denial(partition.accounts, "accounts", covers))
    return refuse(Refusal::INVALID_ACCOUNT, *denial);
  const auto is_its_qos = [&](const std::string& qos) { return qos == request.qos(); };
  if (const auto denial = Denial(partition.qos, "QoS", is_its_qos)) return refuse(Refusal::INVALID_QOS, *denial);
  return Ok{};
}

// Drops the partitions that are closed to the job, unless the site wants all of them open.
OrRefusal<> KeepOpenPartitions(const Config& config, const Directory& directory, const Caller& caller,
                               pb::JobRequest& request) {
  std::vector<std::string> open;
  std::optional<Refusal> first_refusal;
  for (const std::string& name : request.partitions()) {
    if (auto access = CheckAccess(config[*config.FindPartition(name)], directory, caller, request)) {
      open.push_back(name);
    } else if (!first_refusal) {
      first_refusal = access.error();
    }
  }
  if (first_refusal && (open.empty() || config.partition_limits == Config::PartitionLimits::kAll))
    return *first_refusal;
  request.mutable_partitions()->Assign(open.begin(), open.end());
  return Ok{};
}

OrRefusal<> CheckDates(const pb::JobRequest& request, Time now) {
  constexpr std::int64_t kEndOfYear9999 = 253'402'300'799;
  if (request.begin_time() > kEndOfYear9999) return Refuse(Refusal::OTHER, "--begin is past the year 9999");
  if (request.deadline() < 0 || request.deadline() > kEndOfYear9999)
    return Refuse(Refusal::INVALID_TIME_LIMIT, "--deadline must be between the years 1970 and 9999");
  const Time earliest = std::max(now, FromUnix(request.begin_time()));
  if (LatestStartOf(request).value_or(earliest) >= earliest) return Ok{};
  return Refuse(request.has_time_min_minutes() ? Refusal::INVALID_TIME_MIN : Refusal::INVALID_TIME_LIMIT,
                "the job could not end by its deadline, even if it started as soon as it may");
}

bool IsFatal(const Obstacle& obstacle, const Config& config, bool has_other_partition, bool hold) {
  using Limits = Config::PartitionLimits;
  if (obstacle.kind == Obstacle::Kind::kPartitionLimit && config.partition_limits == Limits::kAll) return true;
  if (has_other_partition) return false;
  switch (obstacle.kind) {
    case Obstacle::Kind::kPartitionLimit:
      return config.partition_limits == Limits::kAny || obstacle.refusal.code() == Refusal::NODES_NOT_IN_PARTITION;
    case Obstacle::Kind::kNoSuchNodes:
      return !hold;  // As in Slurm, a held job is not matched to nodes.
    case Obstacle::Kind::kRequest:
      break;
  }
  return true;
}

}  // namespace

bool MayUseByGroup(const PartitionConfig& partition, const Caller& caller) {
  const auto is_member = [&](const std::string& group) { return Contains(caller.groups, group); };
  return partition.groups.empty() || caller.superuser || std::ranges::any_of(partition.groups, is_member);
}

OrRefusal<Admitted> Admit(const Config& config, const Directory& directory, const Caller& caller, bool is_operator,
                          const pb::JobRequest& request, bool hold, Time now) {
  Admitted admitted;
  pb::Job& job = admitted.job;
  job.set_uid(caller.uid);
  job.set_gid(caller.gid);
  job.set_user(caller.user);
  job.set_group(caller.group);
  job.set_submit_time(ToUnix(now));
  if (hold) job.set_hold(pb::HELD_BY_USER);

  pb::JobRequest& settled = *job.mutable_request() = request;
  if (!settled.has_requeue()) settled.set_requeue(config.requeue);
  if (settled.interactive()) settled.set_requeue(false);
  if (settled.has_time_limit_minutes() && settled.time_limit_minutes() == 0) {
    settled.set_time_limit_minutes(TimeLimit::Unlimited().minutes());
  }
  TRY(CheckDates(settled, now));
  if (settled.nice() < 0 && !is_operator) return Refuse(Refusal::INVALID_NICE, "only an admin may go below 0");
  TRY(SettlePartitions(config, settled));
  TRY(SettleAccountAndQos(config, directory, caller.user, settled));
  TRY(KeepOpenPartitions(config, directory, caller, settled));

  Assessment assessment = Assess(config, job);
  const bool can_run = !assessment.demands.empty();
  for (const Obstacle& obstacle : assessment.obstacles) {
    if (IsFatal(obstacle, config, can_run, hold)) return obstacle.refusal;
    if (!can_run) admitted.hints.push_back("as it stands the job can never start: " + obstacle.refusal.hint());
  }
  if (!can_run) job.set_obstacle(assessment.obstacles.front().reason);
  *job.mutable_size() = can_run ? EstimateSize(config, assessment.demands.front()) : *assessment.size;
  if (settled.time_min_minutes() > job.size().time_limit_minutes()) {
    return Refuse(Refusal::INVALID_TIME_MIN, "--time-min may not be above the job's time limit");
  }
  admitted.demands = std::move(assessment.demands);
  return admitted;
}

}  // namespace sluice
