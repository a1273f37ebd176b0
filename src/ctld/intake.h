// Lets requests in: it bounds each user's share, finds out who they are, and what they may see.
#pragma once

#include "ctld/context.h"
#include "ctld/engine.h"
#include "ctld/rate_limit.h"
#include "ctld/turnstile.h"

namespace sluice {

struct Arrival {
  pb::Credentials credentials;
  std::optional<NodeIdentity> relay;  // The node that passed it on.
  ChannelPtr replies;
  Caller caller = {};
  pb::Request request = {};
};

// For use on the `io` thread.
class Intake {
 public:
  // Runs on a worker, unless the request is light. It answers the request, now or later, unless it returns a refusal.
  using Carry = std::function<OrRefusal<>(Arrival& arrival)>;

  // Whether `carry` would neither block nor take long over it, and so needs no worker.
  using IsLight = std::function<bool(const Arrival& arrival)>;

  // `only_uid`: the one user whose jobs the nodes can run, if they lack root.
  Intake(Context& context, Engine& engine, std::optional<std::uint32_t> only_uid, Carry carry, IsLight is_light)
      : context_(context),
        engine_(engine),
        only_uid_(only_uid),
        carry_(std::move(carry)),
        is_light_(std::move(is_light)) {}

  void ServeLocal(pb::Credentials credentials, std::string request, const ChannelPtr& replies);
  void ServeRelayed(const NodeIdentity& relay, const ChannelPtr& channel);

 private:
  using ArrivalPtr = std::shared_ptr<Arrival>;

  // The steps of a request's turn, in order.
  void Serve(const ArrivalPtr& arrival, std::string request);
  void BeginTurn(const ArrivalPtr& arrival, std::string request, bool is_prompt);
  void Read(const ArrivalPtr& arrival, const std::string& request, bool on_worker);
  void FindCaller(const ArrivalPtr& arrival);
  OrRefusal<> Recognise(Arrival& arrival);
  void FindSight(const ArrivalPtr& arrival);
  void Pass(const ArrivalPtr& arrival);
  void EndTurn(const Arrival& arrival, const OrRefusal<>& outcome);

  Context& context_;
  Engine& engine_;
  const std::optional<std::uint32_t> only_uid_;
  const Carry carry_;
  const IsLight is_light_;
  RateLimit rate_limit_;
  Turnstile turnstile_;
  std::atomic<int> look_ups_ = 0;
};

}  // namespace sluice
