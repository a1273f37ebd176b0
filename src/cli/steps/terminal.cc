#include "cli/steps/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <csignal>

namespace sluice {

pb::WindowSize TerminalSize() {
  winsize window{};
  ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
  pb::WindowSize size;
  size.set_rows(window.ws_row);
  size.set_columns(window.ws_col);
  return size;
}

void CopyTerminal(pb::TaskLaunch& launch) {
  *launch.mutable_terminal() = TerminalSize();
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) launch.set_terminal_modes(&modes, sizeof modes);
}

bool InputIsOthers() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

RawTerminal::RawTerminal() {
  tcgetattr(STDIN_FILENO, &original_);
  raw_ = original_;
  cfmakeraw(&raw_);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) == 0) {
    const Fd watched(ends[0]);
    lifeline_ = Fd(ends[1]);
    if (fork() == 0) {
      setpgid(0, 0);  // Out of the way of a signal to the whole job.
      CloseAllBut(watched.get());
      close(STDOUT_FILENO);
      close(STDERR_FILENO);
      std::ignore = ReadAll(watched.get(), 0);
      Restore();
      _exit(0);
    }
  }
  Enter();
}

void RawTerminal::Enter() const { tcsetattr(STDIN_FILENO, TCSADRAIN, &raw_); }

// Modes that a shell has set in the meantime are left alone.
void RawTerminal::Restore() const {
  std::signal(SIGTTOU, SIG_IGN);
  termios now{};
  if (tcgetattr(STDIN_FILENO, &now) != 0 || now.c_lflag != raw_.c_lflag || now.c_oflag != raw_.c_oflag) return;
  tcsetattr(STDIN_FILENO, TCSANOW, &original_);
}

}  // namespace sluice
