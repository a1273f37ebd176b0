#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>

#include "os/fd.h"

namespace sluice {

// Blocks signals, and hands them out through a descriptor that can be polled.
class SignalPipe {
 public:
  SignalPipe(std::initializer_list<int> numbers) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : numbers) sigaddset(&signals, number);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    pipe_ = Fd(signalfd(-1, &signals, SFD_CLOEXEC));
  }

  int fd() const { return pipe_.get(); }

  int Take() const {
    signalfd_siginfo signal{};
    return read(fd(), &signal, sizeof signal) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
  }

 private:
  Fd pipe_;
};

// For a child that is about to run someone else's program.
inline void RestoreSignals() {
  sigset_t none;
  sigemptyset(&none);
  std::signal(SIGPIPE, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace sluice
