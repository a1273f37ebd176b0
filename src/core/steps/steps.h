// The steps that have not ended. The controller only allots and records them: srun starts their tasks.
#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>

#include "core/journal.h"
#include "core/nodes/nodes.h"
#include "model/refusal.h"

namespace sluice {

class Steps {
 public:
  Steps(const Config& config, Journal& journal, const Nodes& nodes)
      : config_(config), journal_(journal), nodes_(nodes) {}

  void Restore(pb::Step step);
  const pb::Step* Find(JobId job, std::uint32_t id) const;
  const pb::Step* FindKey(JobId job, const std::string& key) const;

  OrRefusal<pb::Step> Create(const pb::Job& job, const pb::StepRequest& request, Time now);
  // Tells it to end. The first cause stands.
  void Stop(JobId job, std::uint32_t id, const pb::Outcome& outcome, bool at_once);
  void Signal(const pb::Step& step, int signal);
  // Returns the step, if this was the last of its nodes to report.
  std::optional<pb::Step> Report(const std::string& node, const pb::StepEnd& end, Time now);
  void RepeatOrders(JobId job, const std::string& node);

  // The job's own Terminate ends its steps too, so these two order nothing.
  void JobIsEnding(const pb::Job& job);
  void JobHasEnded(JobId job, Time now);

  Time NextAlarm() const { return alarms_.empty() ? Time::max() : alarms_.begin()->first; }
  void EnforceTimeLimits(Time now);

 private:
  using Key = std::pair<JobId, std::uint32_t>;
  struct Running {
    pb::Step step;
    std::map<std::string, pb::StepEnd> reports;  // By node. Nodes repeat them to a new controller.
  };
  using Table = std::map<Key, Running>;

  struct Range {
    Table::const_iterator begin() const { return first; }
    Table::const_iterator end() const { return last; }
    bool empty() const { return first == last; }

    Table::const_iterator first, last;
  };

  Range Of(JobId job) const { return {running_.lower_bound({job, 0}), running_.upper_bound({job, ~0U})}; }
  void MarkEnding(pb::Step& step, const pb::Outcome& outcome);
  void Terminate(const Running& running, const std::string& node, bool at_once);
  pb::Step End(Key key, Time now);
  pb::Order* AddOrder(const std::string& node, JobId job, std::uint32_t attempt, std::uint32_t step);

  const Config& config_;
  Journal& journal_;
  const Nodes& nodes_;
  Table running_;
  std::set<std::pair<Time, Key>> alarms_;
};

}  // namespace sluice
