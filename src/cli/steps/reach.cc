#include "cli/steps/reach.h"

#include "cli/client.h"

namespace sluice {

Result<std::unique_ptr<StepLink>> ReachStep(const pb::StepId& id, pb::StepCredential::Purpose purpose,
                                            pb::TaskLaunch launch) {
  pb::Request request;
  *request.mutable_reach_step()->mutable_id() = id;
  request.mutable_reach_step()->set_purpose(purpose);
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return ToError(reply.error());
  return StepLink::Open(reply->grant().credential(), std::move(launch));
}

}  // namespace sluice
