#include "cli/scontrol/actions.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/job_filter.h"
#include "cli/scontrol/job_update.h"
#include "cli/scontrol/reservation_change.h"
#include "config/partition_lines.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/fd.h"
#include "os/process.h"

namespace sluice {
namespace {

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

Result<pb::UpdateNodes> ReadNodeUpdate(Words words) {
  constexpr std::pair<std::string_view, pb::UpdateNodes::State> kStates[] = {{"DRAIN", pb::UpdateNodes::DRAIN},
                                                                             {"DOWN", pb::UpdateNodes::DOWN},
                                                                             {"RESUME", pb::UpdateNodes::RESUME},
                                                                             {"UNDRAIN", pb::UpdateNodes::UNDRAIN},
                                                                             {"IDLE", pb::UpdateNodes::RESUME}};
  pb::UpdateNodes update;
  for (const std::string& word : words) {
    const auto [key, value] = Cut(word, '=');
    if (value && Abbreviates(key, "NodeName", 3)) {
      update.set_nodes(std::string(*value));
    } else if (value && Abbreviates(key, "Reason", 3)) {
      update.set_reason(std::string(*value));
    } else if (value && Abbreviates(key, "State", 3)) {
      const auto* row = std::ranges::find_if(
          kStates, [&, wanted = *value](const auto& state) { return Abbreviates(wanted, state.first, 3); });
      if (row == std::end(kStates))
        return Error{"Invalid input: " + Excerpt(word), "the states are DRAIN, DOWN, RESUME and UNDRAIN"};
      update.set_state(row->second);
    } else {
      return Error{fmt::format("Update of {} is not supported", Excerpt(key)),
                   "only a node's State and Reason can be updated"};
    }
  }
  if (update.nodes().empty())
    return Error{"No valid entity in update command", "write JobId=JOBS, NodeName=NODES or PartitionName=NAME"};
  if (update.reason().empty() &&
      (update.state() == pb::UpdateNodes::DRAIN || update.state() == pb::UpdateNodes::DOWN)) {
    return Error{"You must specify a reason when DOWNING or DRAINING a node. Request denied", "add Reason=TEXT"};
  }
  return update;
}

bool NamesPartition(const std::string& word) { return Abbreviates(Cut(word, '=').before, "PartitionName", 3); }

int UpdatePartition(Words words) {
  pb::Request request;
  pb::Amendment& update = *request.mutable_update_partition();
  Config trial;  // What no partition could take is refused here, in Slurm's words.
  trial.partitions.emplace_back();
  for (const std::string& word : words) {
    const Halves pair = Cut(word, '=');
    const std::string value(pair.after.value_or(""));
    if (NamesPartition(word)) {
      update.set_name(value);
      continue;
    }
    if (!pair.after || !IsUpdatable(pair.before))
      return Complain({fmt::format("Update of this parameter is not supported: {}\nRequest aborted", Excerpt(word)),
                       "write KEY=VALUE as in slurm.conf; a partition's Nodes cannot be updated"});
    const Result<std::string_view> key = ChangePartition(trial, PartitionId{0}, std::string(pair.before), value);
    if (!key) return Fail({"Invalid input: " + Excerpt(word), Explain(key.error())});
    pb::Setting& setting = *update.add_settings();
    setting.set_key(std::string(*key));
    setting.set_value(value);
  }
  if (update.settings().empty()) return Complain({"No changes specified", "add KEY=VALUE"});
  const OrRefusal<pb::Reply> reply = Ask(request);
  return reply ? 0 : Report(reply.error(), "slurm_update error: ");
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
  if (!NamesReservation(words))
    return Complain({"Invalid creation entity: " + Excerpt(words.front()), "only a reservation can be created"});
  return ChangeReservation(pb::ChangeReservation::CREATE, words, "Error creating the reservation: ");
}

int Delete(const ScontrolOptions& /*options*/, Words words) {
  if (!NamesReservation(words))
    return Complain({"Invalid deletion entity: " + Excerpt(words.front()), "only a reservation can be deleted"});
  return ChangeReservation(pb::ChangeReservation::DELETE, words, "delete_reservation " + Excerpt(words.front()) + ": ");
}

int Update(const ScontrolOptions& /*options*/, Words words) {
  if (NamesJobs(words)) return UpdateJobs(words);
  if (NamesReservation(words)) return ChangeReservation(pb::ChangeReservation::UPDATE, words, "slurm_update error: ");
  if (std::ranges::any_of(words, NamesPartition)) return UpdatePartition(words);
  const Result<pb::UpdateNodes> update = ReadNodeUpdate(words);
  if (!update) return Complain(update.error());
  pb::Request request;
  *request.mutable_update_nodes() = *update;
  const OrRefusal<pb::Reply> reply = Ask(request);
  return reply ? 0 : Report(reply.error(), "slurm_update error: ");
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
