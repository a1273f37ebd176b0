// Runs job_submit.lua for the controller, which is at the other end of standard input.
#include <fcntl.h>

#include "lua/script.h"
#include "model/limits.h"
#include "os/command_line.h"
#include "os/sockets.h"

namespace sluice {
namespace {

int Serve(const std::string& path) {
  // Out of the way of the script, and of what it runs.
  const Fd controller(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
  dup2(Fd(open("/dev/null", O_RDONLY)).get(), STDIN_FILENO);
  const auto receive = [&](auto message) {
    const Result<std::string> frame = ReceiveFrame(controller.get(), kMaxReplyBytes);
    if (!frame || !message.ParseFromString(*frame)) _exit(0);
    return message;
  };
  const Reporter reporter = [&](const pb::FilterReport& report) {
    if (!SendFrame(controller.get(), report.SerializeAsString())) _exit(0);
    return report.has_question() ? receive(pb::FilterAnswer()) : pb::FilterAnswer();
  };
  for (SubmitScript script(path, reporter);;) {
    pb::FilterCall call = receive(pb::FilterCall());
    alarm(call.timeout_seconds() + 1);  // The controller may not live to kill it.
    pb::FilterReport report;
    *report.mutable_verdict() = script.Call(std::move(call));
    alarm(0);
    std::fflush(stdout);
    reporter(report);
  }
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  using namespace sluice;
  bool check = false;
  const auto files =
      ReadCommandLine({.usage = "Usage: sluice-lua [--check] FILE\nRuns job_submit.lua. The controller starts it.",
                       .options = {{{"check", 0, "", "Only compile the script."}, &check}},
                       .speaks_as_slurm = false},
                      std::vector<std::string>(argv + 1, argv + argc));
  if (!files || files->size() != 1) return Fail(files ? Error{"it takes one file"} : files.error());
  if (!check) return Serve(files->front());
  const Status sound = SubmitScript::CheckSyntax(files->front());
  return sound ? 0 : Complain(sound.error());
}
