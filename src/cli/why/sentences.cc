#include "cli/why/sentences.h"

#include <fmt/format.h>

#include <cstring>

#include "model/dependency.h"
#include "model/family.h"
#include "model/job.h"
#include "model/text.h"
#include "os/users.h"

namespace sluice {
namespace {

using Diagnosis = pb::Diagnosis;
using Exclusion = Diagnosis::Exclusion;

struct CauseWords {
  Exclusion::Cause cause;
  std::string_view key;
  std::string_view words;  // {0} is the detail, {1} and {2} the times, and {3} "is" or "are".
};

constexpr CauseWords kCauses[] = {
    {Exclusion::NOT_ASKED_FOR, "not_asked_for", "{3} ruled out by --nodelist or --exclude"},
    {Exclusion::FEATURES, "features", "{3} without the features"},
    {Exclusion::SHAPE, "shape", "{3} built with too few sockets, cores or threads"},
    {Exclusion::TMP_DISK, "tmp_disk", "{3} built with too little temporary disk"},
    {Exclusion::TOO_FEW_GRES, "too_few_gres", "{3} without those GPUs or other GRES"},
    {Exclusion::TOO_FEW_CPUS, "too_few_cpus", "{3} built with too few CPUs"},
    {Exclusion::TOO_LITTLE_MEMORY, "too_little_memory", "{3} built with too little memory"},
    {Exclusion::OUTSIDE_RESERVATION, "outside_reservation", "{3} outside its reservation"},
    {Exclusion::DOWN, "down", "{3} down ({0})"},
    {Exclusion::DRAINED, "drained", "{3} drained ({0})"},
    {Exclusion::SILENT, "not_responding", "{3} not responding"},
    {Exclusion::RESERVED, "reserved", "{3} kept by reservation {0} from {1} to {2}"},
    {Exclusion::MAINTENANCE, "maintenance", "{3} kept for maintenance ({0}) from {1} to {2}"},
    {Exclusion::GRES_BUSY, "gres_busy", "{3} short of free GPUs or other GRES"},
    {Exclusion::CPUS_BUSY, "cpus_busy", "{3} short of free CPUs"},
    {Exclusion::MEMORY_BUSY, "memory_busy", "{3} short of free memory"},
    {Exclusion::NOT_ALONE, "not_alone", "{3} running jobs that it may not share a node with"},
    {Exclusion::PLANNED, "planned", "{3} promised to job {0} from {1}, before this one would end"},
};

const CauseWords& WordsFor(Exclusion::Cause cause) {
  static constexpr CauseWords kUnknown{Exclusion::NOT_ASKED_FOR, "other", "{3} ruled out"};
  const auto* row = std::ranges::find(kCauses, cause, &CauseWords::cause);
  return row == std::end(kCauses) ? kUnknown : *row;
}

std::string Counted(std::uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string OutOf(std::uint64_t count, std::uint64_t total, std::string_view thing) {
  return total == 1 && count == 1 ? fmt::format("the only {}", thing)
                                  : fmt::format("{} of the {}", count, Counted(total, thing));
}

std::string Length(Seconds time) { return FormatDuration(time, DurationStyle::kPadded); }

class Speaker {
 public:
  Speaker(const JobView& view, const Diagnosis& diagnosis)
      : view_(view), job_(view.job()), diagnosis_(diagnosis), id_(std::to_string(FamilyIdOf(job_).value())) {}

  std::vector<std::string> Speak() && {
    job_.state() == pb::PENDING ? OfWaiting() : (job_.has_outcome() ? OfEnd() : OfRunning());
    if (job_.attempt() > 0)
      Say("It has been requeued {} because {}.",
          job_.attempt() == 1 ? "once," : fmt::format("{} times, the last time", job_.attempt()), job_.restart_cause());
    for (const std::string& hint : view_.details().hints()) Say("A hint from its submission: {}.", hint);
    return std::move(lines_);
  }

 private:
  template <class... Values>
  void Say(fmt::format_string<Values...> format, Values&&... values) {
    lines_.push_back(Printable(ReplaceAll(fmt::format(format, std::forward<Values>(values)...), "\n", "; ")));
  }

  // "14:00" today, and otherwise with its day.
  std::string When(std::int64_t seconds) const {
    constexpr std::chrono::years kFar{100};
    const Time time = FromUnix(seconds);
    if (time > view_.now + kFar) return "an unknown time";
    const bool is_today = StartOfPeriod(Period::kDay, time) == StartOfPeriod(Period::kDay, view_.now);
    return FormatTime(time, is_today ? "%H:%M" : "%a %Y-%m-%d %H:%M");
  }

  void OfRunning() {
    const pb::Allocation& allocation = job_.allocation();
    if (!IsSuspended(job_)) {
      Say("Job {} is running on {}, since {}.", view_.Label(), allocation.node_list(), When(allocation.start_time()));
    } else if (const pb::Suspension& suspension = allocation.suspension(); suspension.for_jobs().empty()) {
      Say("Job {} was suspended by an admin at {}, and only an admin can resume it.", view_.Label(),
          When(suspension.since()));
    } else {
      Say("Job {} was suspended at {} to make way for job {}, and will go on when that has ended.", view_.Label(),
          When(suspension.since()), Join(suspension.for_jobs(), " and "));
    }
    if (allocation.has_eviction())
      Say("It has to make way for job {}, and will be ended at {}.", allocation.eviction().for_job(),
          When(allocation.eviction().end_time()));
    if (allocation.has_cutoff_time() && view_.EndTime().value_or(Time::max()) > FromUnix(allocation.cutoff_time()))
      Say("It will be ended with reservation {}, at {}.", allocation.reservation(), When(allocation.cutoff_time()));
  }

  std::string CauseOfEnd() const {
    const pb::Outcome& outcome = job_.outcome();
    const std::string& said = outcome.explanation();
    const std::string detail = said.empty() ? "" : ": " + said;
    switch (outcome.state()) {
      case pb::COMPLETED:
        return "it finished with exit code 0";
      case pb::CANCELLED: {
        if (!outcome.has_cancelled_by()) return "it was cancelled" + detail;
        const std::optional<SystemUser> user = FindUser(outcome.cancelled_by());
        const std::string who = outcome.cancelled_by() == job_.uid() ? job_.user()
                                : user                               ? user->name
                                                                     : fmt::format("uid {}", outcome.cancelled_by());
        return who + " cancelled it" + detail;
      }
      case pb::TIMEOUT:
        return said.empty() ? "it reached its time limit of " + Length(LimitOf(job_).duration()) : said;
      case pb::OUT_OF_MEMORY:
        return "it ran out of memory" + detail;
      case pb::NODE_FAIL:
        return "it lost a node" + detail;
      case pb::DEADLINE:
        return "it could no longer end by its deadline of " + When(job_.request().deadline());
      case pb::FAILED:
        if (outcome.reason() == pb::LAUNCH_FAILURE) return "it could not be started" + detail;
        if (outcome.signal() == 0) return fmt::format("it exited with code {}{}", outcome.exit_code(), detail);
        return fmt::format("signal {} ({}) killed it{}", outcome.signal(),
                           strsignal(static_cast<int>(outcome.signal())), detail);
      default:
        return said;
    }
  }

  void OfEnd() {
    Say("Job {} {} at {}, {}, because {}.", view_.Label(), HasEnded(job_.state()) ? "ended" : "began to end",
        When(job_.outcome().end_time()),
        job_.has_allocation() ? fmt::format("after {} on {}", Length(view_.Elapsed()), job_.allocation().node_list())
                              : "before it had started",
        CauseOfEnd());
  }

  void OfWaiting() {
    Say("Job {} has been waiting for {} ({}).", view_.Label(), Length(view_.now - FromUnix(job_.submit_time())),
        view_.Reason());
    OfWhatHoldsIt();
    for (const Diagnosis::InPartition& partition : diagnosis_.partitions()) OfPartition(partition);
    for (const Diagnosis::Shortage& shortage : diagnosis_.shortages()) {
      Say("It needs {} for {}, and {} free of other jobs and reservations for as long as it would run.",
          OutOf(shortage.needed(), shortage.total(), "licence"), shortage.licence(),
          shortage.free() == 1 ? "1 is" : fmt::format("{} are", shortage.free()));
    }
    if (diagnosis_.has_switch_wait_until())
      Say("Until {} it holds out for nodes under at most {} (--switches).", When(diagnosis_.switch_wait_until()),
          view_.asked().most_switches() == 1 ? "1 switch" : fmt::format("{} switches", view_.asked().most_switches()));
    if (diagnosis_.preempting()) Say("Other jobs have been told to make way for it.");
    OfProspects();
    for (const Diagnosis::Advice& advice : diagnosis_.advice()) OfAdvice(advice);
  }

  void OfWhatHoldsIt() {
    if (job_.hold() == pb::HELD_BY_ADMIN) Say("An admin has held it, and only an admin can release it.");
    if (job_.hold() == pb::HELD_AFTER_RESTORE)
      Say("The cluster was restored from a backup, and it may have run since that was made.");
    if (job_.hold() != pb::NO_REASON && job_.has_imported())
      Say("It came from Slurm, where it must be cancelled first.");
    if (job_.hold() != pb::HELD_BY_ADMIN && job_.hold() != pb::NO_REASON)
      Say("It is held, and joins the queue only after: scontrol release {}", id_);
    if (job_.dependency() == pb::DEPENDENCY)
      Say("It waits for other jobs: {}.", FormatConditions(view_.row->conditions()));
    if (job_.dependency() == pb::DEPENDENCY_FAILED)
      Say("Its dependency can no longer be met: {}. To drop that: scontrol update JobId={} Dependency=",
          FormatConditions(view_.row->conditions()), id_);
    if (job_.dependency() == pb::NO_REASON && view_.row->reason() == pb::DEPENDENCY)
      Say("Its components start together, and another of them is held back.");
    if (job_.obstacle() == pb::ARRAY_TASK_LIMIT)
      Say("Its array may run only {} at a time.", Counted(job_.family().throttle(), "task"));
    if (view_.row->reason() == pb::BEGIN_TIME) Say("It may not start before {}.", When(job_.eligible_time()));
    if (diagnosis_.has_reservation_start())
      Say("Its reservation, {}, begins at {}.", job_.request().reservation(), When(diagnosis_.reservation_start()));
  }

  void OfPartition(const Diagnosis::InPartition& here) {
    const std::string there = diagnosis_.partitions_size() > 1 ? " in partition " + here.name() : "";
    if (!here.obstacle().empty()) Say("It cannot run{}: {}.", there, here.obstacle());
    if (const Diagnosis::Limit& limit = here.limit(); here.has_limit())
      Say("A limit holds it back{}: {}{}{}.", there, limit.text(), limit.figures().empty() ? "" : "; ",
          limit.figures());
    if (here.nodes() > 0) {
      const std::uint32_t with_room = here.nodes_with_room();
      Say("It needs {} in partition {}, and {} room for {} now{}", OutOf(here.nodes_needed(), here.nodes(), "node"),
          here.name(), with_room == 0 ? "none has" : fmt::format("{} {}", with_room, with_room == 1 ? "has" : "have"),
          here.nodes_needed() == 1 && (job_.size().tasks() == 1 || view_.asked().max_nodes() == 1) ? "it"
                                                                                                   : "a part of it",
          here.exclusions().empty() ? "." : ":");
      for (const Exclusion& each : here.exclusions()) {
        Say("  {} {}: {}", each.count(),
            fmt::format(fmt::runtime(WordsFor(each.cause()).words), each.detail(), When(each.from()),
                        When(each.until()), each.count() == 1 ? "is" : "are"),
            each.nodes());
      }
      here.jobs_ahead() == 0 ? Say("No job is ahead of it{}.", there)
                             : Say("{} {} ahead of it{}.", Counted(here.jobs_ahead(), "job"),
                                   here.jobs_ahead() == 1 ? "is" : "are", there);
    }
    if (here.strict_order()) Say("On this cluster no job passes another (sched/builtin).");
    if (here.stranded()) Say("It cannot start{} until an admin returns nodes to service.", there);
  }

  void OfProspects() {
    if (diagnosis_.hopeless()) return Say("Waiting will not help: as things are set up, it can never start.");
    const auto is_in_line = [](const Diagnosis::InPartition& each) { return each.nodes() > 0 && !each.stranded(); };
    const auto is_limited = [](const Diagnosis::InPartition& each) {
      return each.has_limit() && !each.limit().lasting();
    };
    if (diagnosis_.promised()) {
      Say("It is planned to start at {}, or sooner if jobs end early. Only a job of higher priority can put that off.",
          When(diagnosis_.expected_start()));
    } else if (diagnosis_.has_expected_start()) {
      Say("By today's plans it could start at {}. That is not a promise.", When(diagnosis_.expected_start()));
    } else if (std::ranges::any_of(diagnosis_.partitions(), is_in_line)) {
      job_.reservation_id() != 0
          ? Say("Waiting will help only if other jobs end before its reservation does.")
          : Say("Waiting will help, but there is no telling how long: it waits for jobs that have no time limit.");
    } else if (std::ranges::any_of(diagnosis_.partitions(), is_limited)) {
      Say("Waiting will help: that limit eases as other jobs end or time passes.");
    }
  }

  void OfAdvice(const Diagnosis::Advice& advice) {
    std::string clears;
    if (const Exclusion& next = advice.ends_before(); advice.has_ends_before()) {
      clears = fmt::format("end before {} at {}, and ",
                           next.cause() == Exclusion::MAINTENANCE ? "the maintenance"
                           : next.cause() == Exclusion::RESERVED  ? "reservation " + next.detail()
                                                                  : "job " + next.detail() + " starts",
                           When(next.from()));
    }
    Say("With {} it would {}start now: {}", advice.option(), clears, CommandFor(view_, advice));
  }

  const JobView& view_;
  const pb::Job& job_;
  const Diagnosis& diagnosis_;
  const std::string id_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> SayWhy(const JobView& view, const Diagnosis& diagnosis) {
  return Speaker(view, diagnosis).Speak();
}

std::string_view KeyOf(Exclusion::Cause cause) { return WordsFor(cause).key; }

std::string CommandFor(const JobView& view, const Diagnosis::Advice& advice) {
  const pb::Job& job = view.job();
  const std::string id =
      IsArray(job) ? fmt::format("{}_{}", job.family().id(), FirstMemberOf(job)) : std::to_string(job.id());
  return fmt::format("scontrol update JobId={} {}", id, advice.setting());
}

}  // namespace sluice
