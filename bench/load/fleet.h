// Plays node daemons. Each has a certificate and a TLS connection of its own, and runs nothing.
#pragma once

#include <deque>
#include <map>

#include "load/workload.h"
#include "net/controller_link.h"
#include "proto/node.pb.h"

namespace sluice {

// For use on the loop's thread.
class Fleet {
 public:
  Fleet(Loop& loop, Workload& dice) : loop_(loop), dice_(dice) {}

  // `spread` is what it would have been told on joining.
  void Add(const std::string& address, const TlsFiles& files, Seconds spread);
  // The script of one of the running jobs exits, as soon as there is any.
  void EndAJob(Task then);

  std::size_t connected() const { return connected_; }
  std::size_t failed_connections() const { return failed_connections_; }
  std::size_t busy_cores() const { return busy_cores_; }

 private:
  struct Member {
    Member(Fleet& fleet, const std::string& address, const TlsFiles& files, Seconds spread)
        : controller(
              fleet.loop_, files, {address}, [this, &fleet](const pb::Leadership&) { fleet.Hasten(*this); }, spread),
          pause(fleet.loop_) {}

    ControllerLink controller;
    Timer pause;
    ChannelPtr session;
    bool is_connected = false;
    int failures = 0;
    std::map<std::uint32_t, std::size_t> running;  // Each job's cores.
    std::map<std::uint32_t, pb::AttemptEnd> ended;
  };

  void Connect(Member& node);
  void Hasten(Member& node);
  void Listen(Member& node);
  void Reconnect(Member& node);
  void Obey(Member& node, const pb::Order& order);
  void EndThoseAwaited();
  void End(Member& node, std::uint32_t job, bool terminated);

  Loop& loop_;
  Workload& dice_;
  std::deque<Member> nodes_;
  std::vector<std::pair<Member*, std::uint32_t>> scripts_;
  std::deque<Task> awaiting_ends_;
  std::size_t connected_ = 0;
  std::size_t failed_connections_ = 0;
  std::size_t busy_cores_ = 0;
};

}  // namespace sluice
