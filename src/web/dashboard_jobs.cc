// The dashboard's queue, and its page for one job.
#include "cli/why/inquiry.h"
#include "cli/why/sentences.h"
#include "model/efficiency.h"
#include "model/family.h"
#include "model/step.h"
#include "model/text.h"
#include "model/tres_list.h"
#include "os/process.h"
#include "web/dashboard.h"

namespace sluice {
namespace {

constexpr std::uint32_t kJobsOnAPage = 50;

Json MomentOrNull(std::optional<Time> time) { return time ? Json(ToUnix(*time)) : Json(); }

Json Summary(const JobView& view) {
  const pb::Job& job = view.job();
  const std::string& tres = job.has_allocation() ? job.allocation().tres() : view.row->requested_tres();
  return {{"job", view.Label()},
          {"link", IsFolded(job) ? std::to_string(job.family().id()) : view.Label()},
          {"name", job.request().name()},
          {"user", job.user()},
          {"account", job.request().account()},
          {"partition", PartitionsOf(job)},
          {"state", StateNameOf(job).name},
          {"reason", job.state() == pb::PENDING ? view.BriefReason() : ""},
          {"nodes", job.allocation().node_list()},
          {"node_count", job.size().nodes()},
          {"cpus", job.size().cpus()},
          {"gpus", CountIn(tres, "gres/gpu")},
          {"elapsed", view.Elapsed().count()},
          {"limit", LimitOf(job).unlimited() ? Json() : Json(LimitOf(job).duration().count())},
          {"start", MomentOrNull(view.StartTime())}};
}

Status ChooseQueued(const WebCall& call, pb::JobFilter& filter) {
  const std::string states = call.Parameter("state");
  TRY(Worded("there is no state ", AddStates(filter, states.empty() ? "PD,R,CG,S,CF" : states)));
  if (const std::string users = call.Parameter("user"); !users.empty())
    TRY(Worded("there is no user ", AddUsers(filter, users)));
  for (const auto& [name, list] :
       {std::pair("account", filter.mutable_accounts()), std::pair("name", filter.mutable_names()),
        std::pair("partition", filter.mutable_partitions())}) {
    if (!call.Parameter(name).empty()) TRY(SetNames(*list, call.Parameter(name)));
  }
  return Ok{};
}

// Of the last day, the newest first.
OrRefusal<Json> LatelyEnded(const WebCall& call) {
  constexpr std::size_t kMostShown = 10;
  pb::ListJobs list;
  list.mutable_filter()->add_uids(call.user.uid);
  list.mutable_window()->set_since(ToUnix(Now() - std::chrono::days{1}));
  std::map<std::pair<std::int64_t, std::uint32_t>, Json, std::greater<>> newest;
  TRY(ForEachListedJob(list, [&](const JobView& view) {
    if (!HasEnded(view.job().state())) return;
    newest[{view.job().outcome().end_time(), view.job().id()}] = Summary(view);
    if (newest.size() > kMostShown) newest.erase(std::prev(newest.end()));
  }));
  Json jobs = Json::array();
  for (const auto& [end, job] : newest) jobs.push_back(job);
  return Json{{"jobs", jobs}, {"next", Json()}};
}

Json Fraction(double part, double whole) { return whole > 0 ? Json(part / whole) : Json(); }

Json EfficiencyOf(const pb::Job& job) {
  if (!job.has_allocation() || !HasEnded(job.state())) return {};
  const Efficiency used(job);
  return {
      {"cpu", Fraction(used.cpu_seconds, used.cpus * used.seconds)},
      {"memory", Fraction(used.peak_bytes, used.memory_bytes)},
      {"time", LimitOf(job).unlimited() ? Json()
                                        : Fraction(used.seconds, static_cast<double>(LimitOf(job).duration().count()))},
      {"gpu", used.gpu_busy ? Json(*used.gpu_busy) : Json()},
      {"fitting", FittingRequest(job)}};
}

Json StepsOf(const JobView& view) {
  constexpr int kMostShown = 200;
  Json steps = Json::array();
  const auto& all = view.row->steps();
  for (int at = std::max(all.size() - kMostShown, 0); at < all.size(); ++at) {
    const pb::Step& step = all[at];
    const bool has_ended = HasEnded(step.state());
    steps.push_back({{"step", StepName(step.id())},
                     {"name", step.name()},
                     {"state", NameOf(step.state()).name},
                     {"nodes", step.node_list()},
                     {"start", step.start_time()},
                     {"end", has_ended ? Json(step.outcome().end_time()) : Json()},
                     {"exit_code", has_ended ? Json(step.outcome().exit_code()) : Json()},
                     {"peak_bytes", step.outcome().usage().peak_memory_bytes()}});
  }
  return steps;
}

}  // namespace

OrRefusal<Json> QueuePage(const WebCall& call) {
  if (call.Parameter("state") == "ended") return LatelyEnded(call);
  pb::ListJobs list;
  TRY(OrBadRequest(ChooseQueued(call, *list.mutable_filter())));
  if (std::ranges::any_of(list.filter().states(), [](int state) { return HasEnded(static_cast<pb::JobState>(state)); }))
    return BadRequest({"this page has only the jobs that are in the queue"});
  list.set_parts(pb::REQUESTED_TRES);
  list.set_after_id(ParseNumber<std::uint32_t>(call.Parameter("after")).value_or(0));
  list.set_most(kJobsOnAPage + 1);
  JobListing listing = TRY(AskForJobs(list));
  Json page = {{"jobs", Json::array()}, {"next", Json()}};
  if (listing.jobs.size() > kJobsOnAPage) {
    listing.jobs.erase(listing.jobs.begin() + kJobsOnAPage, listing.jobs.end());
    page["next"] = listing.jobs.back().job().id();
  }
  for (const JobView& view : listing.jobs) page["jobs"].push_back(Summary(view));
  return page;
}

OrRefusal<Json> JobPage(const WebCall& call) {
  const Inquiry found = TRY(InquireAfter(call.subject, pb::ALL_STEPS | pb::REQUESTED_TRES | pb::SHARES));
  const JobView& view = found.view;
  const pb::Job& job = view.job();
  Json page = Summary(view);
  page.update({{"now", ToUnix(view.now)},
               {"qos", job.request().qos()},
               {"tres", job.has_allocation() ? job.allocation().tres() : view.row->requested_tres()},
               {"priority", view.row->priority()},
               {"restarts", job.attempt()},
               {"folder", view.details().work_dir()},
               {"output", view.StreamPath(&StreamPaths::output)},
               {"comment", view.details().comment()},
               {"submitted", job.submit_time()},
               {"eligible", MomentOrNull(view.EligibleTime())},
               {"end", MomentOrNull(view.EndTime())},
               {"has_started", job.has_allocation()},
               {"has_ended", HasEnded(job.state())},
               {"held", view.IsHeld()},
               {"why", SayWhy(view, found.diagnosis)},
               {"steps", StepsOf(view)},
               {"efficiency", EfficiencyOf(job)},
               {"members", Json::object()}});
  if (found.diagnosis.has_expected_start()) page["start"] = found.diagnosis.expected_start();
  std::map<std::string, std::uint64_t> members;
  for (const JobView& each : found.listing.jobs)
    members[std::string(StateNameOf(each.job()).name)] += MembersOf(each.job()).size();
  if (found.listing.jobs.size() > 1 || IsFolded(job)) page["members"] = members;
  return page;
}

}  // namespace sluice
