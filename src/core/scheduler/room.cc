#include "core/scheduler/room.h"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

// The search starts where the last one succeeded, since the next job is likely to fit there too.
bool HasEnough(Room::Way& way, const Footprint& job) {
  if (job[Footprint::kMinutes] > way.most_minutes) return false;
  std::uint64_t nodes = 0;
  std::uint64_t cpus = 0;
  std::uint64_t gpus = 0;
  const auto completes = [&](const Vacancy& vacancy) {
    if (!vacancy.Suits(job)) return false;
    ++nodes;
    cpus += vacancy.cpus;
    gpus += vacancy.gpus;
    return nodes >= job[Footprint::kNodes] && cpus >= job[Footprint::kCpus] && gpus >= job[Footprint::kGpus];
  };
  const std::span<const Vacancy> all = way.vacancies;
  const std::size_t start = std::min(way.last_found, all.size());
  for (const std::span<const Vacancy> part : {all.subspan(start), all.first(start)}) {
    const auto found = std::ranges::find_if(part, completes);
    if (found == part.end()) continue;
    way.last_found = static_cast<std::size_t>(&*found - all.data());
    return true;
  }
  return false;
}

}  // namespace

std::optional<Vacancy> Vacancy::Of(NodeId id, const NodeConfig& node, const Counts& taken) {
  const auto left = [](std::uint64_t all, std::int64_t used) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(all - std::min(all, static_cast<std::uint64_t>(used)),
                                                              std::numeric_limits<std::uint32_t>::max()));
  };
  if (taken.cores >= node.cores()) return std::nullopt;
  Vacancy vacancy{id, left(node.cores(), taken.cores) * node.cpus_per_core(), left(node.usable_memory(), taken.memory),
                  0, taken.cores == 0};
  for (std::size_t position = 0; position < node.gres.size(); ++position) {
    if (node.gres[position].name == kGpu) vacancy.gpus += left(node.gres[position].count, taken.pool(position));
  }
  return vacancy;
}

bool Room::Holds(const Footprint& job) {
  return std::ranges::any_of(ways_, [&](Way& way) { return HasEnough(way, job); });
}

// Each figure is lowered as far as a few tries show that it makes no difference.
Footprint Room::LeastThatFails(Footprint failed) {
  constexpr int kTries = 5;
  failed.Set(Footprint::kMemory, 0);  // A job's total is only an estimate, and is not looked at.
  for (const Footprint::Dimension dimension :
       {Footprint::kCpus, Footprint::kGpus, Footprint::kEmptyNodes, Footprint::kMemoryOnANode, Footprint::kGpusOnANode,
        Footprint::kCpusOnANode, Footprint::kMinutes, Footprint::kNodes}) {
    std::uint32_t least = 0;
    for (int tries = 0; tries < kTries && least < failed[dimension]; ++tries) {
      Footprint smaller = failed;
      smaller.Set(dimension, tries == 0 ? 0 : std::midpoint(least, failed[dimension]));
      Holds(smaller) ? void(least = smaller[dimension] + 1) : void(failed = smaller);
    }
  }
  return failed;
}

bool Room::Admits(const Footprint& job) {
  const auto bar = std::ranges::find_if(bars_, [&](const Footprint& each) { return each.Within(job); });
  if (bar != bars_.end()) {
    if (bar != bars_.begin()) std::iter_swap(bar, bar - 1);
    return false;
  }
  if (Holds(job)) return true;
  const Footprint least = LeastThatFails(job);
  std::erase_if(bars_, [&](const Footprint& old) { return least.Within(old); });
  bars_.push_back(least);
  return false;
}

std::vector<NodeId> Room::NodesFor(const Footprint& job, std::size_t most) const {
  std::vector<NodeId> nodes;
  for (const Vacancy& vacancy : ways_.front().vacancies) {
    if (!vacancy.Suits(job)) continue;
    nodes.push_back(vacancy.node);
    if (nodes.size() == most) break;
  }
  return nodes;
}

bool Room::HasVacancyOn(NodeId node) {
  const std::vector<Vacancy>& all = ways_.front().vacancies;
  if (order_.empty() && !all.empty()) {
    order_.resize(std::ranges::max(all, {}, &Vacancy::node).node.value() + 1);
    for (std::uint32_t place = 0; const Vacancy& each : all) order_[each.node.value()] = ++place;
  }
  return node.value() < order_.size() && order_[node.value()] != 0;
}

void Room::Shrink(NodeId node, std::span<const Vacancy> left) {
  if (!HasVacancyOn(node)) return;
  std::vector<Vacancy>& all = ways_.front().vacancies;
  const auto order_of = [&](const Vacancy& each) { return order_[each.node.value()]; };
  const auto first = std::ranges::lower_bound(all, order_[node.value()], {}, order_of);
  const auto end = std::ranges::upper_bound(first, all.end(), order_[node.value()], {}, order_of);
  if (end - first < std::ssize(left)) return void(all.insert(all.erase(first, end), left.begin(), left.end()));
  // Closing the gap would move all that come after it.
  const Vacancy of_no_use{.node = node, .least_minutes = 1, .most_minutes = 0};
  std::fill(std::ranges::copy(left, first).out, end, of_no_use);
}

}  // namespace sluice
