// Gathers the ends of jobs into fewer messages while a node runs many short ones. Each message costs both daemons a
// round trip, and the controller a commit.
#pragma once

#include <functional>
#include <utility>

#include "net/loop.h"
#include "proto/node.pb.h"

namespace sluice {

class EndReports {
 public:
  using Send = std::function<void(const pb::NodeMessage& report)>;

  EndReports(Loop& loop, Send send) : send_(std::move(send)), timer_(loop) {}

  // It is sent at once, unless `more_soon` says that it may have company.
  void Add(const pb::NodeMessage& report, bool more_soon) {
    const bool first = gathered_.ended().empty();
    gathered_.MergeFrom(report);
    if (!more_soon) return Flush();
    if (first) timer_.After(kLongestWait, [this] { Flush(); });
  }

 private:
  static constexpr std::chrono::milliseconds kLongestWait{20};

  void Flush() {
    timer_.Cancel();
    send_(std::exchange(gathered_, {}));
  }

  const Send send_;
  Timer timer_;
  pb::NodeMessage gathered_;
};

}  // namespace sluice
