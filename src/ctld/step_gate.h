// Grants steps, and keeps those that do not fit yet in line until others of their job have ended.
#pragma once

#include <list>
#include <map>
#include <memory>

#include "ctld/watchers.h"
#include "net/certificates.h"

namespace sluice {

class StepGate {
 public:
  StepGate(Context& context, Engine& engine, Watchers& watchers)
      : context_(context), engine_(engine), watchers_(watchers) {}

  // From any thread.
  void Create(const Caller& caller, pb::StepRequest request, const ChannelPtr& replies);
  void Reach(const Caller& caller, const pb::ReachStep& request, const ChannelPtr& replies);

  // For the core's thread.
  void Changed(JobId job);

 private:
  struct Applicant {
    Caller caller;
    pb::StepRequest request;
    ChannelPtr replies;
    bool told_to_wait = false;
  };

  Engine::Effect Try(Cluster& cluster, Time now, const std::shared_ptr<Applicant>& applicant);
  Engine::Effect Grant(const Cluster& cluster, OrRefusal<pb::StepCredential> credential, const ChannelPtr& replies);

  Context& context_;
  Engine& engine_;
  Watchers& watchers_;
  std::map<JobId, std::list<std::shared_ptr<Applicant>>> lines_;  // It belongs to the core's thread.
};

}  // namespace sluice
