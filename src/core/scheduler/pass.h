// One walk down the queue, merged by rank.
#pragma once

#include <queue>

#include "core/scheduler/preemption.h"
#include "core/scheduler/scheduler.h"

namespace sluice {

class Scheduler::Pass {
 public:
  Pass(Scheduler& scheduler, Time now)
      : scheduler_(scheduler),
        config_(scheduler.config_),
        began_(now),
        now_(now),
        planner_(config_, scheduler.nodes_, scheduler.forecast_, now) {}

  void BeginAtTheTop();
  // Does one slice, and says whether that was the last.
  bool Continue(Time now, const Deeds& deeds);
  // What does not go into one slice is left to a pass from the top.
  void OverNewcomers(const Deeds& deeds);

 private:
  enum class Stage { kOpening, kWalking, kFilling, kOver };
  struct Cursor {
    Rank rank;
    Ticket ticket;
    int misses;
    bool operator<(const Cursor& other) const {
      return std::tie(rank, other.ticket.partition) < std::tie(other.rank, ticket.partition);
    }
  };
  struct Filler {
    Seconds length;
    Cursor cursor;
  };
  // Starts and plans only take room away, so one that is out of date rules out no job that fitted when it was made.
  struct KnownRoom {
    Room room;
    std::size_t as_of;  // Among `taken_`.
    // Set if it has one way to start, with no relief. Such a room is kept up to date, and says which nodes to try.
    std::optional<Demand> plain;
  };
  using RoomKey = std::pair<const void*, std::uint32_t>;

  // The walk, in pass.cc.
  void Push(const Ticket& ticket, int misses) { cursors_.push({scheduler_.RankOf(ticket, now_), ticket, misses}); }
  void BeginSlice(const Deeds& deeds);
  // Each of these three takes one step of its stage.
  void OpenAClass();
  void Walk();
  void Fill();
  void Gather(const Cursor& cursor);
  void BeginFilling();
  Outcome Visit(const Ticket& ticket);
  bool IsFull(const Line& line) const;
  bool IsSliceOver() const { return effort_ + planner_.looks() >= slice_ends_; }
  PreemptionRules RulesFor(const Ticket& ticket) const;
  RoomKey RoomKeyOf(const Ticket& ticket) const;
  KnownRoom& KnownRoomFor(const Ticket& ticket);
  Room& RoomFor(const Ticket& ticket) { return KnownRoomFor(ticket).room; }
  KnownRoom SurveyRoom(const Ticket& ticket);
  void NoteTaken(const Placement& placement);
  void Finish(bool has_seen_all);

  // One job's try, in pass_try.cc.
  Outcome Try(const Ticket& ticket);
  const Room* PlainRoomFor(const Ticket& ticket);
  Result<Placements, const Bound*> PlaceInRoom(const Ticket& ticket, std::vector<Entrant>& entrants,
                                               const Booking* word);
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
  const Time began_;
  Time now_;
  const Deeds* deeds_ = nullptr;  // For this slice.
  Planner planner_;
  Stage stage_ = Stage::kOpening;
  std::uint64_t effort_ = 0;  // Beside the planner's.
  std::uint64_t slice_ends_ = 0;
  std::size_t queues_opened_ = 0;
  std::size_t classes_opened_ = 0;  // Of the next queue.
  std::priority_queue<Cursor> cursors_;
  std::vector<Filler> fillers_;  // Once they are all gathered, the next is last.
  std::map<const Classes::value_type*, int> misses_of_fillers_;
  std::map<RoomKey, KnownRoom> rooms_;
  std::set<Line> closed_;      // Without backfill, where a component of a job that has a plan stands.
  std::vector<NodeId> taken_;  // Each time that a start or a plan has taken some of one.
  int progress_ = 0;
  bool has_yielded_ = false;  // A job could have started, but for the word that was given to one behind it.
};

}  // namespace sluice
