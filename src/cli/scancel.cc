#include <fmt/format.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/job_filter.h"
#include "model/signals.h"
#include "model/step.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

constexpr int kDenied = 210;                                    // What Slurm exits with.
constexpr const char* kUnknownSignal = "Unknown job signal: ";  // Slurm prints it bare.

struct ScancelOptions {
  pb::ControlJobs control;
  std::vector<std::string> steps;
  bool picks_jobs = true;
  bool quiet = false;
  bool verbose = false;
};

Result<ScancelOptions> ReadScancelOptions(Words words) {
  ScancelOptions options;
  pb::ControlJobs& control = options.control;
  pb::JobFilter& filter = *control.mutable_filter();
  control.set_action(pb::ControlJobs::CANCEL);
  std::string cluster;
  bool batch = false;
  bool full = false;
  const auto signal = [&](const std::string& name) -> Status {
    const std::optional<int> number = ParseSignal(name);
    if (!number) return Error{kUnknownSignal + Excerpt(name), "write a number, or a name such as USR1"};
    control.set_action(pb::ControlJobs::SIGNAL);
    control.mutable_signal()->set_number(*number);
    return Ok{};
  };
  using Text = const std::string&;
  const std::vector<std::string>
      ids = TRY(ReadCommandLine({.usage = "Usage: scancel [OPTION...] [JOB[_TASKS][.STEP]...]\nCancels or signals the "
                                          "jobs that match every "
                                          "option given.",
                                 .options = {{{"account", 'A', "LIST", "Jobs of these accounts.", "SCANCEL_ACCOUNT"},
                                              [&](Text list) {
                                                return SetNames(*filter.mutable_accounts(), Lower(list));
                                              }},
                                             {{"batch", 'b', "", "Send the signal to the script alone."}, &batch},
                                             ClustersOption(cluster),
                                             Ignored({"ctld"}),
                                             {{"full", 'f', "", "Send the signal to every process of the job."}, &full},
                                             Ignored({"hurry", 'H'}),
                                             Unsupported({"interactive", 'i'}),
                                             {{"jobname", 0, "LIST"},
                                              [&](Text list) { return SetNames(*filter.mutable_names(), list); }},
                                             {{"me", 0, "", "Your own jobs."},
                                              [&](Text) { return AddUsers(filter, std::to_string(getuid())); }},
                                             {{"name", 'n', "LIST", "Jobs with these names.", "SCANCEL_NAME"},
                                              [&](Text list) { return SetNames(*filter.mutable_names(), list); }},
                                             {{"nodelist", 'w', "NODES", "Jobs that run on these nodes."},
                                              [&](Text list) { return SetNodes(filter, list); }},
                                             {{"partition", 'p',
                                               "LIST", "Jobs in these partitions.", "SCANCEL_PARTITION"},
                                              [&](Text list) { return SetNames(*filter.mutable_partitions(), list); }},
                                             {{"qos", 'q', "LIST", "Jobs with these QoS.", "SCANCEL_QOS"},
                                              [&](Text list) { return SetNames(*filter.mutable_qos(), Lower(list)); }},
                                             {{"quiet", 'Q', "", "Say nothing of jobs that have ended or are unknown."},
                                              &options.quiet},
                                             {{"reservation", 'R', "NAME", "Jobs of this reservation."},
                                              [&](Text name) {
                                                return name.empty() ? Error{"the reservation has no name"}
                                                                    : SetNames(*filter.mutable_reservations(), name);
                                              }},
                                             {{"signal", 's', "SIGNAL", "Send this signal, and do not cancel."},
                                              signal},
                                             {{"state", 't', "LIST", "Jobs in these states.", "SCANCEL_STATE"},
                                              [&](Text list) {
                                                return Worded("Invalid job state specified: ", AddStates(filter, list));
                                              }},
                                             {{"user", 'u', "LIST", "Jobs of these users.", "SCANCEL_USER"},
                                              [&](Text list) {
                                                return Worded("Invalid user name: ", AddUsers(filter, list));
                                              }},
                                             {{"verbose", 'v', "", "Report jobs that have ended or are unknown."},
                                              &options.verbose},
                                             Unsupported({"wckey", 0, "NAME"})}},
                                words));
  for (const std::string& list : ids) {
    for (const std::string& item : SplitList(list).empty() ? std::vector{list} : SplitJobList(list)) {
      if (const Halves parts = Cut(item, '.');
          ParseStepName(parts.after.value_or("")) && JobPick::Parse(parts.before)) {
        options.steps.push_back(item);
      } else {
        TRY(Worded("Invalid job id ", AddIds(filter, item)));
      }
    }
  }
  options.picks_jobs = options.steps.empty() || !filter.ids().empty();
  if (filter.ByteSizeLong() == 0 && options.picks_jobs)
    return Error{"No job identification provided", "name a job, or write --me for all of your own"};
  if (batch || full) control.mutable_signal()->set_target(full ? pb::Signal::EVERYTHING : pb::Signal::SCRIPT);
  return options;
}

int ReportFailure(const ScancelOptions& options, const std::string& subject, const Refusal& refusal) {
  const bool is_step = Contains(subject, '.');
  const bool must_be_there = is_step || options.control.action() == pb::ControlJobs::SIGNAL;
  const bool gone = refusal.code() == Refusal::INVALID_JOB || refusal.code() == Refusal::JOB_FINISHED;
  if (gone && (options.quiet || !(options.verbose || must_be_there))) return 0;
  PrintError(fmt::format(
      "Kill job error on job {}id {}: {}", is_step ? "step " : "", subject,
      refusal.code() == Refusal::JOB_FINISHED ? "Job/step already completing or completed" : MessageOf(refusal)));
  PrintHint(refusal.hint());
  if (gone && !must_be_there) return 0;
  return refusal.code() == Refusal::ACCESS_DENIED ? kDenied : 1;
}

}  // namespace

int RunScancel(Words words) {
  const Result<ScancelOptions> options = ReadScancelOptions(words);
  if (!options)
    return options.error().message.starts_with(kUnknownSignal) ? Complain(options.error()) : Fail(options.error());
  const bool signals = options->control.action() == pb::ControlJobs::SIGNAL;
  const Patience patience = signals ? OnlyOnce() : Patience{};
  int status = 0;
  pb::Request request;
  for (const std::string& label : options->steps) {
    const OrRefusal<pb::StepId> step = FindStepId(label);
    if (step) *request.mutable_control_step()->mutable_id() = *step;
    if (signals) request.mutable_control_step()->set_signal(options->control.signal().number());
    if (const OrRefusal<pb::Reply> reply = step ? Ask(request, patience) : step.error(); !reply)
      status = std::max(status, ReportFailure(*options, label, reply.error()));
  }
  if (!options->picks_jobs) return status;

  *request.mutable_control_jobs() = options->control;
  const OrRefusal<Replies> replies = AskForPages(request, patience);
  if (!replies) return Report(replies.error(), "scancel: error: ");
  for (const pb::Reply* page : replies->pages) {
    for (const auto& entry : page->job_refusals().entries()) {
      status = std::max(status, ReportFailure(*options, entry.job(), entry.refusal()));
    }
  }
  return status;
}

}  // namespace sluice
