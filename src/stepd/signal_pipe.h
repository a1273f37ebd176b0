#pragma once

#include <sys/signalfd.h>

#include <csignal>

#include "os/fd.h"

namespace sluice {

// Blocks SIGCHLD and SIGTERM, and hands them out through a descriptor that can be polled.
class SignalPipe {
 public:
  SignalPipe() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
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

}  // namespace sluice
