// A job without a script, which lasts as long as the salloc or srun that asked for it.
#pragma once

#include <memory>

#include "cli/steps/call.h"
#include "cli/submit/job_options.h"
#include "os/signal_pipe.h"

namespace sluice {

// The signals that salloc, srun and sattach act on. A hang-up stays ignored under nohup.
SignalPipe CatchSignals();
// Those among them that mean "stop".
bool IsRequestToStop(int signal);

class Allocation {
 public:
  // Submits the job and waits until it runs. Otherwise it says why not, and the error is the status to exit with.
  static Result<std::unique_ptr<Allocation>, int> Obtain(const std::string& command_line,
                                                         std::span<JobOptions> components, const SignalPipe& signals);

  explicit Allocation(pb::Submitted submitted)
      : submitted_(std::move(submitted)), watch_(Attend(submitted_.job_id())) {}

  const pb::Submitted& submitted() const { return submitted_; }
  const pb::Job& job() const { return job_; }
  bool revoked() const { return job_.state() > pb::RUNNING; }

  void Prepare(Poller& poller);
  // For when the job seems to have ended: the word of why may still be on its way.
  bool AwaitRevocation();
  void ReportRevocation() const;
  // `status` is as from wait, and becomes the job's own.
  void Relinquish(int status) const;

 private:
  bool AwaitStart(const JobOptions& options, const SignalPipe& signals);

  const pb::Submitted submitted_;
  Call watch_;
  pb::Job job_;
};

}  // namespace sluice
