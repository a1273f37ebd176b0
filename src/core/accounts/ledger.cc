#include "core/accounts/ledger.h"

#include <fmt/core.h>

#include <cmath>

#include "model/fair_tree.h"
#include "model/family.h"
#include "model/job.h"
#include "model/text.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

using Scope = MeterKey::Scope;

std::int64_t JobsIn(const pb::Job& record) { return IsFolded(record) ? MembersOf(record).size() : 1; }

bool IsSpent(const Meter& meter, std::size_t tres, double limit, Time now) {
  return meter.used.At(tres, now) + 1e-3 >= limit;
}

}  // namespace

Ledger::Ledger(const Config& config, const pb::StoredState& stored, std::shared_ptr<const Directory> directory,
               Time now)
    : config_(config),
      directory_(std::move(directory)),
      index_(std::make_shared<TresIndex>(config)),
      spendings_(config, *index_, stored, *directory_, now),
      latest_(now),
      limits_nodes_(LimitsNodes()) {}

Meter& Ledger::MeterOf(const MeterKey& key) {
  return meters_.try_emplace(key, spendings_.NothingFor(key), limits_nodes_).first->second;
}

const std::shared_ptr<Tab>& Ledger::Open(const Party& party) {
  constexpr std::size_t kIdleTabsKept = 4096;
  if (const auto found = lately_opened_.find(party); found != lately_opened_.end()) return *found->second;
  if (const auto found = tabs_.find(party); found != tabs_.end()) return *(lately_opened_[party] = &found->second);
  if (tabs_.size() > 2 * tabs_after_sweep_ + kIdleTabsKept) {
    std::erase_if(tabs_,
                  [](const auto& entry) { return entry.second->submitted == 0 && entry.second.use_count() == 1; });
    lately_opened_.clear();
    tabs_after_sweep_ = tabs_.size();
  }
  const std::shared_ptr<Tab>& tab = tabs_[party] = std::make_shared<Tab>();
  Settle(party, *tab);
  return tab;
}

// A job that may run in several partitions counts once in each meter that any of them would use.
void Ledger::Settle(const Party& party, Tab& tab) {
  tab.posts.clear();
  for (const std::string_view partition : Split(party.partitions, ',')) {
    tab.terms = std::make_shared<const Terms>(TermsFor(config_, *directory_, *index_,
                                                       {party.user, party.account, party.qos, std::string(partition)},
                                                       std::bind_front(&Ledger::MeterOf, this)));
    const MeterKey own{Scope::kAssociation, tab.terms->association};
    for (const MeterKey& key : tab.terms->meters) {
      if (std::ranges::count(tab.posts, key, &Tab::Post::key) > 0) continue;
      tab.posts.push_back({key, &MeterOf(key), spendings_.SinceFor(key.scope == Scope::kAssociation ? own : key),
                           key == own || key.scope == Scope::kQos});
    }
    for (const Bound& bound : tab.terms->bounds) {
      if (bound.meter != nullptr) bound.meter->limited = true;
      if (bound.measure == Bound::Measure::kSpent && !config_.safe_limits)
        budgets_[bound.meter].limits.emplace(bound.tres, bound.value);
    }
  }
}

Holding Ledger::HoldingOf(const pb::Job& job) const {
  const pb::Allocation& allocation = job.allocation();
  Holding holding{.usage_factor = allocation.has_usage_factor() ? allocation.usage_factor() : 1,
                  .start = UnbrokenStartOf(job),
                  .end = UnbrokenStartOf(job) + CountedLength(LimitOf(job))};
  Tres tres;
  for (const pb::Share& share : allocation.shares()) {
    tres.Add(share);
    if (const auto node = config_.FindNode(share.node())) holding.nodes.push_back(*node);
  }
  holding.amounts = index_->AmountsOf(tres, CountIn(allocation.tres(), "billing"));
  return holding;
}

void Ledger::CountSubmitted(Tab& tab, std::int64_t count) {
  if (tab.submitted == 0) view_.reset();
  tab.submitted += count;
  for (const Tab::Post& post : tab.posts) post.meter->submitted += count;
}

