// sluice events and sluice wait.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/live/job_feed.h"
#include "model/family.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::string_view kEventsUsage = R"(Usage: sluice events [OPTION...] [JOB...]
Prints a line whenever a job is submitted, starts, is changed, is requeued or ends.
Jobs that are named are first told as they stand, and it stops when they have ended. Otherwise it goes on for ever, and
a line with the event "gap" says that some have been missed.)";

constexpr std::string_view kWaitUsage = R"(Usage: sluice wait [OPTION...] JOB...
Waits until the jobs have ended, whoever submitted them, and prints how each did.
The exit status is 0 if all completed, 1 if any did not, and 2 if they cannot be waited for.)";

Status ReadJobs(const std::vector<std::string>& labels, pb::JobFilter& filter) {
  for (const std::string& label : labels) TRY(Worded("Invalid job id: ", AddIds(filter, label)));
  return Ok{};
}

void FlushOrEnd() {
  if (std::fflush(stdout) != 0) std::exit(1);
}

void PrintEvent(const pb::JobEvent& event, Time time) {
  const pb::Job& job = event.job();
  Print(fmt::format("{} {:9} {} {} {} {}\n", FormatTime(time), NameOf(event.kind()), LabelOf(job),
                    StateNameOf(job).name, job.user(), Printable(job.request().name())));
}

Status PrintEvents(Words words) {
  bool as_json = false;
  JobFeed feed{.on_pause = FlushOrEnd};
  pb::JobFilter& filter = feed.filter;
  const auto into = [](auto* names) { return [names](const std::string& list) { return SetNames(*names, list); }; };
  const std::vector<std::string> labels = TRY(ReadCommandLine(
      {.usage = kEventsUsage,
       .options = {{{"account", 'A', "LIST", "Only jobs of these accounts."}, into(filter.mutable_accounts())},
                   {{"json", 0, "", "Print each as one line of JSON."}, &as_json},
                   {{"name", 'n', "LIST", "Only jobs with these names."}, into(filter.mutable_names())},
                   {{"partition", 'p', "LIST", "Only jobs in these partitions."}, into(filter.mutable_partitions())},
                   {{"user", 'u', "LIST", "Only these users' jobs."},
                    [&](const std::string& list) { return Worded("Invalid user: ", AddUsers(filter, list)); }}},
       .speaks_as_slurm = false},
      words));
  if (!labels.empty() && filter.ByteSizeLong() > 0) return Error{"name jobs or choose them by options, not both"};
  TRY(ReadJobs(labels, filter));
  JsonWriter json(Print, JsonWriter::Spacing::kCompact);
  feed.on_event = [&](const pb::JobEvent& event, Time time) {
    as_json ? WriteJobEvent(event, time, json) : PrintEvent(event, time);
  };
  feed.on_gap = [&] { Print(as_json ? "{\"event\":\"gap\"}\n" : "- gap\n"); };
  const OrRefusal<> followed = feed.Follow();
  return followed ? Status() : ToError(followed.error());
}

// Returns whether all completed.
Result<bool> WaitForJobs(Words words) {
  bool quiet = false;
  const std::vector<std::string> labels = TRY(ReadCommandLine(
      {.usage = kWaitUsage, .options = {{{"quiet", 'Q', "", "Print nothing."}, &quiet}}, .speaks_as_slurm = false},
      words));
  if (labels.empty()) return Error{"name the jobs", "write: sluice wait JOB..."};
  bool all_completed = true;
  JobFeed feed{.on_event =
                   [&](const pb::JobEvent& event, Time) {
                     if (event.kind() != pb::JobEvent::ENDED) return;
                     const pb::Job& job = event.job();
                     all_completed &= job.state() == pb::COMPLETED;
                     if (quiet) return;
                     Print(fmt::format("{} {} {}:{}\n", LabelOf(job), NameOf(job.state()).name,
                                       job.outcome().exit_code(), job.outcome().signal()));
                   },
               .on_pause = FlushOrEnd};
  TRY(ReadJobs(labels, feed.filter));
  if (const OrRefusal<> followed = feed.Follow(); !followed) return ToError(followed.error());
  return all_completed;
}

}  // namespace

int RunEvents(Words words) {
  const Status done = PrintEvents(words);
  return done ? 0 : Fail(done.error());
}

int RunWait(Words words) {
  const Result<bool> all_completed = WaitForJobs(words);
  return !all_completed ? Fail(all_completed.error(), 2) : *all_completed ? 0 : 1;
}

}  // namespace sluice
