// The options by which commands pick jobs and steps.
#pragma once

#include <map>
#include <string>

#include "cli/client.h"
#include "cli/listing/job_fields.h"
#include "model/job_picks.h"
#include "os/command_line.h"

namespace sluice {

// Each takes a comma list, and adds to the filter. The error is the item at fault, for the command to word.
Status AddIds(pb::JobFilter& filter, const std::string& list);
Status AddUsers(pb::JobFilter& filter, const std::string& list);
Status AddStates(pb::JobFilter& filter, const std::string& list);

Status SetNodes(pb::JobFilter& filter, const std::string& host_list);
Status SetNames(google::protobuf::RepeatedPtrField<std::string>& names, const std::string& list);

class StepPicks {
 public:
  // A comma list of JOB and JOB.STEP. The jobs go into the filter.
  Status Add(pb::JobFilter& filter, const std::string& list);

  // Whether it was picked otherwise than through some of its steps.
  bool HasWhole(const pb::Job& job) const { return Has(job, std::nullopt); }
  std::vector<const pb::Step*> StepsOf(const JobView& job) const;

 private:
  bool Has(const pb::Job& job, std::optional<std::uint32_t> step) const;

  bool names_steps_ = false;
  std::multimap<std::pair<JobId, std::optional<std::uint32_t>>, JobPick> picks_;  // By id and step.
};

// The id of the one record that 42, 42_7 or 42+1 names. Only the last two need the controller.
OrRefusal<std::uint32_t> FindJobId(std::string_view label);
// The same for JOB.STEP.
OrRefusal<pb::StepId> FindStepId(std::string_view label);

struct JobListing {
  Replies replies;
  std::vector<JobView> jobs;
};
OrRefusal<JobListing> AskForJobs(const pb::ListJobs& list);
// Only one page is held at a time.
OrRefusal<> ForEachListedJob(const pb::ListJobs& list, const std::function<void(const JobView& job)>& visit);
// For a window of any length: only one family is held at a time. Jobs that are named by id come as one group.
OrRefusal<> ForEachGroupOfJobs(const pb::ListJobs& list, const std::function<void(std::vector<JobView>& group)>& visit);

// For an option that looks at the past.
Option::Handler PastTimeInto(std::optional<Time>& time);

// Puts `words` ahead of an error.
Status Worded(std::string_view words, Status status);

}  // namespace sluice
