// What scontrol can be told to do. Each takes the words after its keyword, and returns an exit status.
#pragma once

#include <string_view>

#include "cli/commands.h"

namespace sluice {

struct ScontrolOptions {
  bool all = false;
  bool details = false;
  bool json = false;
  bool one_line = false;
  bool quiet = false;
};

int Show(const ScontrolOptions& options, Words words);

int Hold(const ScontrolOptions& options, Words words);
int UserHold(const ScontrolOptions& options, Words words);
int Release(const ScontrolOptions& options, Words words);
int Requeue(const ScontrolOptions& options, Words words);
int RequeueAndHold(const ScontrolOptions& options, Words words);
int Suspend(const ScontrolOptions& options, Words words);
int Resume(const ScontrolOptions& options, Words words);
int Create(const ScontrolOptions& options, Words words);
int Delete(const ScontrolOptions& options, Words words);
int Ping(const ScontrolOptions& options, Words words);
int Reconfigure(const ScontrolOptions& options, Words words);
int TakeOver(const ScontrolOptions& options, Words words);
int MakeToken(const ScontrolOptions& options, Words words);
int Update(const ScontrolOptions& options, Words words);
int Write(const ScontrolOptions& options, Words words);

}  // namespace sluice
