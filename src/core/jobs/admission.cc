#include "core/jobs/admission.h"

#include <fmt/core.h>

#include "core/scheduler/compliance.h"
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
    const pb::Association* association = directory.AssociationFor(user, request.account(), partition);
    if (association == nullptr) {
      if (!config.require_association) continue;
      std::vector<std::string> accounts;
      for (const pb::Association* theirs : directory.AssociationsOf(user))
        accounts.push_back(theirs->account() +
                           (theirs->partition().empty() ? "" : " in partition " + theirs->partition()));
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

template <class Matches>
std::optional<std::string> Denial(const AccessList& list, std::string_view plural, Matches matches) {
  if (list.Admits(matches)) return std::nullopt;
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
  if (partition.needs_reservation && request.reservation().empty())
    return refuse(Refusal::ACCESS_DENIED, "takes only jobs with a --reservation");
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

OrRefusal<> SettleReservation(const Directory& directory, const Reservation* reservation, const Caller& caller,
                              pb::Job& job) {
  if (reservation == nullptr) {
    const pb::Qos* qos = directory.FindQos(job.request().qos());
    if (qos == nullptr || !HasFlag(*qos, "RequiresReservation")) return Ok{};
    return Refuse(Refusal::INVALID_QOS, fmt::format("QoS {} is only for jobs with a --reservation", qos->name()));
  }
  if (!reservation->Admits(job, directory, &caller.groups))
    return Refuse(Refusal::RESERVATION_DENIED, "scontrol show reservation says whom it is for");
  job.set_reservation_id(reservation->record.id());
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

// A job that names no time, and gets none from DefaultTime, is given the longest that its limits allow.
// Returns whether that is less than it would have had.
bool FitTimeToLimits(const Config& config, Ledger& ledger, pb::Job& job, std::span<const Demand> demands) {
  if (job.request().has_time_limit_minutes() || !config.enforce_limits) return false;
  bool is_cut = false;
  TimeLimit shortest = TimeLimit::Unlimited();
  for (const Demand& demand : demands) {
    const PartitionConfig& partition = config[demand.partition];
    shortest = std::min(shortest, demand.time_limit);
    if (partition.default_time) continue;
    const Allowance allowance(ledger.TermsOf(PartyOf(job, partition.name)));
    const TimeLimit longest = allowance.LongestRun(LeastAmounts(config, *ledger.index(), demand), false);
    if (longest >= demand.time_limit || longest.minutes() < std::max(job.request().time_min_minutes(), 1U)) continue;
    shortest = std::min(shortest, longest);
    is_cut = true;
  }
  if (is_cut) job.mutable_request()->set_time_limit_minutes(shortest.minutes());
  return is_cut;
}

// What would hold the job back even if nothing else ran is a refusal under DenyOnLimit, and otherwise a hint.
OrRefusal<> CheckLimits(const Config& config, Ledger& ledger, std::span<const Demand> demands, Time now,
                        Admitted& admitted) {
  std::optional<Refusal> denial;
  std::vector<std::string> hints;
  for (const Demand& demand : demands) {
    const std::shared_ptr<const Terms> terms = ledger.TermsOf(PartyOf(admitted.job, config[demand.partition].name));
    if (terms->bounds.empty()) continue;
    const Amounts least = LeastAmounts(config, *ledger.index(), demand);
    const Bound* at_present =
        terms->enforces_threshold ? Allowance(terms, now).Breach(least, demand.least_time) : nullptr;
    if (at_present != nullptr && at_present->measure == Bound::Measure::kFairShare)
      return Refuse(Refusal::OVER_LIMIT, at_present->text, at_present->reason);
    const Bound* bound = Allowance(terms).Breach(least, demand.least_time);
    if (bound == nullptr) continue;
    hints.push_back("as it stands the job can never start: " + bound->text);
    if (terms->denies && !denial) denial = Refuse(Refusal::OVER_LIMIT, bound->text, bound->reason);
  }
  const bool is_hopeless = !hints.empty() && hints.size() == demands.size();
  if (denial && (is_hopeless || config.partition_limits == Config::PartitionLimits::kAll)) return *denial;
  if (is_hopeless) admitted.hints.push_back(hints.front());
  return Ok{};
}

}  // namespace

std::uint32_t WaiversOf(const pb::Qos* qos) {
  constexpr std::pair<std::string_view, pb::Job::Waiver> kFlags[] = {{"PartitionTimeLimit", pb::Job::MAX_TIME},
                                                                     {"PartitionMaxNodes", pb::Job::MAX_NODES},
                                                                     {"PartitionMinNodes", pb::Job::MIN_NODES}};
  std::uint32_t waivers = 0;
  for (const auto& [flag, waiver] : kFlags) {
    if (qos != nullptr && HasFlag(*qos, flag)) waivers |= static_cast<std::uint32_t>(waiver);
  }
  return waivers;
}

bool MayUseByGroup(const PartitionConfig& partition, const Caller& caller) {
  const auto is_member = [&](const std::string& group) { return Contains(caller.groups, group); };
  return partition.groups.empty() || caller.superuser || std::ranges::any_of(partition.groups, is_member);
}

OrRefusal<Admitted> Admit(const Config& config, Ledger& ledger, const ReservationBook& book, const Caller& caller,
                          bool is_operator, const pb::JobRequest& request, bool hold, Time now) {
  const Directory& directory = *ledger.directory();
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
  if (!is_operator && (settled.has_priority() || settled.has_site_factor())) {
    admitted.hints.emplace_back("only an admin may set a job's priority, so it has the usual one");
    settled.clear_priority();
    settled.clear_site_factor();
  }
  const Reservation* reservation = book.Find(settled.reservation());
  if (reservation == nullptr && !settled.reservation().empty())
    return Refuse(Refusal::INVALID_RESERVATION,
                  Contains(settled.reservation(), ',') ? "a job can ask for only one" : "");
  if (reservation != nullptr && settled.partitions().empty() && !reservation->record.partition().empty())
    settled.add_partitions(reservation->record.partition());
  TRY(SettlePartitions(config, settled));
  TRY(SettleAccountAndQos(config, directory, caller.user, settled));
  TRY(KeepOpenPartitions(config, directory, caller, settled));
  job.set_waivers(WaiversOf(directory.FindQos(settled.qos())));
  TRY(SettleReservation(directory, reservation, caller, job));

  Assessment assessment = Assess(config, job);
  if (FitTimeToLimits(config, ledger, job, assessment.demands)) assessment = Assess(config, job);
  AssessReservation(config, book, directory, job, assessment);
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
  TRY(CheckLimits(config, ledger, assessment.demands, now, admitted));
  admitted.demands = std::move(assessment.demands);
  return admitted;
}

}  // namespace sluice
