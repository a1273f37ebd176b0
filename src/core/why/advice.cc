#include "core/why/advice.h"

#include <fmt/core.h>

#include "model/gres.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

using Exclusion = pb::Diagnosis::Exclusion;

struct Proposal {
  std::string option;
  std::string setting;
  pb::JobRequest changes;
};

// A cut costs the part that is given up. These are what the other changes count as.
constexpr double kCostOfMoving = 0.2;
constexpr double kCostOfNamingATime = 0.1;
constexpr double kCostOfDroppingAWish = 0.4;

Proposal Propose(std::string option, std::string setting, const std::function<void(pb::JobRequest&)>& edit) {
  Proposal proposal{std::move(option), std::move(setting)};
  edit(proposal.changes);
  return proposal;
}

template <auto Set>
auto Counting(std::string_view option, std::string_view key) {
  return [=](std::uint64_t count) {
    return Propose(
        fmt::format("--{}={}", option, count), fmt::format("{}={}", key, count),
        [&](pb::JobRequest& changes) { (changes.mutable_resources()->*Set)(static_cast<std::uint32_t>(count)); });
  };
}

// The first reservation or plan that a job which ends then stays clear of.
const Exclusion* ClearedBy(Time end, const pb::Diagnosis& diagnosis) {
  const Exclusion* first = nullptr;
  for (const pb::Diagnosis::InPartition& partition : diagnosis.partitions()) {
    for (const Exclusion& each : partition.exclusions()) {
      if (FromUnix(each.from()) >= end && (first == nullptr || each.from() < first->from())) first = &each;
    }
  }
  return first;
}

class Adviser {
 public:
  Adviser(const pb::Job& job, const std::function<bool(const pb::JobRequest&)>& would_start)
      : job_(job), asked_(job.request().resources()), would_start_(would_start) {}

  void CutTime(const pb::Diagnosis& diagnosis, Time now) {
    constexpr std::uint32_t kYear = 365 * 24 * 60;
    // A gap closes while the advice is being read.
    const auto with_slack = [&](std::uint64_t minutes) {
      const Time end = now + TimeLimit{static_cast<std::uint32_t>(minutes)}.duration();
      const Exclusion* next = ClearedBy(end, diagnosis);
      if (next == nullptr || FromUnix(next->from()) > end + std::chrono::minutes{1}) return minutes;
      return minutes > 10 ? (minutes - 1) / 5 * 5 : minutes - 1;
    };
    const auto proposal = [](std::uint64_t minutes) {
      const TimeLimit limit{static_cast<std::uint32_t>(minutes)};
      const std::string text = FormatTimeLimit(limit, DurationStyle::kCompact);
      return Propose("--time=" + text, "TimeLimit=" + text,
                     [&](pb::JobRequest& changes) { changes.set_time_limit_minutes(limit.minutes()); });
    };
    Cut(std::max(job_.request().time_min_minutes(), 1U), std::min(LimitOf(job_).minutes(), kYear), proposal, with_slack,
        job_.request().has_time_limit_minutes() ? 1 : kCostOfNamingATime);
  }

  void CutMemory() {
    const pb::Memory& memory = job_.size().memory();
    if (memory.per() == pb::Memory::GPU) return;
    const bool per_cpu = memory.per() == pb::Memory::CPU;
    const auto proposal = [&](Megabytes size) {
      return Propose(fmt::format("--mem{}={}", per_cpu ? "-per-cpu" : "", FormatMegabytes(size)),
                     fmt::format("MinMemory{}={}", per_cpu ? "CPU" : "Node", size), [&](pb::JobRequest& changes) {
                       *changes.mutable_resources()->mutable_memory() = memory;
                       changes.mutable_resources()->mutable_memory()->set_megabytes(size);
                     });
    };
    const auto round = [](Megabytes size) { return size > 10 * kKiB ? size / kKiB * kKiB : size / 100 * 100; };
    Cut(memory.megabytes() / 10 + 1, memory.megabytes() > 0 ? memory.megabytes() : kMaxMegabytes, proposal, round);
  }

  void CutCounts() {
    Cut(1, asked_.cpus_per_task(), Counting<&pb::Resources::set_cpus_per_task>("cpus-per-task", "CPUsPerTask"));
    Cut(std::max(asked_.min_nodes(), 1U), asked_.tasks(), Counting<&pb::Resources::set_tasks>("ntasks", "NumTasks"));
    Cut(1, asked_.tasks_per_node(), Counting<&pb::Resources::set_tasks_per_node>("ntasks-per-node", "TasksPerNode"));
    Cut(1, asked_.min_nodes(), [](std::uint64_t count) {
      Proposal proposal = Counting<&pb::Resources::set_min_nodes>("nodes", "NumNodes")(count);
      proposal.changes.mutable_resources()->set_max_nodes(static_cast<std::uint32_t>(count));
      return proposal;
    });
  }

