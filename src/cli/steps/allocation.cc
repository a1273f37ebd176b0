#include "cli/steps/allocation.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include "cli/client.h"
#include "cli/submit/send.h"
#include "cli/submit/surroundings.h"
#include "model/job.h"
#include "os/command_line.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kNoRoom = "Unable to allocate resources: ";

bool IsSalloc(const JobOptions& options) { return options.command == JobOptions::Command::kSalloc; }

void ReportRefusal(const Refusal& refusal, const JobOptions& options) {
  if (!refusal.detail().empty()) PrintError(refusal.detail());
  Fail({fmt::format("{}{}", IsSalloc(options) ? "Job submit/allocate failed: " : kNoRoom, MessageOf(refusal)),
        refusal.hint()});
  for (const std::string& hint : options.details.hints()) PrintHint(hint);
}

void AnnounceWait(std::uint32_t id, const JobOptions& options) {
  if (options.quiet) return;
  if (IsSalloc(options)) PrintRemark(fmt::format("Pending job allocation {}", id));
  PrintRemark(fmt::format("job {} queued and waiting for resources", id));
}

}  // namespace

SignalPipe CatchSignals() {
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  return {hang_up.sa_handler == SIG_IGN ? SIGTERM : SIGHUP,
          SIGCHLD,
          SIGCONT,
          SIGINT,
          SIGPIPE,
          SIGQUIT,
          SIGTERM,
          SIGUSR1,
          SIGUSR2,
          SIGWINCH};
}

bool IsRequestToStop(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

Result<std::unique_ptr<Allocation>, int> Allocation::Obtain(const std::string& command_line,
                                                            std::span<JobOptions> components,
                                                            const SignalPipe& signals) {
  const JobOptions& options = components.back();
  pb::Submit submit = SubmitFor(command_line, components);
  submit.mutable_request()->set_interactive(true);
  submit.mutable_request()->set_unattended(options.no_shell);
  const OrRefusal<pb::Submitted> submitted = SendSubmission(std::move(submit), options);
  if (!submitted) ReportRefusal(submitted.error(), options);
  if (!submitted || options.test_only) return submitted ? 0 : 1;
  auto allocation = std::make_unique<Allocation>(*submitted);
  if (!allocation->AwaitStart(options, signals)) return 1;
  return allocation;
}

bool Allocation::AwaitStart(const JobOptions& options, const SignalPipe& signals) {
  const std::uint32_t id = submitted_.job_id();
  const Clock::time_point give_up_at = options.immediate ? Clock::now() + *options.immediate : Clock::time_point::max();
  bool announced = false;
  bool interrupted = false;
  while (job_.state() == pb::PENDING && !interrupted && Clock::now() < give_up_at) {
    if (job_.id() != 0 && !options.immediate && !std::exchange(announced, true)) AnnounceWait(id, options);
    Poller poller;
    poller.WakeAt(give_up_at);
    poller.Watch(signals.fd(), POLLIN, [&] { interrupted = IsRequestToStop(signals.Take()); });
    Prepare(poller);
    poller.Wait();
  }
  if (job_.state() == pb::RUNNING && !interrupted) {
    if (announced && !options.quiet) PrintRemark(fmt::format("job {} has been allocated resources", id));
    return true;
  }
  if (!revoked()) Relinquish(0);
  if (revoked() || interrupted) ReportRevocation();
  if (!revoked() && !interrupted)
    Fail(
        {fmt::format("{}{}", kNoRoom, MessageOf(Refuse(Refusal::BUSY))), "without --immediate the job waits its turn"});
  return false;
}

void Allocation::ReportRevocation() const {
  PrintRemark(fmt::format("Job allocation {} has been revoked.", submitted_.job_id()));
  if (job_.outcome().state() == pb::CANCELLED) PrintRemark("Job has been cancelled");
  if (revoked()) PrintHint(job_.outcome().explanation());
}

bool Allocation::AwaitRevocation() {
  for (const Clock::time_point give_up_at = Clock::now() + 2s; !revoked() && Clock::now() < give_up_at;) {
    Poller poller;
    poller.WakeAt(give_up_at);
    Prepare(poller);
    poller.Wait();
  }
  return revoked();
}

void Allocation::Prepare(Poller& poller) {
  watch_.Prepare(poller, [this](const pb::Reply& reply) {
    if (reply.has_job()) return void(job_ = reply.job());
    job_.set_state(pb::FAILED);
    job_.mutable_outcome()->set_explanation(std::string(MessageOf(reply.refusal())));
  });
}

void Allocation::Relinquish(int status) const {
  pb::Request request;
  pb::Relinquish& relinquish = *request.mutable_relinquish();
  relinquish.set_job(submitted_.job_id());
  if (WIFEXITED(status)) relinquish.set_exit_code(static_cast<std::uint32_t>(WEXITSTATUS(status)));
  if (WIFSIGNALED(status)) relinquish.set_signal(static_cast<std::uint32_t>(WTERMSIG(status)));
  if (const OrRefusal<pb::Reply> reply = Ask(request); !reply) {
    Fail({fmt::format("Unable to clean up job allocation {}: {}", relinquish.job(), MessageOf(reply.error())),
          "the job ends by itself once the controller finds that this command has gone"});
  }
}

}  // namespace sluice
