#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/job_filter.h"
#include "model/efficiency.h"

namespace sluice {
namespace {

constexpr std::string_view kSeffUsage = R"(Usage: seff JOB...
Says how much of its CPUs, memory, time and GPUs a job used, and what it might have asked for.)";

constexpr int kNotFound = 2;

Result<int> Seff(Words words) {
  std::string cluster;
  const std::vector<std::string> labels =
      TRY(ReadCommandLine({kSeffUsage, {ClustersOption(cluster), Ignored({"debug", 'd'})}}, words));
  if (labels.empty()) return Error{"no job is named", "write seff JOB"};
  int status = 0;
  for (std::string_view gap; const std::string& label : labels) {
    pb::ListJobs list;
    TRY(Worded("Invalid job id: ", AddIds(*list.mutable_filter(), label)));
    list.mutable_window();
    list.set_parts(pb::SHARES | pb::REQUESTED_RESOURCES);
    OrRefusal<JobListing> listing = AskForJobs(list);
    if (!listing) return ToError(listing.error());
    // An array's id is also that of one of its tasks, which is the one that is meant.
    const auto is_another = [&](const JobView& view) {
      return IsArray(view.job()) && std::to_string(view.job().id()) != label;
    };
    if (!std::ranges::all_of(listing->jobs, is_another)) std::erase_if(listing->jobs, is_another);
    std::ranges::sort(listing->jobs, {}, &JobView::Rank);
    if (listing->jobs.empty()) {
      PrintToErrors("Job not found.\n");
      status = kNotFound;
    }
    for (const JobView& view : listing->jobs)
      Print(std::string(std::exchange(gap, "\n")) + DescribeEfficiency(view.job(), *view.cluster));
  }
  return status;
}

}  // namespace

int RunSeff(Words words) {
  const Result<int> status = Seff(words);
  return status ? *status : Fail(status.error());
}

}  // namespace sluice
