// How an attempt is judged to have ended, and whether another follows it.
#pragma once

#include "config/config.h"
#include "proto/node.pb.h"

namespace sluice {

pb::Outcome MakeOutcome(pb::JobState state, pb::Reason reason, std::string explanation = {});
pb::Outcome NodeFailure(const std::string& node, std::string explanation);
pb::Outcome OutcomeOf(const pb::AttemptEnd& end);
// What the job's end is to be, given that of its script and what the job had been told by then.
pb::Outcome OutcomeAfterScript(const pb::Job& job, const pb::AttemptEnd& end);
// Marks a running job to be requeued, and held, as far as it and the site allow that.
pb::Outcome SettleFailedProlog(const Config& config, pb::Job& job, bool is_whole, const pb::AttemptEnd& end);
pb::Outcome OutcomeOfEviction(const pb::Job& job);
// Counts a suspension, if it has one, as over.
void EndSuspension(pb::Job& job, Time now);
// For a component that ends because another has.
pb::Outcome OutcomeAfterSibling(const pb::Job& sibling);

// Marks the job to be requeued if it was preempted so, if its node has failed, or if the site says so for its exit
// code.
void ApplyRequeuePolicy(const Config& config, pb::Job& job, pb::Outcome& outcome);
// Turns the record of an attempt that has ended into that of the next.
void BeginNextAttempt(const Config& config, pb::Job& job, Time now);

}  // namespace sluice
