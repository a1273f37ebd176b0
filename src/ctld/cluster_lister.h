// Answers sinfo and its kin. Those who ask while one listing is being made share the next.
#pragma once

#include <mutex>

#include "ctld/cluster_listing.h"
#include "ctld/context.h"
#include "ctld/engine.h"

namespace sluice {

class ClusterLister {
 public:
  ClusterLister(Context& context, Engine& engine) : context_(context), engine_(engine) {}

  // From any thread.
  void Ask(Caller caller, ChannelPtr replies);

 private:
  using Askers = std::vector<std::pair<Caller, ChannelPtr>>;

  Askers TakeAskers();
  void BeginRound();
  void Tell(const Askers& askers, ClusterSnapshot snapshot);

  Context& context_;
  Engine& engine_;
  Timer rest_{context_.io};
  std::mutex mutex_;
  Askers waiting_;
  bool is_at_work_ = false;
};

}  // namespace sluice
