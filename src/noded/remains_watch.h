// Follows the processes that would not die until they have gone, also across restarts of the daemon.
#pragma once

#include <string>

#include "net/loop.h"
#include "os/locations.h"
#include "proto/spool.pb.h"

namespace sluice {

class RemainsWatch {
 public:
  // `on_change` is called when some have gone.
  RemainsWatch(Loop& loop, const Spool& spool, Task on_change)
      : path_(spool.remains()), on_change_(std::move(on_change)), timer_(loop) {}

  void Recover();
  // Does nothing for an attempt that is watched already.
  void Add(const pb::Remains& remains);
  // Why the node should be drained, or nothing.
  std::string fault() const;

 private:
  void Look();
  void Save() const;

  const std::string path_;
  const Task on_change_;
  Timer timer_;
  pb::RemainsList watched_;
};

}  // namespace sluice