void Ledger::Enter(const pb::Job& job, Time now) {
  if (HasEnded(job.state())) return;
  const std::shared_ptr<Tab> tab = Open(PartyOf(job, PartitionsOf(job)));
  CountSubmitted(*tab, JobsIn(job));
  if (job.state() == pb::PENDING) return;
  Running& running = running_[JobId{job.id()}] = {tab, HoldingOf(job)};
  // If the clock has been set back since it started, its leaving must still take off all that it has added.
  running.holding.start = std::min(running.holding.start, Steady(now));
  for (const Tab::Post& post : tab->posts) {
    post.meter->Enter(running.holding, post.since, Steady(now));
    WatchBudgets(post.meter, latest_);
  }
  view_.reset();
}

void Ledger::Leave(const pb::Job& job, Time now) {
  if (job.state() == pb::PENDING) return CountSubmitted(*Open(PartyOf(job, PartitionsOf(job))), -JobsIn(job));
  const auto running = running_.extract(JobId{job.id()});
  if (!running) return;
  CountSubmitted(*running.mapped().tab, -1);
  for (const Tab::Post& post : running.mapped().tab->posts) {
    post.meter->Leave(running.mapped().holding, post.since, Steady(now));
    if (post.meter->limited) eased_.insert(post.meter);
  }
  view_.reset();
}

void Ledger::Charge(const pb::Job& job, Time now) {
  const Holding holding = HoldingOf(job);
  const Time end = std::min(FromUnix(job.outcome().end_time()), Steady(now));
  if (end <= holding.start || holding.usage_factor == 0) return;
  for (const Tab::Post& post : Open(PartyOf(job, PartitionsOf(job)))->posts) {
    post.meter->used.AddRun(holding.amounts, holding.usage_factor, std::max(holding.start, post.since), end, latest_);
    if (post.is_charged) spendings_.Charge(post.key, holding, end, latest_);
  }
  has_new_usage_ = true;
}

OrRefusal<> Ledger::CheckRoomFor(const pb::Job& job, std::int64_t count, const pb::Job* instead_of) {
  std::vector<Tab::Post> counted;
  if (instead_of != nullptr) counted = Open(PartyOf(*instead_of, PartitionsOf(*instead_of)))->posts;
  for (const std::string& partition : job.request().partitions()) {
    for (const Bound& bound : Open(PartyOf(job, partition))->terms->bounds) {
      if (bound.measure != Bound::Measure::kSubmitted ||
          std::ranges::count(counted, bound.meter, &Tab::Post::meter) > 0 ||
          static_cast<double>(bound.meter->submitted + count) <= bound.value)
        continue;
      return Refuse(Refusal::OVER_LIMIT, fmt::format("{}, and {} are in the queue", bound.text, bound.meter->submitted),
                    bound.reason);
    }
  }
  return Ok{};
}

bool Ledger::HasJobsIn(const std::string& partition) const {
  return std::ranges::any_of(tabs_, [&](const auto& entry) {
    return entry.second->submitted > 0 && Contains(Split(entry.first.partitions, ','), partition);
  });
}

void Ledger::SetAlarm(const Meter* meter, Time time) {
  alarms_.erase({std::exchange(budgets_.at(meter).alarm, time), meter});
  if (time != Time::max()) alarms_.emplace(time, meter);
}

// Decay, and jobs that end, only put the moment off. So the alarm may be early, and is then set again.
void Ledger::WatchBudgets(const Meter* meter, Time now) {
  constexpr double kLongestWait = 1e8;
  const auto found = budgets_.find(meter);
  if (found == budgets_.end()) return;
  for (const auto& [tres, limit] : found->second.limits) {
    if (meter->used.RateOf(tres) == 0 || IsSpent(*meter, tres, limit, now)) continue;
    const double seconds = std::ceil((limit - meter->used.At(tres, now)) / meter->used.RateOf(tres));
    SetAlarm(meter, std::min(found->second.alarm, now + Seconds{std::llround(std::min(seconds, kLongestWait))}));
  }
}

