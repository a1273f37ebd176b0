// Runs PrologSlurmctld and EpilogSlurmctld, and tells the core how they ended.
#pragma once

#include <mutex>

#include "ctld/context.h"
#include "ctld/engine.h"
#include "os/fd.h"

namespace sluice {

class HookRunner {
 public:
  HookRunner(Context& context, Engine& engine) : context_(context), engine_(engine) {}

  // From any thread. It never blocks.
  void Obey(HookOrder order);

 private:
  using Key = std::tuple<std::uint32_t, std::uint32_t, bool>;  // Job, attempt, and whether it is the epilog.
  struct Run {
    bool stopped = false;
    Fd stop;  // Once it has its turn.
  };

  Status RunAll(const HookOrder& order, const Key& key);
  void Tell(HookOrder order, Status result);

  Context& context_;
  Engine& engine_;
  std::mutex mutex_;
  std::map<Key, Run> runs_;
  std::once_flag started_;
  Loop runners_;
};

}  // namespace sluice
