// Plays commands, each over a connection of its own to the controller's socket, as one of the site's users.
#pragma once

#include <deque>

#include "load/workload.h"
#include "net/channel.h"

namespace sluice {

// For use on the loop's thread, as root. What has been started goes on until Stop.
class Crowd {
 public:
  static constexpr std::uint32_t kFlooder = kFirstUid;

  Crowd(Loop& loop, Workload& workload, std::string socket)
      : loop_(loop), workload_(workload), socket_(std::move(socket)) {}

  // Each of `clients` submits one job after another, as `then` lets it. Without a `uid`, each job is another user's.
  void Submit(int clients, std::optional<std::uint32_t> uid, const std::function<void(Task next)>& then);
  // They take turns at squeue -u, squeue -j, sinfo and sacct, and each asks again a second after its answer.
  void Poll(int clients);
  void ListTheQueue();
  // Asks for the whole queue, and reads none of it.
  void Stall();
  void Stop() { ++round_; }

  std::size_t polls() const { return polls_; }
  std::size_t refusals() const { return refusals_; }

 private:
  ChannelPtr Send(std::uint32_t uid, const pb::Request& request);
  void Ask(std::uint32_t uid, const pb::Request& request, Task then);
  void ReadReplies(const ChannelPtr& channel, std::optional<std::uint32_t> submitter, const Task& then);
  void TakeOutcome(std::uint32_t submitter, const std::string& bytes);
  void PollOnce(Timer& timer, int kind);

  Loop& loop_;
  Workload& workload_;
  const std::string socket_;
  int round_ = 0;
  std::uint32_t last_job_ = 1;
  std::size_t polls_ = 0;
  std::size_t refusals_ = 0;
  std::deque<Timer> timers_;
  std::vector<ChannelPtr> stalled_;
};

}  // namespace sluice
