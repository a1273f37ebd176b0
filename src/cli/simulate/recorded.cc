#include "cli/simulate/recorded.h"

#include "cli/job_filter.h"
#include "model/job.h"

namespace sluice {
namespace {

Workload::Job ToReplay(const JobView& view, Time eligible) {
  const pb::Job& job = view.job();
  // Its owner's groups are not on record, and it was let in once.
  Workload::Job copy{eligible,
                     std::max(view.Elapsed(), Seconds{1}),
                     {.uid = job.uid(), .user = job.user(), .superuser = true},
                     job.request()};
  if (job.request().has_time_limit_minutes()) copy.request.set_time_limit_minutes(LimitOf(job).minutes());
  copy.request.clear_name();
  copy.request.clear_begin_time();
  copy.request.clear_deadline();
  copy.request.clear_reservation();
  copy.request.clear_warning();
  copy.request.clear_interactive();
  if (job.request().interactive()) copy.request.set_requeue(false);
  return copy;
}

}  // namespace

Result<Recorded> AskForHistory(Interval when) {
  pb::ListJobs list;
  list.mutable_window()->set_since(ToUnix(when.from));
  list.mutable_window()->set_until(ToUnix(when.until));
  list.set_parts(pb::REQUESTED_RESOURCES);
  std::vector<std::pair<Workload::Job, Fate>> jobs;
  const OrRefusal<> read = ForEachGroupOfJobs(list, [&](std::vector<JobView>& group) {
    for (const JobView& view : group) {
      const pb::Job& job = view.job();
      const Time eligible = std::min(view.EligibleTime().value_or(StartOf(job)), StartOf(job));
      if (!HasEnded(job.state()) || !job.has_allocation() || eligible < when.from) continue;
      jobs.emplace_back(ToReplay(view, eligible),
                        Fate{Fate::Kind::kRan, UnbrokenStartOf(job) - eligible, view.Elapsed(), job.size().cpus()});
    }
  });
  pb::Request request;
  request.mutable_list_accounts();
  const OrRefusal<pb::Reply> accounts = read ? Ask(request) : read.error();
  const OrRefusal<pb::ClusterListing> cluster = accounts ? AskForCluster() : accounts.error();
  if (!cluster) return ToError(cluster.error());
  if (jobs.empty()) return Error{"no job ran to its end in that time", "try an earlier --since"};

  Recorded recorded;
  recorded.workload.directory = accounts->accounts().directory();
  for (const pb::NodeInfo& node : cluster->nodes()) recorded.cpus += node.cpus();
  std::ranges::stable_sort(jobs, {}, [](const auto& entry) { return entry.first.submit; });
  for (auto& [job, fate] : jobs) {
    recorded.workload.jobs.push_back(std::move(job));
    recorded.as_it_ran.fates.push_back(fate);
  }
  return recorded;
}

}  // namespace sluice
