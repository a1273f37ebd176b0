#include "core/scheduler/forecast.h"

namespace sluice {

void AddUnlessVictim(NodeUse& use, const NodeConfig& node, const Tenant& tenant, const Victims& victims) {
  const auto victim = victims.find(tenant.job);
  if (victim == victims.end() || victim->second.keeps_all_but_cores())
    use.Add(node, tenant.share, victim == victims.end());
}

void Forecast::SetBook(std::shared_ptr<const ReservationBook> book) {
  book_ = std::move(book);
  for (Outlook& outlook : outlooks_) outlook.with_reservations.clear();
}

void Forecast::TrustPredictions(bool trusts) {
  if (std::exchange(trusts_predictions_, trusts) == trusts) return;
  for (Outlook& outlook : outlooks_) outlook.valid_until = Time::min();
}

void Forecast::Enter(const Hold& hold) {
  Outlook& outlook = outlooks_[IndexOf(hold.node)];
  outlook.holds.push_back(hold);
  outlook.of_jobs.Add(hold.when, hold.counts);
  outlook.with_reservations.clear();
}

void Forecast::Withdraw(const Hold& hold) {
  Outlook& outlook = outlooks_[IndexOf(hold.node)];
  // One job's holds all go together, so any of them will do.
  const auto entered = std::ranges::find(outlook.holds, hold.job, &Hold::job);
  outlook.of_jobs.Add(entered->when, entered->counts, -1);
  std::swap(*entered, outlook.holds.back());
  outlook.holds.pop_back();
  outlook.with_reservations.clear();
}

Time Forecast::EndOf(NodeId node, const Tenant& tenant) const {
  if (!tenant.suspended_since)
    return trusts_predictions_ && tenant.expected_end > now_ ? tenant.expected_end : tenant.end;
  Time resumes = std::max(now_, tenant.displaced_until);
  for (const Tenant& other : nodes_[node].tenants) {
    if (!other.suspended_since && other.start >= *tenant.suspended_since) resumes = std::max(resumes, other.end);
  }
  return resumes + (tenant.end - *tenant.suspended_since);
}

const Timeline& Forecast::Of(NodeId node, Lane lane) {
  Outlook& outlook = outlooks_[IndexOf(node)];
  if (outlook.tenancies != nodes_[node].tenancies || outlook.valid_until <= now_) {
    outlook.of_jobs = OfJobs(node, std::nullopt, {});
    outlook.with_reservations.clear();
    outlook.tenancies = nodes_[node].tenancies;
    outlook.valid_until = Time::max();
    for (const Tenant& tenant : nodes_[node].tenants) {
      if (const Time end = EndOf(node, tenant); end != tenant.end && end > now_)
        outlook.valid_until = std::min(outlook.valid_until, end);
    }
  }
  next_correction_ = std::min(next_correction_, outlook.valid_until);
  if (book_->On(node).empty()) return outlook.of_jobs;
  const auto [timeline, added] = outlook.with_reservations.try_emplace(lane, outlook.of_jobs);
  if (added) AddReservations(timeline->second, node, lane, {});
  return timeline->second;
}

Timeline Forecast::Without(NodeId node, Lane lane, const Victims& victims) const {
  Timeline timeline = OfJobs(node, std::nullopt, victims);
  AddReservations(timeline, node, lane, victims);
  return timeline;
}

// It is built from the last end back, since jobs that have the same core must count it once.
Timeline Forecast::OfJobs(NodeId node, std::optional<std::uint32_t> only_reservation, const Victims& victims) const {
  const auto counts = [&](std::uint32_t reservation) { return only_reservation.value_or(reservation) == reservation; };
  std::vector<std::pair<Time, const Tenant*>> ends;
  for (const Tenant& tenant : nodes_[node].tenants) {
    if (counts(tenant.reservation)) ends.emplace_back(EndOf(node, tenant), &tenant);
  }
  std::ranges::sort(ends, std::greater{});
  NodeUse use;
  std::vector<Timeline::Step> steps;
  for (const auto& [end, tenant] : ends) {
    if (steps.empty() || steps.back().from != end) steps.push_back({end, use.counts});
    AddUnlessVictim(use, config_[node], *tenant, victims);
  }
  steps.push_back({Time::min(), use.counts});
  std::ranges::reverse(steps);
  Timeline timeline(std::move(steps));
  for (const Hold& hold : HoldsOn(node)) {
    if (counts(hold.reservation)) timeline.Add(hold.when, hold.counts);
  }
  return timeline;
}

// A reservation's own jobs are on the timeline already, so it adds only what they leave unused.
void Forecast::AddReservations(Timeline& timeline, NodeId node, Lane lane, const Victims& victims) const {
  const Reservation* own = book_->Find(lane.reservation);
  for (const Reservation* other : book_->On(node)) {
    if (own != nullptr && !own->YieldsTo(*other)) continue;
    const Counts& held = other->holds.at(node);
    Timeline unused;
    for (const Interval& turn : other->turns) unused.Add(turn, held);
    unused.Add({other->horizon, Time::max()}, held);
    unused.Merge(OfJobs(node, other->record.id(), victims), [](Counts& left, const Counts& used) {
      left.Combine(used, [](std::int64_t a, std::int64_t b) { return std::max<std::int64_t>(a - b, 0); });
    });
    timeline.Merge(unused, [](Counts& taken, const Counts& more) { taken.Combine(more, std::plus{}); });
  }
  if (lane.confined && own != nullptr && own->holds.contains(node)) Confine(timeline, node, *own, victims);
}

// To the reservation's jobs, the cores and licences that it does not hold are taken.
void Forecast::Confine(Timeline& timeline, NodeId node, const Reservation& own, const Victims& victims) const {
  const Counts& held = own.holds.at(node);
  const NodeConfig& whole = config_[node];
  timeline.Merge(OfJobs(node, own.record.id(), victims), [&](Counts& taken, const Counts& used) {
    Counts least{.pools = std::vector<std::int64_t>(held.pools.size())};
    if (held.cores > 0) least.promised_cores = whole.cores() - held.cores;
    least.cores = least.promised_cores + used.cores;
    for (std::size_t pool = 0; pool < held.pools.size(); ++pool) {
      if (held.pools[pool] > 0)
        least.pools[pool] = static_cast<std::int64_t>(whole.gres[pool].count) - held.pools[pool] + used.pool(pool);
    }
    taken.RaiseTo(least);
  });
}

}  // namespace sluice
