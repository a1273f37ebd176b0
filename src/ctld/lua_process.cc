#include "ctld/lua_process.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "ctld/site_program.h"
#include "model/text.h"
#include "os/poller.h"
#include "os/sockets.h"

namespace sluice {

Result<pb::FilterReport::Verdict> LuaProcess::Call(const Config& config, const std::string& script,
                                                   const pb::FilterCall& call, const Oracle& oracle,
                                                   std::vector<std::string>& messages) {
  if (pid_ != 0 && (user_ != config.slurm_user || EndsWithin(pid_, {}))) Kill();
  if (pid_ == 0) TRY(Start(config, script));
  Result<pb::FilterReport::Verdict> verdict = Converse(call, oracle, messages);
  if (!verdict) Kill();
  if (verdict && !verdict->failure().empty()) return Error{verdict->failure()};
  return verdict;
}

Status LuaProcess::Start(const Config& config, const std::string& script) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return SystemError("cannot make a socket");
  socket_ = Fd(ends[0]);
  const Fd theirs(ends[1]);
  user_ = config.slurm_user;
  pid_ = TRY(
      SpawnForSite(config, {SiblingProgram("sluice-lua"), script}, {.output = STDERR_FILENO, .input = theirs.get()}));
  return Ok{};
}

Result<pb::FilterReport::Verdict> LuaProcess::Converse(const pb::FilterCall& call, const Oracle& oracle,
                                                       std::vector<std::string>& messages) const {
  constexpr std::size_t kMostLines = 100;  // For the user, and likewise for the log.
  const Clock::time_point deadline = Clock::now() + Seconds{call.timeout_seconds()};
  const auto has_time = [&] {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() > 0) SetPatience(socket_.get(), left);
    return left.count() > 0;
  };
  std::size_t logged = 0;
  for (bool sent = has_time() && SendFrame(socket_.get(), call.SerializeAsString()); sent && has_time();) {
    const Result<std::string> frame = ReceiveFrame(socket_.get(), 2 * kMaxMessageBytes);
    pb::FilterReport report;
    if (!frame || !report.ParseFromString(*frame)) break;
    if (report.has_verdict()) return std::move(*report.mutable_verdict());
    if (report.has_question())
      sent = static_cast<bool>(SendFrame(socket_.get(), oracle(report.question()).SerializeAsString()));
    if (report.has_log() && report.log().level() <= 0 && logged++ < kMostLines) {
      spdlog::log(report.log().level() < 0 ? spdlog::level::err : spdlog::level::info, "job_submit.lua: {}",
                  Printable(report.log().text().substr(0, 4 * kKiB)));
    }
    if (!report.has_for_user()) continue;
    std::string_view text = report.for_user();
    if (text.ends_with('\n')) text.remove_suffix(1);
    for (const std::string_view line : Split(text, '\n')) {
      if (messages.size() < kMostLines) messages.push_back(Printable(line.substr(0, 4 * kKiB)));
    }
  }
  // The socket's own timer may run out a little early.
  if (Clock::now() + std::chrono::milliseconds{50} < deadline) return Error{"its process died"};
  return Error{fmt::format("it did not return within {} s", call.timeout_seconds())};
}

void LuaProcess::Kill() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  if (EndsWithin(pid_, Seconds{5})) TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  pid_ = 0;
}

}  // namespace sluice
