// Runs the core on a thread of its own, and holds back every effect until what it depends on is durable.
#pragma once

#include <memory>
#include <vector>

#include "core/cluster.h"
#include "ctld/context.h"
#include "ctld/statistics.h"
#include "net/certificates.h"
#include "net/loop.h"
#include "store/committer.h"

namespace sluice {

class Engine {
 public:
  // Runs on the commit thread, so it must be quick. It may be empty.
  using Effect = Committer::Then;
  // Runs on the core's thread.
  using Event = std::function<Effect(Cluster& cluster, Time now)>;

  struct Hooks {
    // These run on the core's thread.
    std::function<Effect(Journal& journal, std::uint64_t epoch)> deliver;  // Takes the orders, and notes what changed.
    std::function<void()> reloaded;                                        // The new core knows of no connections.
    std::function<Effect(std::shared_ptr<const Config>, std::uint64_t epoch)> configured;  // At first, and on a change.
  };

  // Loads the store and begins a new epoch. Throws StoreError.
  Engine(Context& context, Hooks hooks);

  const pb::Authority& authority() const { return authority_; }
  const Signer& signer() const { return *signer_; }
  std::uint64_t epoch() const { return epoch_; }
  // From any thread.
  bool IsRevoked(const NodeIdentity& node) const { return revocations_.load()->Void(node.name, node.generation); }

  StoreReader ReaderForEffects() { return writer_.reader(); }

  // From any thread. Events run in the order in which they are posted.
  void Post(Event event);
  // The same for a command, within its user's ration: the order holds only among that user's.
  void PostFor(const Channel& replies, Event event);
  // Within an event: what the journal holds so far goes out before anything that follows.
  void Flush();
  // Within an event: lets the scheduler see the latest events, unless it is resting.
  void CatchUp();

 private:
  void Open(const Context& context);
  void Handle(const Event& event);
  void Settle();
  void SettleSoon();
  // Until the effect is run.
  Effect CountStartsAhead(const Journal& journal);
  void Reload(const Error& cause);

  Statistics& statistics_;
  const Hooks hooks_;
  StoreWriter writer_;
  pb::Authority authority_;
  std::optional<Signer> signer_;
  std::uint64_t epoch_ = 0;
  std::atomic<std::shared_ptr<const Revocations>> revocations_;
  std::unique_ptr<Cluster> cluster_;
  std::shared_ptr<const Config> announced_;
  std::vector<Effect> effects_;
  bool settling_ = false;
  std::chrono::nanoseconds worked_{};  // In the slices of this pass.
  std::chrono::system_clock::time_point rests_until_;
  std::atomic<std::int64_t> starts_ahead_ = 0;
  Committer committer_;
  Loop loop_;
  Timer timer_{loop_};
  Rations rations_{loop_, {.threads = 1, .parts = 4}};
};

}  // namespace sluice
