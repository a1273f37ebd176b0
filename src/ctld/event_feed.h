// Tells those who follow jobs of each change, once it is stored.
#pragma once

#include <list>

#include "core/jobs/filter.h"
#include "ctld/context.h"
#include "ctld/engine.h"
#include "model/job_picks.h"

namespace sluice {

// With no one following, it costs nothing. Otherwise it works on a thread of its own, at a low priority.
class EventFeed {
 public:
  explicit EventFeed(Engine& engine) : engine_(engine) {}

  // From any thread.
  OrRefusal<> Add(const Sight& sight, const pb::FollowJobs& request, const ChannelPtr& replies);
  // On the core's thread. The result is to be called once the batch is stored, unless it is empty.
  Task Note(const Journal& journal);

 private:
  struct Follower {
    ChannelPtr replies;
    Sight sight;
    JobMatcher matches;
    JobPicks picks;
    bool only_pulse;
    std::shared_ptr<std::atomic<std::size_t>> unsent = std::make_shared<std::atomic<std::size_t>>(0);
  };

  void Admit(const Follower& follower);
  void Publish(const std::vector<pb::JobEvent>& events);
  void Pulse();
  void KeepAlive();
  static void Tell(const Follower& follower, pb::Reply reply);

  Engine& engine_;
  std::atomic<int> following_ = 0;
  std::atomic<int> wanting_events_ = 0;
  std::once_flag started_;
  Loop loop_;
  // The rest belongs to the loop.
  std::list<Follower> followers_;
  bool pulse_is_due_ = false;
  std::chrono::steady_clock::time_point last_pulse_;
  Timer pulse_{loop_};
  Timer keep_alive_{loop_};
};

}  // namespace sluice
