// Writes on a thread of its own, so that a slow reader holds back the tasks and not the handling of signals.
//
// The streams are shared with other processes, and so cannot be made non-blocking.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "os/fd.h"
#include "os/poller.h"

namespace sluice {

class Printer {
 public:
  // Runs on the caller's thread, with errno or 0, once the text and all before it have been written.
  using Done = std::function<void(int error)>;

  void Write(int fd, std::string text, Done done);
  void Prepare(Poller& poller);
  bool idle() const { return waiting_.empty(); }

 private:
  // The thread may be stuck in a write when the command is told to stop, so it is never joined.
  struct Shared {
    void Serve();

    Fd bell;
    std::mutex mutex;
    std::condition_variable work;
    std::deque<std::pair<int, std::string>> texts;
    std::deque<int> results;
  };

  std::shared_ptr<Shared> shared_;
  std::deque<Done> waiting_;
};

}  // namespace sluice
