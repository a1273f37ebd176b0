// Answers commands, whether they are on this host or relayed from a node.
#pragma once

#include "ctld/cluster_lister.h"
#include "ctld/engine.h"
#include "ctld/event_feed.h"
#include "ctld/intake.h"
#include "ctld/screening_line.h"
#include "ctld/step_gate.h"
#include "net/certificates.h"

namespace sluice {

class Requests {
 public:
  Requests(Context& context, Engine& engine, Watchers& watchers, StepGate& gate, EventFeed& feed)
      : context_(context),
        engine_(engine),
        watchers_(watchers),
        gate_(gate),
        feed_(feed),
        screening_(context, engine),
        cluster_lister_(context, engine) {}

  // These two are for the intake.
  OrRefusal<> Carry(Arrival& arrival);
  bool IsLight(const Arrival& arrival) const;

 private:
  using Decision = std::function<OrRefusal<pb::Reply>(Cluster& cluster, Time now)>;

  // Sends what `decide` returns, once any change that it made is stored.
  void Decide(const ChannelPtr& replies, Decision decide);
  // Takes something from the core, and passes it to `use` on a worker once it is known to be durable.
  template <class Take, class Use>
  void Inspect(const ChannelPtr& replies, Take take, Use use);

  void Submit(const Caller& caller, const pb::Credentials& credentials, pb::Submit submit, const ChannelPtr& replies);
  // `messages` go with the answer.
  void Enter(const Caller& caller, const pb::Credentials& credentials, OrRefusal<NewJob> read, bool test_only,
             const std::vector<std::string>& messages, const ChannelPtr& replies);
  OrRefusal<> GetScript(const Caller& caller, JobId id, const ChannelPtr& replies);
  OrRefusal<> Watch(const Caller& caller, const pb::Watch& watch, bool relayed, const ChannelPtr& replies);
  // Calls `then` on a worker, if the caller may act on the job.
  OrRefusal<> AsOwner(const Caller& caller, JobId id, Refusal::Code otherwise, const ChannelPtr& replies,
                      const Task& then);
  // For a change that may add or remove nodes.
  void Revise(const ChannelPtr& replies, std::function<OrRefusal<>(Cluster& cluster, Time now)> change);
  // Calls `then` on a worker, if the caller is an admin.
  void AsAdmin(const Caller& caller, const ChannelPtr& replies, const Task& then);
  void Reconfigure(const Caller& caller, const ChannelPtr& replies);
  void ListStatistics(const Sight& sight, const ChannelPtr& replies);
  OrRefusal<> Import(const Caller& caller, pb::Import import, const ChannelPtr& replies);
  void CreateToken(const Caller& caller, pb::JoinToken token, const ChannelPtr& replies);

  Context& context_;
  Engine& engine_;
  Watchers& watchers_;
  StepGate& gate_;
  EventFeed& feed_;
  ScreeningLine screening_;
  ClusterLister cluster_lister_;
  std::atomic<bool> importing_ = false;
};

}  // namespace sluice
