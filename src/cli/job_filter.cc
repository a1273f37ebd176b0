#include "cli/job_filter.h"

#include <deque>

#include "model/hostlist.h"
#include "model/job.h"
#include "model/step.h"
#include "model/text.h"
#include "os/process.h"
#include "os/users.h"

namespace sluice {
namespace {

// Tools ask for these, and no job here is ever in one.
constexpr std::string_view kOtherStates =
    "BOOT_FAIL,BF,REQUEUE_FED,RF,REQUEUE_HOLD,RH,RESIZING,RS,"
    "RESV_DEL_HOLD,RD,REVOKED,RV,SIGNALING,SI,STAGE_OUT,SO,STOPPED,ST";
constexpr int kNoState = -1;

}  // namespace

Status AddIds(pb::JobFilter& filter, const std::string& list) {
  const std::vector<std::string> items = SplitJobList(list);
  if (items.empty()) return Error{Excerpt(list)};
  for (const std::string& item : items) filter.add_ids(TRY(JobPick::Parse(item)).text);
  return Ok{};
}

Status AddUsers(pb::JobFilter& filter, const std::string& list) {
  const std::vector<std::string> items = SplitList(list);
  if (items.empty()) return Error{Excerpt(list), "the name is empty"};
  for (const std::string& item : items) {
    const std::optional<SystemUser> user = FindUser(item);
    const auto uid = user ? user->uid : ParseNumber<std::uint32_t>(item);
    if (!uid) return Error{Excerpt(item), "this host has no user of that name"};
    filter.add_uids(*uid);
  }
  return Ok{};
}

Status AddStates(pb::JobFilter& filter, const std::string& list) {
  if (SplitList(list).empty()) return Error{Excerpt(list), "the list of states is empty"};
  for (const std::string& item : SplitList(Upper(list))) {
    const int before = filter.states_size();
    std::vector<std::string_view> names;
    for (const JobStateName& row : JobStateNames()) {
      if (item == "ALL" || item == row.name || item == row.code) filter.add_states(row.state);
      names.push_back(row.name);
    }
    if (Contains(Split(kOtherStates, ','), item)) filter.mutable_states()->Add(kNoState);
    if (filter.states_size() == before) return Error{Excerpt(item), "the states are " + Join(names, ", ") + " and ALL"};
  }
  return Ok{};
}

Status SetNodes(pb::JobFilter& filter, const std::string& host_list) {
  const std::vector<std::string> names = TRY(ExpandHostList(host_list));
  if (names.empty()) return Error{"the list of nodes is empty"};
  filter.mutable_nodes()->Assign(names.begin(), names.end());
  return Ok{};
}

// An empty list matches no job, so that `scancel --name="$unset"` is harmless.
Status SetNames(google::protobuf::RepeatedPtrField<std::string>& names, const std::string& list) {
  const std::vector<std::string> items = SplitList(list);
  names.Assign(items.begin(), items.end());
  if (items.size() != 1 || items.front() != list) names.Add(std::string(list));  // A job's name may have commas.
  return Ok{};
}

Status StepPicks::Add(pb::JobFilter& filter, const std::string& list) {
  if (SplitList(list).empty()) return Error{Excerpt(list)};
  for (const std::string& item : SplitJobList(list)) {
    const auto [job, name] = Cut(item, '.');
    const std::optional<std::uint32_t> step = name ? ParseStepName(*name) : std::nullopt;
    if (name && !step) return Error{Excerpt(item), "a step is a number, or batch"};
    JobPick pick = TRY(JobPick::Parse(job));
    filter.add_ids(pick.text);
    names_steps_ |= step.has_value();
    picks_.emplace(std::pair(pick.id, step), std::move(pick));
  }
  return Ok{};
}

bool StepPicks::Has(const pb::Job& job, std::optional<std::uint32_t> step) const {
  if (!names_steps_) return !step;
  for (const JobId id : {FamilyIdOf(job), JobId{job.id()}}) {
    for (auto [pick, end] = picks_.equal_range({id, step}); pick != end; ++pick) {
      if (!pick->second.Among(job).empty()) return true;
    }
  }
  return false;
}

std::vector<const pb::Step*> StepPicks::StepsOf(const JobView& job) const {
  std::vector<const pb::Step*> steps;
  for (const pb::Step& step : job.row->steps()) {
    if (HasWhole(job.job()) || Has(job.job(), step.id())) steps.push_back(&step);
  }
  return steps;
}

OrRefusal<std::uint32_t> FindJobId(std::string_view label) {
  const Result<JobPick> pick = JobPick::Parse(label);
  if (!pick) return Refuse(Refusal::INVALID_JOB, pick.error().hint);
  if (!pick->members) return pick->id.value();
  if (pick->members->size() > 1) return Refuse(Refusal::INVALID_JOB, "name one task");
  pb::ListJobs list;
  list.mutable_filter()->add_ids(pick->text);
  list.mutable_window();
  const JobListing listing = TRY(AskForJobs(list));
  if (listing.jobs.empty()) return Refuse(Refusal::INVALID_JOB);
  return listing.jobs.front().job().id();
}

OrRefusal<pb::StepId> FindStepId(std::string_view label) {
  const auto [job, name] = Cut(label, '.');
  const std::optional<std::uint32_t> step = ParseStepName(name.value_or(""));
  if (!step) return Refuse(Refusal::INVALID_JOB, "write JOB.STEP, as squeue -s lists them");
  pb::StepId id;
  id.set_job(TRY(FindJobId(job)));
  id.set_step(*step);
  return id;
}

OrRefusal<JobListing> AskForJobs(const pb::ListJobs& list) {
  pb::Request request;
  *request.mutable_list_jobs() = list;
  JobListing listing{TRY(AskForPages(request)), {}};
  const Time now = Now();
  for (const pb::Reply* page : listing.replies.pages) {
    for (const pb::JobRow& row : page->jobs().rows()) listing.jobs.push_back({&row, &page->jobs().cluster(), now});
  }
  return listing;
}

OrRefusal<> ForEachListedJob(const pb::ListJobs& list, const std::function<void(const JobView& job)>& visit) {
  pb::Request request;
  *request.mutable_list_jobs() = list;
  const Time now = Now();
  return AskPageByPage(request, [&](Replies replies) {
    const pb::JobPage& page = replies.pages.front()->jobs();
    for (const pb::JobRow& row : page.rows()) visit({&row, &page.cluster(), now});
  });
}

OrRefusal<> ForEachGroupOfJobs(const pb::ListJobs& list,
                               const std::function<void(std::vector<JobView>& group)>& visit) {
  pb::Request request;
  *request.mutable_list_jobs() = list;
  const Time now = Now();
  std::deque<Replies> held;
  std::vector<JobView> group;
  TRY(AskPageByPage(request, [&](Replies replies) {
    const pb::JobPage& page = replies.pages.front()->jobs();
    for (const pb::JobRow& row : page.rows()) {
      if (list.filter().ids().empty() && !group.empty() && FamilyIdOf(group.front().job()) != FamilyIdOf(row.job())) {
        visit(group);
        group.clear();
        held.clear();
      }
      group.push_back({&row, &page.cluster(), now});
    }
    if (!page.rows().empty()) held.push_back(std::move(replies));
  }));
  visit(group);
  return Ok{};
}

Option::Handler PastTimeInto(std::optional<Time>& time) {
  return [&time](const std::string& text) -> Status {
    const Result<Time> read = ParsePastTime(text, Now());
    if (!read) return Error{"Invalid time specification: " + Excerpt(text), read.error().hint};
    time = *read;
    return Ok{};
  };
}

Status Worded(std::string_view words, Status status) {
  if (!status) status.error().message.insert(0, words);
  return status;
}

}  // namespace sluice
