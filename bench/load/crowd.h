// Plays commands, each over a connection of its own to the controller's socket, as one of the site's users.
#pragma once

#include <deque>

#include "load/workload.h"
#include "net/channel.h"

namespace sluice {

// For use on the loop's thread, as root. What has been started goes on until Stop.
class Crowd {
 public:
  Crowd(Loop& loop, Workload& workload, std::string socket)
      : loop_(loop), workload_(workload), socket_(std::move(socket)) {}

  // Each of `clients` submits one job after another, each as another of `users`, as `then` lets it.
  void Submit(int clients, std::uint32_t users, const std::function<void(Task next)>& then);
  // Each of one user's `clients` runs the command again as soon as it ends, even if it was refused.
  void Flood(int clients, const std::string& command);
  // They take turns at squeue -u, squeue -j, sinfo and sacct, and each asks again a second after its answer.
  void Poll(unsigned clients);
  void ListTheQueue();
  // Asks for the whole queue, and reads none of it.
  void Stall();
  void Stop() { ++round_; }

  std::size_t refusals() const { return refusals_; }

 private:
  ChannelPtr Send(std::uint32_t uid, const pb::Request& request);
  void Ask(std::uint32_t uid, const pb::Request& request, Task then);
  void ReadToTheEnd(const ChannelPtr& channel, Task then);
  void TakeOutcome(const std::string& bytes);
  void PollOnce(Timer& timer, std::string_view command);

  Loop& loop_;
  Workload& workload_;
  const std::string socket_;
  int round_ = 0;
  bool is_flooding_ = false;
  std::uint32_t last_job_ = 1;
  std::size_t refusals_ = 0;
  std::deque<Timer> timers_;
  std::vector<ChannelPtr> stalled_;
};

}  // namespace sluice
