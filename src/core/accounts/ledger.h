// Counts every job against its association, the accounts above that, and its QoS.
//
// A job's start or end touches only its own few meters. They all follow from the stored spendings and the queue, so
// a change that reaches far simply makes them anew.
#pragma once

#include <map>
#include <set>

#include "core/accounts/allowance.h"
#include "core/accounts/spendings.h"

namespace sluice {

// One party's place in the ledger.
struct Tab {
  struct Post {
    MeterKey key;
    Meter* meter;
    Time since;
    bool is_charged;  // Otherwise it is an account above, or counts only what runs.
    bool operator==(const Post&) const = default;
  };

  std::shared_ptr<const Terms> terms;
  std::vector<Post> posts;
  std::int64_t submitted = 0;
};

using Allowances = std::map<Party, Allowance>;
// The users whose jobs a listing can have, if that is known.
using Owners = std::optional<std::set<std::string>>;

class Ledger {
 public:
  Ledger(const Config& config, const pb::StoredState& stored, std::shared_ptr<const Directory> directory, Time now);

  const std::shared_ptr<const Directory>& directory() const { return directory_; }
  const std::shared_ptr<const TresIndex>& index() const { return index_; }
  std::shared_ptr<const Terms> TermsOf(const Party& party) { return Open(party)->terms; }
  // It is kept up to date, and in the view, for as long as it is held.
  std::shared_ptr<const Tab> TabOf(const Party& party) {
    view_.reset();
    return Open(party);
  }

  // These two go around every change to a record.
  void Enter(const pb::Job& job, Time now);
  void Leave(const pb::Job& job, Time now);
  // Once, for an attempt that ran and has ended.
  void Charge(const pb::Job& job, Time now);

  // Checks the limits on submissions. `instead_of` is the record as it is counted now, if it is.
  OrRefusal<> CheckRoomFor(const pb::Job& job, std::int64_t count, const pb::Job* instead_of = nullptr);
  bool HasJobsIn(const std::string& partition) const;
  bool HasJobs(const MeterKey& key) const { return meters_.contains(key) && meters_.at(key).submitted > 0; }

  void Follow(std::shared_ptr<const Directory> directory, const pb::DirectoryChange& change, Time now);
  // After a change to the configuration.
  void Follow(const Config& before, Time now);
  // For an import, which must be followed by Recount.
  Spendings& spendings() { return spendings_; }
  // Once the queue has been restored.
  void Recount(Time now);
  // It changes whenever any meter or bound may have been replaced.
  std::uint64_t edition() const { return edition_; }
  // The limited meters that a job has left.
  bool has_eased() const { return !eased_.empty(); }
  std::set<const Meter*> TakeEased() { return std::exchange(eased_, {}); }

  Time NextAlarm() const;
  // Resets usage if that is due. Returns the running jobs that have come to the end of a budget, each with its limit.
  std::vector<std::pair<JobId, std::string>> RingAlarms(Time now);

  // Each user's factor, by the id of their association.
  std::unordered_map<std::uint32_t, double> RankShares(Time now);
  // Whether usage has changed otherwise than by the passing of time, since the last ranking.
  bool has_new_usage() const { return has_new_usage_; }
  std::size_t running_jobs() const { return running_.size(); }

  // With nothing else filled in.
  pb::DirectoryListing Balances(Time now) const;
  // For each party that has limits and jobs.
  std::shared_ptr<const Allowances> View(const Owners& owners, Time now);
  void Flush(Journal& journal) { spendings_.Flush(journal, latest_); }

 private:
  struct Running {
    std::shared_ptr<Tab> tab;
    Holding holding;
  };
  struct Budgets {
    std::set<std::pair<std::size_t, double>> limits;
    Time alarm = Time::max();
  };

  // The clock may be set back, and usage must not follow it.
  Time Steady(Time now) { return latest_ = std::max(latest_, now); }
  const std::shared_ptr<Tab>& Open(const Party& party);
  void Settle(const Party& party, Tab& tab);
  // Gives those parties their new terms. Only if that changes which meters count them, or a budget, are all made anew.
  void Resettle(const std::function<bool(const Party&)>& is_reached, Time now);
  void RenumberNodes(const Config& before);
  bool LimitsNodes() const;
  Meter& MeterOf(const MeterKey& key);
  Holding HoldingOf(const pb::Job& job) const;
  void CountSubmitted(Tab& tab, std::int64_t count);
  void WatchBudgets(const Meter* meter, Time now);
  void SetAlarm(const Meter* meter, Time time);

  const Config& config_;
  std::shared_ptr<const Directory> directory_;
  std::shared_ptr<const TresIndex> index_;
  Spendings spendings_;
  Time latest_;
  bool limits_nodes_;

  std::map<MeterKey, Meter> meters_;
  std::map<Party, std::shared_ptr<Tab>> tabs_;
  std::unordered_map<Party, const std::shared_ptr<Tab>*, PartyHash> lately_opened_;  // Quicker to search.
  std::size_t tabs_after_sweep_ = 0;
  std::unordered_map<JobId, Running> running_;
  std::map<const Meter*, Budgets> budgets_;  // Those that end running jobs.
  std::set<std::pair<Time, const Meter*>> alarms_;
  std::set<const Meter*> eased_;
  std::uint64_t edition_ = 0;
  bool has_new_usage_ = true;
  std::shared_ptr<const Allowances> view_;
  Time view_time_;
};

}  // namespace sluice
