// What the nodes have free now, for jobs of each length.
#include "core/scheduler/plan.h"

namespace sluice {
namespace {

// Calls `take` with what is taken at the most, for ever longer jobs, and the minutes for which that holds.
// It ends when `take` returns false.
template <class Take>
void ForEachLevel(const Timeline& timeline, Counts peak, Interval window, Take take) {
  constexpr std::int64_t kEndless = std::numeric_limits<std::uint32_t>::max();
  for (const Timeline::Step& step : timeline.StepsFrom(window.from).subspan(1)) {
    if (step.from >= window.until || step.from > timeline.last_rise()) break;
    if (!step.counts.ExceedsAnyOf(peak)) continue;
    const std::int64_t minutes = (step.from - window.from) / std::chrono::minutes{1};
    if (!take(peak, static_cast<std::uint32_t>(std::min(minutes, kEndless - 1)))) return;
    peak.RaiseTo(step.counts);
  }
  take(peak, static_cast<std::uint32_t>(kEndless));
}

}  // namespace

Interval Planner::LongestWindowOf(Demand demand) const {
  demand.time_limit = TimeLimit::Unlimited();
  demand.expected_length = Seconds::max();
  return WindowOf(demand, now_);
}

// With a relief, what is planned is not looked at.
void Planner::AddVacancies(std::vector<Vacancy>& vacancies, NodeId node, const Demand& demand, Interval longest,
                           Relief relief) {
  imagined_.clear();
  const std::optional<NodeLoad> load = LoadNow(node, demand, {now_, now_ + Seconds{1}}, relief);
  const std::optional<Vacancy> at_first = load ? Vacancy::Of(node, config_[node], load->peak) : std::nullopt;
  if (!at_first) return;
  if (relief.is_any() || forecast_.IsUnclaimed(node)) return vacancies.push_back(*at_first);
  std::uint32_t least_minutes = 0;
  ForEachLevel(forecast_.Of(node, demand.lane), load->peak, longest, [&](const Counts& taken, std::uint32_t minutes) {
    std::optional<Vacancy> vacancy = Vacancy::Of(node, config_[node], taken);
    if (!vacancy || minutes < least_minutes) return vacancy.has_value();
    vacancy->least_minutes = std::exchange(least_minutes, minutes + 1);
    vacancy->most_minutes = minutes;
    vacancies.push_back(*vacancy);
    return true;
  });
}

void Planner::AddRoom(Room& room, const Claim& claim, Relief relief) {
  Demand demand = *claim.demand;
  demand.time_limit = TimeLimit{0};
  if (const Claim brief{&demand, {}}; !MayStart({&brief, 1}, now_, true)) return;
  const Interval longest = LongestWindowOf(demand);
  Room::Way way;
  for (const NodeId node : claim.candidates) AddVacancies(way.vacancies, node, demand, longest, relief);
  if (!demand.licences.empty()) {
    const Counts licences = CountsOf(config_.licences, LicenceShare(demand.licences));
    const Counts at_first = LicencesTaken(demand, {now_, now_ + Seconds{1}}, true);
    ForEachLevel(forecast_.Of(kLicenceDesk, demand.lane), at_first, longest,
                 [&](const Counts& taken, std::uint32_t minutes) {
                   const bool fit = licences.FitsBeside(taken, config_.licences, config_);
                   if (fit) way.most_minutes = minutes;
                   return fit;
                 });
  }
  room.Add(std::move(way));
}

void Planner::ShrinkRoom(Room& room, const Demand& demand, std::span<const NodeId> nodes) {
  const Interval longest = LongestWindowOf(demand);
  std::vector<Vacancy> left;
  for (const NodeId node : nodes) {
    if (!room.HasVacancyOn(node)) continue;
    left.clear();
    AddVacancies(left, node, demand, longest, {});
    room.Shrink(node, left);
  }
}

}  // namespace sluice