Time Ledger::NextAlarm() const {
  return std::min(spendings_.next_reset(), alarms_.empty() ? Time::max() : alarms_.begin()->first);
}

std::vector<std::pair<JobId, std::string>> Ledger::RingAlarms(Time now) {
  if (spendings_.next_reset() <= now) {
    spendings_.ResetAll(now);
    Recount(now);
  }
  std::set<const Meter*> spent;
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    const Meter* meter = alarms_.begin()->second;
    SetAlarm(meter, Time::max());
    WatchBudgets(meter, Steady(now));
    for (const auto& [tres, limit] : budgets_.at(meter).limits) {
      if (IsSpent(*meter, tres, limit, latest_)) spent.insert(meter);
    }
  }
  std::vector<std::pair<JobId, std::string>> ending;
  if (spent.empty()) return ending;
  for (const auto& [id, running] : running_) {
    for (const Bound& bound : running.tab->terms->bounds) {
      if (bound.measure == Bound::Measure::kSpent && spent.contains(bound.meter) &&
          running.holding.amounts[bound.tres] * running.holding.usage_factor > 0 &&
          IsSpent(*bound.meter, bound.tres, bound.value, latest_))
        ending.emplace_back(id, bound.text);
    }
  }
  std::ranges::sort(ending);
  return ending;
}

std::unordered_map<std::uint32_t, double> Ledger::RankShares(Time now) {
  std::vector<const pb::Association*> all;
  for (const auto& [name, association] : directory_->associations()) all.push_back(&association);
  const std::vector<FairShare> shares = RankByFairTree(all, [&](const pb::Association& association) {
    const auto meter = meters_.find({Scope::kAssociation, association.id()});
    return meter == meters_.end() ? 0 : meter->second.used.At(TresIndex::kUsage, Steady(now));
  });
  std::unordered_map<std::uint32_t, double> factors;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (all[at]->user().empty()) continue;
    Meter& meter = MeterOf({Scope::kAssociation, all[at]->id()});
    if (shares[at].factor > meter.fair_share && meter.limited) eased_.insert(&meter);
    factors[all[at]->id()] = meter.fair_share = shares[at].factor;
  }
  has_new_usage_ = false;
  view_.reset();
  return factors;
}

pb::DirectoryListing Ledger::Balances(Time now) const {
  pb::DirectoryListing listing;
  now = std::max(now, latest_);
  for (const auto& [key, meter] : meters_) {
    if (key.scope != Scope::kAssociation && key.scope != Scope::kQos) continue;
    pb::Balance& balance = key.scope == Scope::kQos ? *listing.add_qos_balances() : *listing.add_association_balances();
    balance.set_id(key.id);
    for (std::size_t tres = 0; tres < index_->size(); ++tres) {
      if (const double used = meter.used.At(tres, now); used > 0)
        AddAmount(*balance.mutable_used_seconds(), index_->NameOf(tres), used);
      if (const double promised = meter.Promised(tres, now); promised > 0)
        AddAmount(*balance.mutable_promised_seconds(), index_->NameOf(tres), promised);
    }
  }
  return listing;
}

std::shared_ptr<const Allowances> Ledger::View(const Owners& owners, Time now) {
  if (view_ && view_time_ == now) return view_;
  Allowances allowances;
  const auto add = [&](const Party& party, const std::shared_ptr<Tab>& tab) {
    const bool is_in_use = tab->submitted > 0 || tab.use_count() > 1;
    if (is_in_use && !tab->terms->bounds.empty())
      allowances.emplace_hint(allowances.end(), party, Allowance(tab->terms, Steady(now)));
  };
  if (owners) {
    for (const std::string& user : *owners) {
      for (auto at = tabs_.lower_bound({user}); at != tabs_.end() && at->first.user == user; ++at)
        add(at->first, at->second);
    }
    return std::make_shared<const Allowances>(std::move(allowances));
  }
  for (const auto& [party, tab] : tabs_) add(party, tab);
  view_time_ = now;
  return view_ = std::make_shared<const Allowances>(std::move(allowances));
}

}  // namespace sluice
