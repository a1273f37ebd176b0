#include "noded/attempts.h"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "net/unix.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"

namespace sluice {

Attempts::Attempt& Attempts::Add(const pb::AttemptId& id) { return attempts_[AttemptName(id)] = {.id = id}; }

void Attempts::Recover() {
  for (const std::string& name : ListFolder(spool_.attempts())) {
    const std::optional<pb::AttemptId> id = ParseAttemptName(name);
    if (!id) continue;
    const Spool::Attempt files = spool_.attempt(name);
    if (Fd supervisor = ConnectTo(files.socket())) {
      Watch(Add(*id), std::move(supervisor));
    } else if (Exists(files.started()) || Exists(files.result())) {
      Settle(Add(*id));
    } else {
      Forget(*id);  // It never began, so the controller may order it again.
    }
  }
}

void Attempts::Describe(pb::Hello& hello) const {
  for (const auto& [name, attempt] : attempts_) {
    attempt.end ? void(*hello.add_ended() = *attempt.end) : void(*hello.add_running() = attempt.id);
  }
}

void Attempts::Launch(const pb::AttemptId& id, const pb::StepSpec& spec) {
  if (attempts_.contains(AttemptName(id))) return;
  Result<Fd> supervisor = Start(AttemptName(id), spec);
  supervisor ? Watch(Add(id), *std::move(supervisor))
             : Fail(Add(id), pb::AttemptEnd::NODE_FAULT, supervisor.error().message);
}

Result<Fd> Attempts::Start(const std::string& name, const pb::StepSpec& spec) const {
  const Spool::Attempt files = spool_.attempt(name);
  TRY(MakeFolders(files.folder, 0711));  // The job's user has to reach the script.
  TRY(ReplaceFile(files.spec(), spec.SerializeAsString(), 0600));
  return launcher_.Supervise(name);
}

void Attempts::Pass(const pb::Order& order) {
  const auto found = attempts_.find(AttemptName(order.id()));
  if (found != attempts_.end()) {
    if (found->second.supervisor) found->second.supervisor->Write(order.SerializeAsString());
  } else if (order.has_terminate()) {
    Fail(Add(order.id()), pb::AttemptEnd::LOST, "it was told to end before it had reached its node");
  }
}

void Attempts::Forget(const pb::AttemptId& id) {
  const auto found = attempts_.find(AttemptName(id));
  if (found != attempts_.end() && !found->second.end) return;
  attempts_.erase(AttemptName(id));
  std::error_code error;
  std::filesystem::remove_all(spool_.attempt(AttemptName(id)).folder, error);
  if (error) spdlog::warn("cannot clear job {} from the spool: {}", id.job(), error.message());
}

// A supervisor says nothing: its socket closes when it has ended.
void Attempts::Watch(Attempt& attempt, Fd supervisor) {
  attempt.supervisor = UnixChannel(loop_, std::move(supervisor));
  attempt.supervisor->Read([this, &attempt](const std::optional<std::string>& /*nothing*/) { Settle(attempt); });
}

void Attempts::Settle(Attempt& attempt) {
  attempt.supervisor.reset();
  const std::string name = AttemptName(attempt.id);
  const Spool::Attempt files = spool_.attempt(name);
  pb::StepResult result;
  if (const auto bytes = ReadFile(files.result()); bytes && result.ParseFromString(*bytes) && result.has_end()) {
    return End(attempt, result.end());
  }
  if (Exists(files.started()) && !std::exchange(attempt.swept, true)) {
    if (Result<Fd> sweeper = launcher_.Supervise(name)) return Watch(attempt, *std::move(sweeper));
  }
  Fail(attempt, pb::AttemptEnd::LOST, "the job's supervisor was killed");
}

void Attempts::End(Attempt& attempt, pb::AttemptEnd end) {
  *end.mutable_id() = attempt.id;
  attempt.end = std::move(end);
  on_end_(*attempt.end);
}

void Attempts::Fail(Attempt& attempt, pb::AttemptEnd::Cause cause, const std::string& why) {
  spdlog::warn("job {}: {}", attempt.id.job(), why);
  pb::AttemptEnd end;
  end.set_cause(cause);
  end.set_explanation(why);
  end.set_end_time(ToUnix(Now()));
  if (cause == pb::AttemptEnd::NODE_FAULT) end.set_node_fault("cannot start jobs: " + why);
  End(attempt, std::move(end));
}

}  // namespace sluice
