// The options by which commands pick jobs and steps.
#pragma once

#include <map>
#include <set>
#include <string>

#include "cli/client.h"
#include "cli/listing/job_fields.h"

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
  bool HasWhole(const pb::Job& job) const { return whole_.contains(job.id()) || !steps_.contains(job.id()); }
  std::vector<const pb::Step*> StepsOf(const JobView& job) const;

 private:
  std::set<std::uint32_t> whole_;
  std::map<std::uint32_t, std::set<std::uint32_t>> steps_;
};

struct JobListing {
  Replies replies;
  std::vector<JobView> jobs;
};
OrRefusal<JobListing> AskForJobs(const pb::ListJobs& list);

// Puts `words` ahead of an error.
Status Worded(std::string_view words, Status status);

}  // namespace sluice
