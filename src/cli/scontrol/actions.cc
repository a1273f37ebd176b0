#include "cli/scontrol/actions.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/job_filter.h"
#include "cli/scontrol/amendments.h"
#include "cli/scontrol/job_update.h"
#include "cli/scontrol/reservation_change.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/fd.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kWhatToName = "write NodeName=NODES, PartitionName=NAME or ReservationName=NAME";

// `named` is for when no job matches.
int Send(const pb::ControlJobs& control, const std::string& named) {
  pb::Request request;
  *request.mutable_control_jobs() = control;
  const bool requeues =
      control.action() == pb::ControlJobs::REQUEUE || control.action() == pb::ControlJobs::REQUEUE_AND_HOLD;
  const OrRefusal<Replies> replies =
      AskForPages(request, requeues || control.update().more_minutes() != 0 ? OnlyOnce() : Patience{});
  if (!replies) {
    const bool is_about_the_job = replies.error().code() == Refusal::INVALID_DEPENDENCY;
    return is_about_the_job ? Report(replies.error(), "", " for job " + Excerpt(named))
                            : Report(replies.error(), "slurm_update error: ");
  }
  const bool suspends = control.action() == pb::ControlJobs::SUSPEND || control.action() == pb::ControlJobs::RESUME;
  int status = 0;
  std::uint32_t matched = 0;
  for (const pb::Reply* page : replies->pages) {
    matched += page->job_refusals().matched();
    for (const std::string& line : page->job_refusals().messages()) PrintRemark(line);
    for (const auto& entry : page->job_refusals().entries()) {
      if (suspends && entry.refusal().code() == Refusal::JOB_FINISHED) {
        status = Complain({"Job/step already completing or completed for job " + entry.job()});
        continue;
      }
      status = Contains(entry.job(), '_') ? Report(entry.refusal(), entry.job() + ": ")
                                          : Report(entry.refusal(), "", " for job " + entry.job());
    }
  }
  if (matched > 0 || status != 0) return status;
  return Report(Refuse(Refusal::INVALID_JOB, "no job in the queue has that name"), "", " for job " + Excerpt(named));
}

int ControlJobs(pb::ControlJobs::Action action, const std::string& word) {
  pb::ControlJobs control;
  control.set_action(action);
  pb::JobFilter& filter = *control.mutable_filter();
  const auto [key, value] = Cut(word, '=');
  if (value && (EqualsIgnoreCase(key, "JobName") || EqualsIgnoreCase(key, "Name"))) {
    filter.add_names(std::string(*value));
    if (getuid() != 0) filter.add_uids(getuid());
  } else if (const Status read = AddIds(filter, std::string(value.value_or(key))); !read) {
    return Report(Refuse(Refusal::INVALID_JOB, read.error().hint), "", " for job " + read.error().message);
  }
  return Send(control, word);
}

int UpdateJobs(Words words) {
  const OrMistake<pb::ControlJobs> control = ReadJobUpdate(words);
  if (!control) return control.error().label.empty() ? Complain(control.error().error) : Fail(control.error().error);
  return Send(*control, Join(control->filter().ids()) + Join(control->filter().names()));
}

int ControlEach(pb::ControlJobs::Action action, Words words) {
  int status = 0;
  for (const std::string& word : words) status |= ControlJobs(action, word);
  return status;
}

// `failure` goes ahead of the controller's refusal.
int ChangeReservation(pb::ChangeReservation::Action action, Words words, const std::string& failure) {
  const Result<pb::ChangeReservation> change = ReadReservationChange(action, words, Now());
  if (!change) return Fail(change.error());
  pb::Request request;
  *request.mutable_change_reservation() = *change;
  const OrRefusal<pb::Reply> reply = Ask(request, OnlyOnce());
  if (!reply) return Report(reply.error(), failure);
  if (action == pb::ChangeReservation::CREATE) Print("Reservation created: " + Printable(reply->reservation()) + "\n");
  if (action == pb::ChangeReservation::UPDATE) Print("Reservation updated.\n");
  return 0;
}

}  // namespace

