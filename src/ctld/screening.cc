#include "ctld/screening.h"

#include <spdlog/spdlog.h>

#include "config/load.h"
#include "ctld/lua_facts.h"
#include "model/job.h"
#include "model/slurm_errors.h"
#include "model/submission.h"
#include "model/text.h"

namespace sluice {
namespace {

// Takes out of `after` what the script has set that the user might have no right to.
pb::JobUpdate TakeWhatSiteSays(const pb::JobDescription& before, pb::JobDescription& after) {
  const pb::JobRequest& asked = before.request();
  pb::JobRequest& request = *after.mutable_request();
  pb::JobUpdate said;
  if (request.nice() != asked.nice()) {
    said.mutable_request()->set_nice(request.nice());
    request.clear_nice();
  }
  if (request.priority() != asked.priority() && request.priority() != 0) {
    said.mutable_request()->set_priority(request.priority());
    request.clear_priority();
  }
  if (request.site_factor() != asked.site_factor()) {
    said.mutable_request()->set_site_factor(request.site_factor());
    request.clear_site_factor();
  }
  if (pb::JobDetails& details = *after.mutable_submission()->mutable_details();
      details.admin_comment() != before.submission().details().admin_comment()) {
    said.mutable_details()->set_admin_comment(details.admin_comment());
    details.clear_admin_comment();
  }
  return said;
}

bool IsHeld(const pb::JobRequest& request) { return request.has_priority() && request.priority() == 0; }

OrRefusal<> RequireTimeLimit(const pb::JobRequest& request, bool is_update) {
  if (!request.has_time_limit_minutes() && !is_update) return RefusalNumbered(kMissingTimeLimit);
  if (TimeLimit{request.time_limit_minutes()}.unlimited())
    return Refuse(Refusal::INVALID_TIME_LIMIT, "every job here needs a --time");
  return Ok{};
}

void OfferAllPartitions(const Config& config, pb::JobRequest& request) {
  if (!request.partitions().empty()) return;
  for (const PartitionConfig& partition : config.partitions) {
    if (partition.accepts_jobs()) request.add_partitions(partition.name);
  }
}

}  // namespace

OrRefusal<NewJob> Screening::Screen(pb::Submit submit) {
  TRY(CheckSubmissionSize(submit));
  std::vector<pb::JobUpdate> site_says;
  const bool was_held = submit.hold();
  submit.set_hold(false);
  for (int offset = 0; offset <= submit.more_size(); ++offset) {
    pb::JobRequest& request =
        offset == 0 ? *submit.mutable_request() : *submit.mutable_more(offset - 1)->mutable_request();
    pb::JobDescription description;
    *description.mutable_request() = request;
    if (was_held) description.mutable_request()->set_priority(0);
    *description.mutable_submission() = submit.submission();
    pb::JobDetails& details = *description.mutable_submission()->mutable_details();
    if (offset > 0) details = submit.more(offset - 1).details();
    details.clear_admin_comment();
    description.set_array(submit.array());
    if (!submit.more().empty()) description.set_component(static_cast<std::uint32_t>(offset));

    const pb::JobDescription before = description;
    TRY(Apply(description, nullptr));
    site_says.push_back(TakeWhatSiteSays(before, description));
    if (IsHeld(description.request())) {
      submit.set_hold(true);
      request.has_priority() && was_held ? description.mutable_request()->set_priority(request.priority())
                                         : description.mutable_request()->clear_priority();
    }
    request = description.request();
    if (offset == 0) {
      *submit.mutable_submission() = description.submission();
      submit.set_array(description.array());
    } else {
      *submit.mutable_more(offset - 1)->mutable_details() = description.submission().details();
    }
  }
  NewJob fresh = TRY(NewJob::From(std::move(submit), caller.uid));
  fresh.held_by_site = !was_held;
  for (std::size_t offset = 0; NewJob::Component & component : fresh.components) {
    const pb::JobUpdate& said = site_says[offset++];
    component.site_says = said.request();
    component.submission.mutable_submission()->mutable_details()->MergeFrom(said.details());
  }
  return fresh;
}

OrRefusal<JobCommand> Screening::Screen(pb::ControlJobs control, const pb::Job& job) {
  pb::JobUpdate& update = *control.mutable_update();
  pb::JobDescription description;
  description.set_job_id(job.id());
  *description.mutable_request() = update.request();
  *description.mutable_submission()->mutable_details() = update.details();
  // So that a rule on time limits cannot be got round with TimeLimit+=.
  if (const std::int64_t minutes = LimitOf(job).minutes() + std::min<std::int64_t>(update.more_minutes(), kMaxCount);
      update.more_minutes() != 0 && minutes > 0 && !LimitOf(job).unlimited()) {
    description.mutable_request()->set_time_limit_minutes(static_cast<std::uint32_t>(minutes));
    update.clear_more_minutes();
  }
  const pb::JobDescription before = description;
  TRY(Apply(description, &job));
  pb::JobUpdate said = TakeWhatSiteSays(before, description);
  *update.mutable_request() = description.request();
  *update.mutable_details() = description.submission().details();
  JobCommand command(control);
  command.site_says = std::move(said);
  TRY(command.ReadUpdate());
  return command;
}

OrRefusal<> Screening::Apply(pb::JobDescription& description, const pb::Job* updated) {
  using enum SubmitFilters::Plugin;
  for (const SubmitFilters::Plugin plugin : config->submit_filters.plugins) {
    if (plugin == kLua) TRY(RunLua(description, updated));
    if (plugin == kRequireTimeLimit) TRY(RequireTimeLimit(description.request(), updated != nullptr));
    if (plugin == kAllPartitions && updated == nullptr) OfferAllPartitions(*config, *description.mutable_request());
  }
  return Ok{};
}

OrRefusal<> Screening::RunLua(pb::JobDescription& description, const pb::Job* updated) {
  pb::FilterCall call;
  pb::JobDescription& sent = *call.mutable_description() = description;
  sent.set_uid(updated != nullptr ? updated->uid() : caller.uid);
  sent.set_gid(updated != nullptr ? updated->gid() : caller.gid);
  sent.set_user(updated != nullptr ? updated->user() : caller.user);
  AddDefaults(*directory, sent);
  if (updated != nullptr) {
    *call.mutable_updated() = DescribeRecord(*updated);
    *call.mutable_updated()->mutable_submission()->mutable_details() = context.reader().DetailsOf(*updated);
  }
  call.set_caller(caller.uid);
  call.set_cluster(config->cluster_name);
  call.set_timeout_seconds(static_cast<std::uint32_t>(config->submit_filters.timeout.count()));
  for (const PartitionConfig& partition : config->partitions) *call.add_partitions() = FactsOf(partition);

  Result<pb::FilterReport::Verdict> verdict =
      lua.Call(*config, LuaScriptBeside(context.conf_path), call, std::bind_front(&Screening::Consult, this), messages);
  if (!verdict) {
    const std::string cause = Printable(verdict.error().message.substr(0, kKiB));
    spdlog::error("job_submit.lua failed on a job of {}: {}", caller.user, cause);
    messages.push_back("the site's job_submit.lua failed: " + cause);
    Refusal refusal = RefusalNumbered(-1);
    refusal.set_hint("the fault is the script's, so tell an admin");
    return refusal;
  }
  if (verdict->code() != 0) return RefusalNumbered(verdict->code());
  description = std::move(*verdict->mutable_description());
  return Ok{};
}

pb::FilterAnswer Screening::Consult(pb::FilterReport::Topic topic) const {
  pb::FilterAnswer answer;
  if (topic == pb::FilterReport::QOS_PRIORITIES) *answer.add_facts() = QosPrioritiesIn(*directory);
  if (topic == pb::FilterReport::RESERVATIONS) {
    for (const auto& [id, reservation] : book->all()) *answer.add_facts() = FactsOf(reservation);
  }
  if (std::int64_t after = 0; topic == pb::FilterReport::JOBS) {
    pb::Job job;
    context.reader().ScanQueue(after, std::nullopt, [&](std::string_view bytes) {
      job.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
      *answer.add_jobs() = DescribeRecord(job);
      return answer.jobs_size() <= kMaxJobsForLua;
    });
  }
  return answer;
}

}  // namespace sluice
