#include "ctld/intake.h"

#include <fmt/core.h>

#include <thread>

#include "ctld/callers.h"
#include "model/limits.h"

namespace sluice {

void Intake::ServeLocal(pb::Credentials credentials, std::string request, const ChannelPtr& replies) {
  Serve(std::make_shared<Arrival>(Arrival{std::move(credentials), std::nullopt, replies}), std::move(request));
}

void Intake::ServeRelayed(const NodeIdentity& relay, const ChannelPtr& channel) {
  channel->ReadWithin(Seconds{30}, [this, relay, channel](const std::optional<std::string>& bytes) {
    pb::RelayedRequest relayed;
    if (!bytes || !relayed.ParseFromString(*bytes) || !relayed.has_credentials()) return channel->Abort();
    if (engine_.IsRevoked(relay))
      return Answer(channel, ReplyWith(Refuse(Refusal::ACCESS_DENIED, WhyRevoked(relay.name))));
    Serve(std::make_shared<Arrival>(Arrival{relayed.credentials(), relay, channel}),
          std::move(*relayed.mutable_request()));
  });
}

void Intake::Serve(const ArrivalPtr& arrival, std::string request) {
  const std::uint32_t uid = arrival->credentials.uid();
  arrival->replies->set_user(uid);
  const std::uint32_t rate = context_.config()->max_request_rate;
  if (!rate_limit_.Admits(uid, rate, RateLimit::Clock::now())) {
    const std::string hint = fmt::format("a user may make {} requests a second, which is MaxRequestRate", rate);
    return Answer(arrival->replies, ReplyWith(Refuse(Refusal::ASK_AGAIN, hint)));
  }
  turnstile_.Enter(uid, [this, arrival, request = std::move(request)](bool has_waited) mutable {
    if (!has_waited) return BeginTurn(arrival, std::move(request), true);
    context_.io.Post(
        [this, arrival, request = std::move(request)]() mutable { BeginTurn(arrival, std::move(request), false); });
  });
}

// Requests that no one awaits are dropped, or a user who has ended a flood would still wait behind all of it.
void Intake::BeginTurn(const ArrivalPtr& arrival, std::string request, bool is_prompt) {
  constexpr std::size_t kMostBytesWithoutAWorker = 32 * kKiB;
  if (arrival->replies->HasHungUp()) return EndTurn(*arrival, Refuse(Refusal::OTHER, "the command has hung up"));
  if (is_prompt && request.size() <= kMostBytesWithoutAWorker) return Read(arrival, request, false);
  context_.Work(arrival->replies, [this, arrival, request = std::move(request)] { Read(arrival, request, true); });
}

void Intake::Read(const ArrivalPtr& arrival, const std::string& request, bool on_worker) {
  if (!arrival->request.ParseFromString(request))
    return EndTurn(*arrival, Refuse(Refusal::OTHER, "the request is malformed"));
  on_worker || is_light_(*arrival) ? FindCaller(arrival)
                                   : context_.Work(arrival->replies, [this, arrival] { FindCaller(arrival); });
}

// A look-up that may hang gets a thread of its own, so that it holds up only that user.
void Intake::FindCaller(const ArrivalPtr& arrival) {
  constexpr int kMostLookUps = 512;
  if (CanIdentifyAtOnce(*context_.config(), context_.names, arrival->credentials, arrival->relay, arrival->request)) {
    const OrRefusal<> known = Recognise(*arrival);
    return known ? FindSight(arrival) : EndTurn(*arrival, known);
  }
  if (look_ups_ >= kMostLookUps)
    return EndTurn(*arrival, Refuse(Refusal::ASK_AGAIN, "look-ups of users hang on the controller's host"));
  ++look_ups_;
  std::thread([this, arrival] {
    const OrRefusal<> known = Recognise(*arrival);
    --look_ups_;
    known ? context_.Work(arrival->replies, [this, arrival] { FindSight(arrival); }) : EndTurn(*arrival, known);
  }).detach();
}

OrRefusal<> Intake::Recognise(Arrival& arrival) {
  arrival.caller =
      TRY(Identify(*context_.config(), context_.names, arrival.credentials, arrival.relay, arrival.request));
  if (only_uid_ && arrival.caller.uid != *only_uid_) {
    return Refuse(Refusal::ACCESS_DENIED,
                  "this cluster was started without root, and serves only the user who started it");
  }
  return Ok{};
}

void Intake::FindSight(const ArrivalPtr& arrival) {
  if (context_.config()->private_data.empty() || arrival->caller.superuser || arrival->request.has_submit())
    return Pass(arrival);
  engine_.PostFor(*arrival->replies, [this, arrival](Cluster& cluster, Time) -> Engine::Effect {
    arrival->caller.sight = cluster.SightOf(arrival->caller);
    context_.Work(arrival->replies, [this, arrival] { Pass(arrival); });
    return {};
  });
}

void Intake::Pass(const ArrivalPtr& arrival) {
  const Statistics::Began began = Statistics::Begin();
  const pb::Request::KindCase kind = arrival->request.kind_case();
  OrRefusal<> outcome;
  Context::Guard(arrival->replies, [&] { outcome = carry_(*arrival); });
  context_.statistics.AddRequest(kind, arrival->caller, began);
  EndTurn(*arrival, outcome);
}

// The turn lasts until the core and the store have had whatever the request first asked of them.
void Intake::EndTurn(const Arrival& arrival, const OrRefusal<>& outcome) {
  if (!outcome) Answer(arrival.replies, ReplyWith(outcome.error()));
  engine_.PostFor(*arrival.replies, [this, uid = arrival.credentials.uid()](Cluster&, Time) {
    return [this, uid](const Status&) { turnstile_.Leave(uid); };
  });
}

}  // namespace sluice