int Hold(const ScontrolOptions& /*options*/, Words words) { return ControlEach(pb::ControlJobs::HOLD, words); }
int UserHold(const ScontrolOptions& /*options*/, Words words) { return ControlEach(pb::ControlJobs::USER_HOLD, words); }
int Release(const ScontrolOptions& /*options*/, Words words) { return ControlEach(pb::ControlJobs::RELEASE, words); }
int Requeue(const ScontrolOptions& /*options*/, Words words) { return ControlEach(pb::ControlJobs::REQUEUE, words); }
int RequeueAndHold(const ScontrolOptions& /*options*/, Words words) {
  return ControlEach(pb::ControlJobs::REQUEUE_AND_HOLD, words);
}

int Suspend(const ScontrolOptions& /*options*/, Words words) { return ControlEach(pb::ControlJobs::SUSPEND, words); }
int Resume(const ScontrolOptions& /*options*/, Words words) { return ControlEach(pb::ControlJobs::RESUME, words); }

int Create(const ScontrolOptions& /*options*/, Words words) {
  if (NamesReservation(words))
    return ChangeReservation(pb::ChangeReservation::CREATE, words, "Error creating the reservation: ");
  if (NamesPartition(words)) return CreatePartition(words);
  if (NamesNodes(words)) return CreateNodes(words);
  return Complain({"Invalid creation entity: " + Excerpt(words.front()), std::string(kWhatToName)});
}

int Delete(const ScontrolOptions& /*options*/, Words words) {
  if (NamesReservation(words))
    return ChangeReservation(pb::ChangeReservation::DELETE, words,
                             "delete_reservation " + Excerpt(words.front()) + ": ");
  if (NamesPartition(words)) return DeletePartition(words);
  if (NamesNodes(words)) return DeleteNodes(words);
  return Complain({"Invalid deletion entity: " + Excerpt(words.front()), std::string(kWhatToName)});
}

int Update(const ScontrolOptions& /*options*/, Words words) {
  if (NamesJobs(words)) return UpdateJobs(words);
  if (NamesReservation(words)) return ChangeReservation(pb::ChangeReservation::UPDATE, words, "slurm_update error: ");
  if (NamesPartition(words)) return UpdatePartition(words);
  if (NamesNodes(words)) return UpdateNodes(words);
  return Complain({"No valid entity in update command", std::string(kWhatToName) + ", or JobId=JOBS"});
}

int Reconfigure(const ScontrolOptions& options, Words words) {
  if (!words.empty()) return Complain({"too many arguments for keyword:reconfigure"});
  pb::Request request;
  request.mutable_reconfigure();
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return ReportWithDetail(reply.error(), "slurm_reconfigure error: ");
  if (options.quiet || isatty(STDERR_FILENO) == 0) return 0;  // They are in the controller's log too.
  for (const std::string& line : reply->notices().lines()) PrintHint(line);
  return 0;
}

int Write(const ScontrolOptions& options, Words words) {
  constexpr std::string_view kFailure = "job script retrieval failed: ";
  if (!Abbreviates(words.front(), "batch_script", 5) || words.size() < 2 || words.size() > 3) {
    return Complain({"invalid write argument:" + Excerpt(words.front()), "write batch_script JOB [FILE]"});
  }
  pb::Request request;
  const OrRefusal<std::uint32_t> job = FindJobId(words[1]);
  if (job) request.set_get_script(*job);
  const OrRefusal<pb::Reply> reply = job ? Ask(request) : job.error();
  if (!reply) return Report(reply.error(), kFailure);
  const std::string path = words.size() == 3 ? words[2] : fmt::format("slurm-{}.sh", request.get_script());
  if (path == "-") {
    Print(reply->script());
    return 0;
  }
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !WriteAll(file.get(), reply->script())) return Fail(SystemError(path));
  if (!options.quiet) Print(fmt::format("batch script for job {} written to {}\n", request.get_script(), path));
  return 0;
}

}  // namespace sluice
