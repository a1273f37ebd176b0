// A shepherd's end of its links to srun, and to any sattach.
//
// Messages are numbered and kept until srun has acknowledged them. That bounds memory, since a full window stops the
// reading of the tasks' output, and it lets a new link carry on where a broken one left off.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <string>

#include "os/framed_socket.h"
#include "proto/link.pb.h"

namespace sluice {

class Uplink {
 public:
  explicit Uplink(int nodes_in_step);

  // A runner is srun. An observer gets recent output and what follows, as far as it keeps up.
  void Attach(Fd connection, bool is_runner);
  bool has_runner() const;

  void Send(pb::FromStep message);
  void Remark(std::string lines);
  // In pieces, if it is large.
  void SendFence(const std::string& name, std::uint32_t nodes, std::string_view data);
  bool has_room() const { return unacknowledged_bytes_ < window_; }
  bool all_acknowledged() const { return unacknowledged_.empty(); }

  // `on_message` gets each of srun's messages once, in order.
  void Prepare(Poller& poller, std::uint64_t input_taken, const std::function<void(const pb::ToStep&)>& on_message);
  void Flush();

 private:
  struct Peer {
    FramedSocket socket;
    bool is_runner;
  };

  void Acknowledge(std::uint64_t number);
  std::string Progress(bool fresh) const;

  const std::size_t window_;
  std::list<Peer> peers_;
  std::deque<std::string> unacknowledged_;
  std::size_t unacknowledged_bytes_ = 0;
  std::deque<std::string> recent_;  // The last that were acknowledged.
  std::size_t recent_bytes_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t input_taken_ = 0;
  bool owes_progress_ = false;
};

}  // namespace sluice
