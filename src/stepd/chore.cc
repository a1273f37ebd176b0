#include "stepd/chore.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <array>
#include <climits>

#include "os/signal_pipe.h"

namespace sluice {

Result<Chore> Chore::Start(const std::function<Status()>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return SystemError("cannot make a pipe");
  Fd reader(ends[0]);
  const Fd writer(ends[1]);
  const pid_t supervisor = getpid();
  const pid_t pid = fork();
  if (pid < 0) return SystemError("cannot fork");
  if (pid > 0) return Chore(pid, std::move(reader));

  CloseAllBut(writer.get());
  RestoreSignals();
  prctl(PR_SET_NAME, "sluice-chore");
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != supervisor) _exit(1);
  const Status done = work();
  if (!done) std::ignore = WriteAll(writer.get(), done.error().message.substr(0, PIPE_BUF));
  _exit(done ? 0 : 1);
}

Status Chore::Outcome(int status) const {
  if (status == 0) return Ok{};
  std::string complaint(PIPE_BUF, '\0');
  const ssize_t size = read(complaints_.get(), complaint.data(), complaint.size());
  return Error{size > 0 ? complaint.substr(0, static_cast<std::size_t>(size)) : "it was cut short"};
}

}  // namespace sluice
