#include "noded/attempts.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "net/unix.h"
#include "os/attempt_record.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"

namespace sluice {
namespace {

std::vector<std::uint32_t> CoresOf(const pb::AttemptSpec& spec) {
  std::vector<std::uint32_t> cores;
  for (const pb::Cpu& cpu : spec.cpus()) cores.push_back(cpu.core());
  return cores;
}

}  // namespace

Attempts::Attempt& Attempts::Add(const pb::AttemptId& id) { return attempts_[AttemptName(id)] = {.id = id}; }

void Attempts::Recover() {
  for (const std::string& name : ListFolder(spool_.attempts())) {
    const std::optional<pb::AttemptId> id = ParseAttemptName(name);
    if (!id) continue;
    const Spool::Attempt files = spool_.attempt(name);
    const Result<AttemptRecord> record = AttemptRecord::Open(files.record());
    if (Fd supervisor = ConnectTo(files.socket())) {
      Watch(Add(*id), std::move(supervisor));
      if (pb::AttemptSpec spec; record && spec.ParseFromString(record->At(AttemptRecord::kSpec).value_or(""))) {
        attempts_[name].cores = CoresOf(spec);
        gpus_.Begin(name, spec);
      }
    } else if (!record || record->At(AttemptRecord::kStarted)) {
      Settle(Add(*id));
    } else {
      Forget(*id);  // It never began, so the controller may order it again.
    }
  }
}

void Attempts::Describe(pb::Hello& hello) const {
  for (const auto& [name, attempt] : attempts_) {
    attempt.end ? void(*hello.add_ended() = *attempt.end) : void(*hello.add_running() = attempt.id);
    for (const auto& [step, end] : attempt.steps_ended) *hello.add_steps_ended() = end;
  }
}

bool Attempts::Runs(const std::string& name) const {
  const auto found = attempts_.find(name);
  return found != attempts_.end() && !found->second.end;
}

std::size_t Attempts::CoresInUse() const {
  std::set<std::uint32_t> cores;
  for (const auto& [name, attempt] : attempts_) {
    if (!attempt.end) cores.insert(attempt.cores.begin(), attempt.cores.end());
  }
  return cores.size();
}

void Attempts::Measure(pb::NodeMessage& message) {
  for (auto& [name, attempt] : attempts_) {
    const Result<AttemptRecord> record = attempt.end ? Error{} : AttemptRecord::Open(spool_.attempt(name).record());
    if (!record) continue;
    const auto [gpus, cards] = gpus_.SoFar(name);
    if (auto activity = attempt.gauge.Read(record->At(AttemptRecord::kStarted).value_or(""), gpus, cards)) {
      *activity->mutable_id() = attempt.id;
      *message.add_activity() = *std::move(activity);
    }
  }
}

void Attempts::Launch(const pb::AttemptId& id, const pb::AttemptSpec& spec) {
  if (attempts_.contains(AttemptName(id))) return;
  Result<Fd> supervisor = Start(AttemptName(id), spec);
  gpus_.Begin(AttemptName(id), spec);
  supervisor ? Watch(Add(id), *std::move(supervisor))
             : Fail(Add(id), pb::AttemptEnd::NODE_FAULT, supervisor.error().message);
  attempts_[AttemptName(id)].cores = CoresOf(spec);
}

Result<Fd> Attempts::Start(const std::string& name, const pb::AttemptSpec& spec) const {
  const Spool::Attempt files = spool_.attempt(name);
  TRY(MakeFolders(files.folder, 0711));  // The job's user has to reach the script.
  AttemptRecord record = TRY(AttemptRecord::Open(files.record()));
  TRY(record.Write(AttemptRecord::kSpec, spec.SerializeAsString()));
  return launcher_.Supervise(name, std::to_string(spec.launch().job().uid()));
}

void Attempts::Pass(const pb::Order& order) {
  if (order.has_forget() && !order.has_step()) return Forget(order.id());
  const auto found = attempts_.find(AttemptName(order.id()));
  if (found != attempts_.end()) {
    if (order.has_forget()) found->second.steps_ended.erase(order.step());
    if (found->second.supervisor) found->second.supervisor->Write(order.SerializeAsString());
  } else if (order.has_terminate() && !order.has_step()) {
    Fail(Add(order.id()), pb::AttemptEnd::LOST, "it was told to end before it had reached its node");
  }
}

LinkRouter::Local Attempts::Call(const pb::AttemptId& id, const pb::SupervisorCall& call) {
  const auto found = attempts_.find(AttemptName(id));
  if (found == attempts_.end()) return {};
  Fd supervisor = found->second.end ? Fd() : ConnectTo(spool_.attempt(found->first).socket());
  if (!supervisor) return {.end = found->second.end ? &*found->second.end : nullptr};
  const ChannelPtr channel = UnixChannel(loop_, std::move(supervisor));
  channel->Write(call.SerializeAsString());
  return {.supervisor = channel};
}

void Attempts::Forget(const pb::AttemptId& id) {
  const auto found = attempts_.find(AttemptName(id));
  if (found != attempts_.end() && !found->second.end) return;
  attempts_.erase(AttemptName(id));
  std::error_code error;
  std::filesystem::remove_all(spool_.attempt(AttemptName(id)).folder, error);
  if (error) spdlog::warn("cannot clear job {} from the spool: {}", id.job(), error.message());
}

void Attempts::Watch(Attempt& attempt, Fd supervisor) {
  pb::SupervisorCall call;
  call.set_follow(true);
  attempt.supervisor = UnixChannel(loop_, std::move(supervisor));
  attempt.supervisor->Write(call.SerializeAsString());
  Listen(attempt);
}

// A supervisor tells of its steps' ends. Its own end is told by its socket closing.
void Attempts::Listen(Attempt& attempt) {
  attempt.supervisor->Read([this, &attempt](const std::optional<std::string>& bytes) {
    pb::NodeMessage report;
    if (!bytes || !report.add_steps_ended()->ParseFromString(*bytes)) return Settle(attempt);
    attempt.steps_ended[report.steps_ended(0).step()] = report.steps_ended(0);
    reports_.Add(report, false);
    Listen(attempt);
  });
}

void Attempts::Settle(Attempt& attempt) {
  attempt.supervisor.reset();
  const std::string name = AttemptName(attempt.id);
  const Result<AttemptRecord> record = AttemptRecord::Open(spool_.attempt(name).record());
  if (!record) return Fail(attempt, pb::AttemptEnd::NODE_FAULT, record.error().message);
  pb::AttemptResult result;
  if (const auto bytes = record->At(AttemptRecord::kResult);
      bytes && result.ParseFromString(*bytes) && result.has_end()) {
    remains_.Add(result.remains());
    return End(attempt, result.end());
  }
  if (record->At(AttemptRecord::kStarted) && !std::exchange(attempt.swept, true)) {
    if (Result<Fd> sweeper = launcher_.Supervise(name, "")) return Watch(attempt, *std::move(sweeper));
  }
  Fail(attempt, pb::AttemptEnd::LOST, "the job's supervisor was killed");
}

// A job that has only just begun is the likeliest to end soon. Jobs that run one after another never wait.
bool Attempts::IsChurning() const {
  constexpr int kEnoughToShareAMessage = 3;
  const auto lately = std::chrono::steady_clock::now() - std::chrono::seconds{1};
  return std::ranges::count_if(attempts_, [&](const auto& entry) { return entry.second.added > lately; }) >=
         kEnoughToShareAMessage;
}

void Attempts::End(Attempt& attempt, pb::AttemptEnd end) {
  *end.mutable_id() = attempt.id;
  if (const std::optional<pb::GpuUsage> usage = gpus_.End(AttemptName(attempt.id)))
    *end.mutable_usage()->mutable_gpus() = *usage;
  attempt.steps_ended.clear();  // Its end has them.
  pb::NodeMessage report;
  attempt.end = *report.add_ended() = std::move(end);
  // The news that a fault has passed must not overtake the fault.
  reports_.Add(report, IsChurning() && attempt.end->node_fault().empty());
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
