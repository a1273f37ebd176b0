// Takes requests to be screened, a few at once and one for each user, so that one whose jobs make the script hang
// holds up no one else.
#pragma once

#include <mutex>

#include "ctld/engine.h"
#include "ctld/rations.h"
#include "ctld/screening.h"

namespace sluice {

class ScreeningLine {
 public:
  using Work = std::function<void(Screening& screening)>;

  ScreeningLine(Context& context, Engine& engine) : context_(context), engine_(engine) {}

  // From any thread. `work` runs on one of the line's own.
  void Join(const Caller& caller, const ChannelPtr& replies, Work work);

 private:
  std::unique_ptr<LuaProcess> TakeProcess();

  Context& context_;
  Engine& engine_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<LuaProcess>> idle_;  // The last is used first, so that a script's globals mostly last.
  std::once_flag started_;
  Loop screeners_;
  Rations turns_{screeners_, {.threads = 1, .parts = 1}};
};

}  // namespace sluice
