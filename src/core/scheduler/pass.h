// One walk down the queue, merged by rank.
#pragma once

#include <queue>

#include "core/scheduler/preemption.h"
#include "core/scheduler/scheduler.h"

namespace sluice {

class Scheduler::Pass {
 public:
  Pass(Scheduler& scheduler, Time now, const Deeds& deeds)
      : scheduler_(scheduler),
        config_(scheduler.config_),
        now_(now),
        deeds_(deeds),
        planner_(config_, scheduler.nodes_, scheduler.forecast_, now) {}

  void FromTheTop();
  void OverNewcomers();

 private:
  struct Cursor {
    Rank rank;
    Ticket ticket;
    int misses;
    bool operator<(const Cursor& other) const { return rank < other.rank; }
  };
  struct Filler {
    Seconds length;
    Cursor cursor;
  };
  // Starts and plans only take room away, so one that is out of date still rules out no job that fits.
  struct KnownRoom {
    Room room;
    std::size_t as_of;  // Among `taken_`.
    // Set if it has one way to start, with no relief. Such a room is kept up to date, and says which nodes to try.
    std::optional<Demand> plain;
  };
  using RoomKey = std::pair<const void*, std::uint32_t>;

  // The walk, in pass.cc.
  void Push(const Ticket& ticket, int misses) { cursors_.push({scheduler_.RankOf(ticket, now_), ticket, misses}); }
  void OpenClasses();
  void Walk();
  void Gather(const Cursor& cursor);
  void FillShortestFirst();
  Outcome Visit(const Ticket& ticket);
  bool IsFull(const Line& line) const;
  bool IsSliceOver() const;
  PreemptionRules RulesFor(const Ticket& ticket) const;
  RoomKey RoomKeyOf(const Ticket& ticket) const;
  KnownRoom& KnownRoomFor(const Ticket& ticket);
  Room& RoomFor(const Ticket& ticket) { return KnownRoomFor(ticket).room; }
  KnownRoom SurveyRoom(const Ticket& ticket);
  void NoteTaken(const Placement& placement);
  void Finish();

  // One job's try, in pass_try.cc.
  Outcome Try(const Ticket& ticket);
  std::optional<std::vector<NodeId>> NodesWithRoomFor(const Ticket& ticket);
  Outcome TryElsewhere(const Ticket& ticket, Booking& booking);
  Result<Placements, const Bound*> Place(std::vector<Entrant>& entrants, const Booking* word);
  Outcome Start(const Ticket& ticket, std::vector<Entrant>& entrants, Placements placements,
                const Victims& victims = {});
  std::optional<Outcome> Preempt(const Ticket& ticket, std::vector<Entrant> entrants);
  Result<Booking, const Bound*> FindPlan(const Ticket& ticket, Time before);
  Outcome PlanFor(const Ticket& ticket);
  std::optional<Plan> Earliest(const Ticket& ticket, Claims claims, Time before);
  Outcome Keep(Booking& word);
  Outcome Book(Booking booking);

  // The scheduler's word, in the same file.
  bool StillFits(const Booking& booking);
  std::optional<Plan> PlanOnOtherNodes(const Booking& booking);
  bool Confirm(Booking& booking);
  std::vector<Booking*> PeersBehind(const Booking& word);
  bool SparesPeers(const Booking& word, Claims claims, const Placements& placements);
  template <class Search>
  auto AroundPeers(const Booking& word, Search search);

  Scheduler& scheduler_;
  const Config& config_;
  const Time now_;
  const Deeds& deeds_;
  Planner planner_;
  std::priority_queue<Cursor> cursors_;
  std::vector<Filler> fillers_;
  std::map<RoomKey, KnownRoom> rooms_;
  std::set<Line> closed_;      // Without backfill, where a component of a job that has a plan stands.
  std::vector<NodeId> taken_;  // Each time that a start or a plan has taken some of one.
  int progress_ = 0;
  bool has_yielded_ = false;  // A job could have started, but for the word that was given to one behind it.
};

}  // namespace sluice
