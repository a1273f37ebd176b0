// Commands that follow a job or a step, and what becomes of one whose command has gone.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "ctld/context.h"
#include "ctld/engine.h"

namespace sluice {

// A job, or one of its steps.
using Subject = std::pair<JobId, std::optional<std::uint32_t>>;

// Any thread may call it.
class Watchers {
 public:
  Watchers(Context& context, Engine& engine) : context_(context), engine_(engine) {}

  // `attends`: the subject is cancelled when its last such watcher has gone. That is at once if the command is known to
  // have ended, and after a while if only the daemon that `relayed` it has.
  void Add(Subject subject, bool attends, bool relayed, const ChannelPtr& replies);
  // It is cancelled unless a command attends it in time.
  void Expect(Subject subject);
  // The same for all that the store has, when the controller starts.
  void ExpectAll();
  // The changes must be stored.
  void Changed(std::vector<Subject> subjects);

 private:
  struct Watcher {
    ChannelPtr replies;
    bool attends = false;
    std::atomic<int> told{-1};  // The state that it last heard of.
  };
  struct Audience {
    std::set<std::shared_ptr<Watcher>> watchers;
    std::optional<Timer> grace;
  };

  bool IsAttended(Subject subject) const;
  void Abandon(Subject subject);
  void Tell(Subject subject, const std::shared_ptr<Watcher>& watcher);

  Context& context_;
  Engine& engine_;
  std::map<Subject, Audience> audiences_;  // It belongs to the I/O thread.
};

}  // namespace sluice