  void CutGres() {
    const bool per_job = !asked_.gpus().empty();
    const bool per_node = !asked_.gpus_per_node().empty();
    const Result<std::vector<Gres>> list = per_job || per_node
                                               ? ParseGpuList(per_job ? asked_.gpus() : asked_.gpus_per_node())
                                               : ParseGresList(asked_.gres());
    if (!list || list->size() != 1 || (per_node && (per_job || !asked_.gres().empty()))) return;
    const Gres& gres = list->front();
    const auto proposal = [&](const std::string& type, std::uint64_t count) {
      const std::string text = FormatGres(gres.name, type, count);
      const std::string gpus = text.substr(gres.name.size() + 1);
      return Propose(per_job ? "--gpus=" + gpus : "--gres=" + text, (per_job ? "TresPerJob=gres/" : "Gres=") + text,
                     [&](pb::JobRequest& changes) {
                       per_job ? changes.mutable_resources()->set_gpus(gpus)
                               : changes.mutable_resources()->set_gres(text);
                     });
    };
    Cut(1, gres.count, [&](std::uint64_t count) { return proposal(gres.type, count); });
    if (!gres.type.empty()) Offer(kCostOfDroppingAWish, proposal("", gres.count));
  }

  void Move(const Alternatives& alternatives) {
    for (const std::string& name : alternatives.partitions) {
      Offer(kCostOfMoving, Propose("--partition=" + name, "Partition=" + name,
                                   [&](pb::JobRequest& changes) { changes.add_partitions(name); }));
    }
    for (const std::string& name : alternatives.qos)
      Offer(kCostOfMoving,
            Propose("--qos=" + name, "QOS=" + name, [&](pb::JobRequest& changes) { changes.set_qos(name); }));
    for (const std::string& name : alternatives.reservations) {
      Offer(kCostOfMoving, Propose("--reservation=" + name, "ReservationName=" + name,
                                   [&](pb::JobRequest& changes) { changes.set_reservation(name); }));
    }
  }

  void DropWishes(Time now) {
    const auto drop = [&](bool has_it, std::string_view option, std::string setting, auto edit) {
      if (has_it) Offer(kCostOfDroppingAWish, Propose(fmt::format("no --{}", option), std::move(setting), edit));
    };
    using Changes = pb::JobRequest&;
    drop(!asked_.constraint().empty(), "constraint",
         "Features=", [](Changes to) { to.mutable_resources()->set_constraint(""); });
    drop(!asked_.required_nodes().empty(), "nodelist",
         "ReqNodeList=", [](Changes to) { to.mutable_resources()->set_required_nodes(""); });
    drop(!asked_.excluded_nodes().empty(), "exclude",
         "ExcNodeList=", [](Changes to) { to.mutable_resources()->set_excluded_nodes(""); });
    drop(asked_.sharing() != pb::Resources::SHARED, "exclusive", "OverSubscribe=YES", [](Changes to) {
      to.mutable_resources()->set_sharing(pb::Resources::SHARED);
      to.mutable_resources()->set_oversubscribe(true);
    });
    drop(asked_.most_switches() > 0, "switches", "Switches=0",
         [](Changes to) { to.mutable_resources()->set_most_switches(0); });
    drop(!job_.request().reservation().empty(), "reservation",
         "ReservationName=", [](Changes to) { to.set_reservation(""); });
    drop(FromUnix(job_.request().begin_time()) > now, "begin", "StartTime=now",
         [&](Changes to) { to.set_begin_time(ToUnix(now)); });
  }

  const std::multimap<double, Proposal>& found() const { return found_; }

 private:
  void Offer(double cost, Proposal proposal) {
    if (would_start_(proposal.changes)) found_.emplace(cost, std::move(proposal));
  }

  // Finds the most, from `least` to just under `asked`, with which it would start.
  void Cut(std::uint64_t least, std::uint64_t asked, const std::function<Proposal(std::uint64_t)>& proposal,
           const std::function<std::uint64_t(std::uint64_t)>& round = std::identity{}, double weight = 1) {
    if (least >= asked || !would_start_(proposal(least).changes)) return;
    std::uint64_t works = least;
    for (std::uint64_t most = asked - 1; works < most;) {
      const std::uint64_t middle = most - (most - works) / 2;
      would_start_(proposal(middle).changes) ? works = middle : most = middle - 1;
    }
    works = std::max(round(works), least);
    Offer(weight * (1 - static_cast<double>(works) / static_cast<double>(asked)), proposal(works));
  }

  const pb::Job& job_;
  const pb::Resources& asked_;
  const std::function<bool(const pb::JobRequest&)>& would_start_;
  std::multimap<double, Proposal> found_;
};

}  // namespace

void Advise(const pb::Job& job, const Alternatives& alternatives, Time now,
            const std::function<bool(const pb::JobRequest&)>& would_start, pb::Diagnosis& into) {
  constexpr int kMostAdvice = 3;
  Adviser adviser(job, would_start);
  adviser.CutTime(into, now);
  adviser.CutMemory();
  adviser.CutCounts();
  adviser.CutGres();
  adviser.Move(alternatives);
  adviser.DropWishes(now);
  for (const auto& [cost, proposal] : adviser.found()) {
    if (into.advice_size() == kMostAdvice) break;
    pb::Diagnosis::Advice& advice = *into.add_advice();
    advice.set_option(proposal.option);
    advice.set_setting(proposal.setting);
    if (!proposal.changes.has_time_limit_minutes()) continue;
    if (const Exclusion* cleared = ClearedBy(now + TimeLimit{proposal.changes.time_limit_minutes()}.duration(), into))
      *advice.mutable_ends_before() = *cleared;
  }
}

}  // namespace sluice
