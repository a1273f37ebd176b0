#include "core/jobs/update.h"

#include "model/family.h"
#include "model/job.h"
#include "model/mail_types.h"
#include "model/submission.h"

namespace sluice {
namespace {

// Only these, and the paths below, are the user's to change. The rest of the details include the groups to run with.
void CopyNotes(const pb::JobDetails& from, pb::JobDetails& to) {
  if (from.has_comment()) to.set_comment(from.comment());
  if (from.has_admin_comment()) to.set_admin_comment(from.admin_comment());
  if (from.has_mail_user()) to.set_mail_user(from.mail_user());
  *to.mutable_mail_types() = from.mail_types();
}

void CopyLaunchDetails(const pb::JobDetails& from, pb::JobDetails& to) {
  if (from.has_work_dir()) to.set_work_dir(from.work_dir());
  if (from.has_input()) to.set_input(from.input());
  if (from.has_output()) to.set_output(from.output());
  if (from.has_error()) to.set_error(from.error());
  if (from.has_wckey()) to.set_wckey(from.wckey());
  if (from.has_dependency()) to.set_dependency(from.dependency());
}

bool DecidesStart(const pb::JobRequest& changes) {
  return changes.has_account() || changes.has_qos() || !changes.partitions().empty() || changes.has_resources() ||
         changes.has_begin_time() || changes.has_deadline() || changes.has_time_min_minutes() ||
         changes.has_reservation();
}

OrRefusal<> SettleTimeLimit(const pb::Job& job, const pb::JobUpdate& update, Time now, pb::JobRequest& changes) {
  constexpr std::int64_t kLongest = 36'500 * 24 * 60;
  if (changes.has_time_limit_minutes() && changes.time_limit_minutes() == 0)
    changes.set_time_limit_minutes(TimeLimit::Unlimited().minutes());
  if (update.has_end_time()) {
    if (job.state() != pb::RUNNING)
      return Refuse(Refusal::JOB_NOT_RUNNING, "set a waiting job's TimeLimit or Deadline");
    const std::int64_t start = ToUnix(UnbrokenStartOf(job));
    if (update.end_time() <= ToUnix(now) || update.end_time() > start + kLongest * 60)
      return Refuse(Refusal::INVALID_TIME_LIMIT, "the end must be in the next hundred years");
    changes.set_time_limit_minutes(
        static_cast<std::uint32_t>(std::max<std::int64_t>((update.end_time() - start + 59) / 60, 1)));
  }
  if (update.more_minutes() == 0) return Ok{};
  const std::int64_t minutes = LimitOf(job).minutes() + std::clamp(update.more_minutes(), -kLongest, kLongest);
  if (LimitOf(job).unlimited()) return Refuse(Refusal::INVALID_TIME_LIMIT, "the job has no time limit to change");
  if (minutes < 1 || minutes > kLongest) return Refuse(Refusal::INVALID_TIME_LIMIT, "that would leave no valid limit");
  changes.set_time_limit_minutes(static_cast<std::uint32_t>(minutes));
  return Ok{};
}

// A limit that came from a partition's DefaultTime is the job's own, and moves with it.
bool HasDefaultTime(const Config& config, const pb::JobRequest& request) {
  if (request.has_time_limit_minutes() || request.partitions().empty()) return false;
  const auto partition = config.FindPartition(request.partitions(0));
  return partition && config[*partition].default_time;
}

void Merge(const pb::JobRequest& changes, pb::JobRequest& request) {
  const pb::Resources& shape = changes.resources();
  if (!changes.partitions().empty()) request.clear_partitions();
  if (shape.has_memory()) request.mutable_resources()->clear_memory();
  if (shape.has_sharing()) request.mutable_resources()->clear_oversubscribe();
  if (shape.has_gres()) request.mutable_resources()->clear_gpus_per_node();
  if (shape.has_cpus_per_task()) request.mutable_resources()->clear_cpus_per_gpu();
  request.MergeFrom(changes);
}

}  // namespace

OrRefusal<pb::Job> ApplyUpdate(const Config& config, Ledger& ledger, const ReservationBook& book, const Caller& caller,
                               bool is_operator, pb::Job job, const pb::JobUpdate& update, Time now) {
  pb::JobRequest changes = update.request();
  changes.clear_interactive();
  changes.clear_unattended();
  changes.clear_warning();
  if (job.request().interactive()) changes.clear_requeue();
  TRY(SettleTimeLimit(job, update, now, changes));
  pb::JobDetails details;
  CopyLaunchDetails(update.details(), details);
  const bool waits = job.state() == pb::PENDING;
  if (!waits && (DecidesStart(changes) || details.ByteSizeLong() > 0)) return Refuse(Refusal::JOB_NOT_PENDING);
  CopyNotes(update.details(), details);

  const bool lengthens = !waits && changes.time_limit_minutes() > LimitOf(job).minutes();
  if (!is_operator && lengthens)
    return Refuse(Refusal::ACCESS_DENIED, "only an admin may give a running job more time");
  if (!is_operator && changes.nice() < 0) return Refuse(Refusal::ACCESS_DENIED, "only an admin may go below 0");
  if (!is_operator && (changes.has_priority() || changes.has_site_factor()))
    return Refuse(Refusal::ACCESS_DENIED, "only an admin may set a priority; Nice=N lowers it");
  if (changes.has_priority()) changes.set_nice(0);
  if (!is_operator && details.has_admin_comment()) return Refuse(Refusal::ACCESS_DENIED, "that comment is the admins'");
  // They decide which of the owner's files is written.
  if (caller.uid != job.uid() && !caller.superuser &&
      (details.has_work_dir() || details.has_input() || details.has_output() || details.has_error()))
    return Refuse(Refusal::ACCESS_DENIED, "only its owner or root may change a job's paths");

  if (update.has_throttle() && !IsArray(job)) return Refuse(Refusal::INVALID_ARRAY, "the job is not an array");
  if (update.has_throttle()) job.mutable_family()->set_throttle(update.throttle());
  if (details.ByteSizeLong() > 0) Amend(*job.mutable_amended(), details);
  if (!changes.partitions().empty() && HasDefaultTime(config, job.request()))
    job.mutable_request()->set_time_limit_minutes(LimitOf(job).minutes());
  if (!waits && changes.has_name() && !job.allocation().has_name_at_start())
    job.mutable_allocation()->set_name_at_start(job.request().name());
  Merge(changes, *job.mutable_request());
  TRY(CheckJobSize(job.request(), job.amended()));
  if (!waits && changes.has_time_limit_minutes())
    job.mutable_size()->set_time_limit_minutes(changes.time_limit_minutes());
  if (!details.mail_types().empty()) job.set_mail_types(MailTypesIn(details));
  if (lengthens) job.mutable_allocation()->clear_mailed_percent();
  if (lengthens) job.mutable_allocation()->clear_warned();
  if (!waits || !(DecidesStart(changes) || changes.has_time_limit_minutes())) return job;

  Caller as_owner = caller;
  as_owner.uid = job.uid();
  as_owner.user = job.user();
  const pb::Job admitted = TRY(Admit(config, ledger, book, as_owner, true, job.request(), false, now)).job;
  *job.mutable_request() = admitted.request();
  job.set_waivers(admitted.waivers());
  job.set_reservation_id(admitted.reservation_id());
  *job.mutable_size() = admitted.size();
  job.set_obstacle(admitted.obstacle());
  if (changes.has_begin_time()) job.clear_eligible_time();
  return job;
}

}  // namespace sluice
