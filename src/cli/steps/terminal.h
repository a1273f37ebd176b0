// The caller's terminal, while a task's own stands in for it.
#pragma once

#include <termios.h>

#include "os/fd.h"
#include "proto/link.pb.h"

namespace sluice {

pb::WindowSize TerminalSize();
// Gives the task's terminal the size and modes of the caller's.
void CopyTerminal(pb::TaskLaunch& launch);
// Whether a read of standard input would stop this process, as a job in the background.
bool InputIsOthers();

// Passes every key on as it is typed. The modes are restored at the end, and by a child if this process is killed.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { Restore(); }

  // Again, after a shell has had the terminal.
  void Enter() const;

 private:
  void Restore() const;

  termios original_{};
  termios raw_{};
  Fd lifeline_;
};

}  // namespace sluice
