// Rolls ended jobs up and purges what has been kept long enough. It reads in the background, and passes one piece at a
// time through the core.
#pragma once

#include <atomic>

#include "ctld/context.h"
#include "ctld/engine.h"

namespace sluice {

class Housekeeper {
 public:
  Housekeeper(Context& context, Engine& engine) : context_(context), engine_(engine) {}

  // From any thread. It goes round once, unless it is about to anyway.
  void Wake(Seconds delay);

 private:
  void Step(HistoryBookmark after);
  void Rest();

  Context& context_;
  Engine& engine_;
  std::atomic<bool> awake_ = false;
  Timer round_{context_.io};
  Timer purge_{context_.io};
};

}  // namespace sluice
