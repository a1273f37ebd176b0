// The attempts on this node, from their launch until the controller has stored their end.
//
// The spool is the truth, so a new daemon carries on where a killed one left off.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "net/channel.h"
#include "noded/activity.h"
#include "noded/end_reports.h"
#include "noded/gpu_watch.h"
#include "noded/launcher_link.h"
#include "noded/link_router.h"
#include "noded/remains_watch.h"
#include "proto/spool.pb.h"

namespace sluice {

class Attempts {
 public:
  Attempts(Loop& loop, Spool spool, const LauncherLink& launcher, RemainsWatch& remains, EndReports::Send send)
      : loop_(loop),
        spool_(std::move(spool)),
        launcher_(launcher),
        remains_(remains),
        reports_(loop, std::move(send)) {}

  void Recover();
  void Describe(pb::Hello& hello) const;
  bool Runs(const std::string& name) const;
  std::size_t CoresInUse() const;
  // What each has used since this was last called.
  void Measure(pb::NodeMessage& message);

  // Does nothing if the attempt is already known.
  void Launch(const pb::AttemptId& id, const pb::AttemptSpec& spec);
  // Any order but a Launch.
  void Pass(const pb::Order& order);
  LinkRouter::Local Call(const pb::AttemptId& id, const pb::SupervisorCall& call);

 private:
  struct Attempt {
    pb::AttemptId id;
    std::chrono::steady_clock::time_point added = std::chrono::steady_clock::now();
    ChannelPtr supervisor;
    std::vector<std::uint32_t> cores;
    ActivityGauge gauge;
    bool swept = false;  // A second supervisor has been sent to clear up after the first.
    std::map<std::uint32_t, pb::StepEnd> steps_ended;
    std::optional<pb::AttemptEnd> end;
  };

  Attempt& Add(const pb::AttemptId& id);
  Result<Fd> Start(const std::string& name, const pb::AttemptSpec& spec) const;
  void Watch(Attempt& attempt, Fd supervisor);
  void Listen(Attempt& attempt);
  void Forget(const pb::AttemptId& id);
  void Settle(Attempt& attempt);
  bool IsChurning() const;
  void End(Attempt& attempt, pb::AttemptEnd end);
  void Fail(Attempt& attempt, pb::AttemptEnd::Cause cause, const std::string& why);

  Loop& loop_;
  const Spool spool_;
  const LauncherLink& launcher_;
  RemainsWatch& remains_;
  EndReports reports_;
  GpuWatch gpus_;
  std::map<std::string, Attempt> attempts_;
};

}  // namespace sluice
