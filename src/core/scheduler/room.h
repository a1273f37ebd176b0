// What is free now on one choice of nodes, in a form that is quick to ask.
#pragma once

#include <span>
#include <vector>

#include "core/scheduler/footprint.h"

namespace sluice {

// What one node has free for jobs whose minutes are in a range. Longer jobs run into more of what is planned.
struct Vacancy {
  // Nothing if it has no core left.
  static std::optional<Vacancy> Of(NodeId id, const NodeConfig& node, const Counts& taken);

  bool Suits(const Footprint& job) const {
    return job[Footprint::kCpusOnANode] <= cpus && job[Footprint::kMemoryOnANode] <= memory &&
           job[Footprint::kGpusOnANode] <= gpus && least_minutes <= job[Footprint::kMinutes] &&
           job[Footprint::kMinutes] <= most_minutes && (is_empty || job[Footprint::kEmptyNodes] == 0);
  }

  NodeId node;
  std::uint32_t cpus;
  std::uint32_t memory;
  std::uint32_t gpus;
  bool is_empty;
  std::uint32_t least_minutes = 0;
  std::uint32_t most_minutes = std::numeric_limits<std::uint32_t>::max();
};

// It may only shrink. So a size that has been found not to fit *bars* all that are as large, and most of a deep queue
// is turned away by a few comparisons.
class Room {
 public:
  // One way to start: on what is free, in a reservation, or in the place of victims.
  struct Way {
    std::vector<Vacancy> vacancies;                                          // In the order of the nodes' choice.
    std::uint32_t most_minutes = std::numeric_limits<std::uint32_t>::max();  // That its licences allow.
    std::size_t last_found = 0;
  };

  // Before anything is asked.
  void Add(Way way) { ways_.push_back(std::move(way)); }
  std::size_t ways() const { return ways_.size(); }

  bool Admits(const Footprint& job);
  // These three are for a room with one way.
  std::vector<NodeId> NodesFor(const Footprint& job, std::size_t most) const;
  bool HasVacancyOn(NodeId node);
  void Shrink(NodeId node, std::span<const Vacancy> left);

 private:
  bool Holds(const Footprint& job);
  Footprint LeastThatFails(Footprint failed);

  std::vector<Way> ways_;
  std::vector<std::uint32_t> order_;  // By node: it rises along the vacancies, and is 0 for one that had none.
  std::vector<Footprint> bars_;       // The busiest drift to the front.
};

}  // namespace sluice
