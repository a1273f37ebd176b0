#include <set>

#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/sacct/fields.h"
#include "cli/steps/reach.h"
#include "model/step.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kSstatUsage = R"(Usage: sstat [OPTION...] -j JOB[.STEP]
Shows what running steps have used so far. For a job, that is its first step, or else its script.)";
constexpr std::string_view kSstatFormat = "JobID,MaxRSS,MaxRSSNode,AveRSS,AveCPU,TotalCPU,NTasks,TRESUsageInTot";
constexpr Seconds kPatience{10};

Result<pb::Usage> Measure(const pb::Step& step) {
  pb::StepId id;
  id.set_job(step.job());
  id.set_step(step.id());
  const auto link = TRY(ReachStep(id, pb::StepCredential::MEASURE));
  std::set<std::uint32_t> awaited;
  for (int node = 0; node < step.shares_size(); ++node) awaited.insert(static_cast<std::uint32_t>(node));
  pb::Usage total;
  const auto deadline = Clock::now() + kPatience;
  while (!awaited.empty()) {
    if (Clock::now() >= deadline) return Error{link->NameOf(*awaited.begin()) + " does not answer"};
    Poller poller;
    poller.WakeAt(deadline);
    link->Prepare(poller, [&](std::uint32_t node, const pb::FromStep& message) {
      if (!message.has_usage() && !message.gone() && !message.has_refused()) return;
      if (awaited.erase(node) > 0) AddUsage(total, message.usage(), link->NameOf(node));
    });
    poller.Wait();
  }
  return total;
}

Result<int> Sstat(Words words) {
  pb::ListJobs list;
  StepPicks picks;
  AccountingStyle style;
  std::string format(kSstatFormat);
  bool all = false;
  bool list_fields = false;
  const auto jobs = [&](const std::string& ids) {
    return Worded("Bad job/step specified: ", picks.Add(*list.mutable_filter(), ids));
  };
  std::vector<Option> options = {{{"allsteps", 'a', "", "Show every running step of a job."}, &all},
                                 {{"fields", 0, "FIELDS"}, &format},
                                 {{"format", 'o', "FIELDS", "The columns, each as NAME[%[-]WIDTH]."}, &format},
                                 {{"helpformat", 'e', "", "List the fields."}, &list_fields},
                                 {{"jobs", 'j', "LIST", "These jobs, or JOB.STEP."}, jobs},
                                 Unsupported({"pidformat", 'i'}),
                                 Ignored({"verbose", 'v'})};
  std::ranges::move(style.Options(), std::back_inserter(options));
  for (const std::string& ids : TRY(ReadCommandLine({kSstatUsage, options}, words))) TRY(jobs(ids));
  if (list_fields) {
    Print(AccountingTable::DescribeFields());
    return 0;
  }
  if (list.filter().ids().empty()) return Error{"No Jobs given to stat.", "write -j JOB or -j JOB.STEP"};
  AccountingTable table = TRY(AccountingTable::FromFormat(format, style));
  list.set_parts(table.parts() | pb::RUNNING_STEPS);
  const OrRefusal<JobListing> listing = AskForJobs(list);
  if (!listing) return ToError(listing.error());

  table.PrintHeader();
  int status = 0;
  for (const JobView& job : listing->jobs) {
    std::vector<const pb::Step*> steps = picks.StepsOf(job);
    std::ranges::sort(steps, {}, &pb::Step::id);
    if (steps.empty()) status = Fail({"no steps running for job " + std::to_string(job.job().id())});
    if (!steps.empty() && !all && picks.HasWhole(job.job())) steps.resize(1);
    for (const pb::Step* running : steps) {
      pb::Step step = *running;
      Result<pb::Usage> usage = Measure(step);
      if (!usage) {
        status = Fail(usage.error());
        continue;
      }
      *step.mutable_outcome()->mutable_usage() = *std::move(usage);
      table.PrintRow(job, &step);
    }
  }
  return status;
}

}  // namespace

int RunSstat(Words words) {
  const Result<int> status = Sstat(words);
  return status ? *status : Fail(status.error());
}

}  // namespace sluice
