// Copies the write-ahead log into the store, for the most part beside the commits.
//
// The log starts over only if all of it has been copied when a commit begins. So another thread copies and syncs what
// has gathered, and again what has come meanwhile, until the writer can do the little that is left.
#pragma once

#include <future>

#include "store/sqlite.h"

namespace sluice {

class Checkpointer {
 public:
  // A page that many commits change is copied only once.
  static constexpr int kPagesInTheLog = 16'000;

  Checkpointer(std::string path, Database& writer);

  // On the writer's thread. A checkpoint that fails leaves the log as it is, and is tried again.
  void AfterCommit();

 private:
  void BeginRound(int pages);
  void Finish(int pages);

  const std::string path_;
  Database& writer_;
  std::future<void> copying_;
  int pages_in_round_ = 0;
  int pages_when_begun_ = 0;  // Of this round.
  int pages_when_copied_ = 0;
};

}  // namespace sluice
