#include "cli/live/job_feed.h"

#include <map>

#include "cli/job_filter.h"
#include "model/family.h"
#include "model/text.h"

namespace sluice {
namespace {

// Jobs that are named. Their listing overlaps the stream, so what is old news is left out.
class NamedJobs {
 public:
  NamedJobs(const JobFeed& feed, JobPicks picks) : feed_(feed), picks_(std::move(picks)) {}

  bool have_all_ended() const { return queued_.empty(); }

  OrRefusal<> CatchUp() {
    std::map<JobId, JobPick> missing = picks_.by_id();
    pb::ListJobs list;
    *list.mutable_filter() = feed_.filter;
    list.mutable_window();
    TRY(ForEachListedJob(list, [&](const JobView& view) {
      missing.erase(JobId{view.job().id()});
      missing.erase(FamilyIdOf(view.job()));
      pb::JobEvent event;
      *event.mutable_job() = view.job();
      event.set_kind(HasEnded(view.job().state())        ? pb::JobEvent::ENDED
                     : view.job().state() == pb::PENDING ? pb::JobEvent::SUBMITTED
                                                         : pb::JobEvent::STARTED);
      Tell(event, view.now);
    }));
    if (!missing.empty()) return Refuse(Refusal::INVALID_JOB, "there is no job " + missing.begin()->second.text);
    return Ok{};
  }

  void Tell(const pb::JobEvent& event, Time time) {
    const pb::Job& job = event.job();
    const Stage stage{job.attempt(), HasEnded(job.state()) ? 2 : job.state() == pb::PENDING ? 0 : 1};
    const auto [known, is_new] = stages_.try_emplace(job.id(), stage);
    if (!is_new && (event.kind() == pb::JobEvent::CHANGED ? stage < known->second : stage <= known->second)) return;
    known->second = stage;
    // Member by member, since an array's waiting record is not heard of once it has no task that is named.
    IndexSet& members = queued_[FamilyIdOf(job)];
    const IndexSet named = picks_.Among(job);
    if (event.kind() == pb::JobEvent::ENDED) {
      members.Remove(named);
    } else {
      members.empty() ? void(members = named) : members.Add(named);
    }
    if (members.empty()) queued_.erase(FamilyIdOf(job));
    feed_.on_event(event, time);
  }

 private:
  using Stage = std::pair<std::uint32_t, int>;

  const JobFeed& feed_;
  const JobPicks picks_;
  std::map<std::uint32_t, Stage> stages_;
  std::map<JobId, IndexSet> queued_;
};

}  // namespace

OrRefusal<> JobFeed::Follow() const {
  pb::Request request;
  *request.mutable_follow_jobs()->mutable_filter() = filter;
  const bool names_jobs = !filter.ids().empty();
  Result<JobPicks> picks = JobPicks::Parse(filter.ids());
  if (!picks) return Refuse(Refusal::INVALID_JOB, picks.error());
  NamedJobs named(*this, *std::move(picks));
  for (bool is_again = false;; is_again = true) {
    bool has_begun = false;
    OrRefusal<> caught_up;
    const auto take = [&](Replies page) {
      const pb::JobEvents& news = page.pages.front()->events();
      if (!std::exchange(has_begun, true)) {
        if (names_jobs) caught_up = named.CatchUp();
        if (!names_jobs && is_again) on_gap();
      }
      if (!caught_up) return false;
      for (const pb::JobEvent& event : news.events())
        names_jobs ? named.Tell(event, FromUnix(news.time())) : on_event(event, FromUnix(news.time()));
      on_pause();
      return !names_jobs || !named.have_all_ended();
    };
    OrRefusal<> followed = AskWhile(request, take, is_again ? Patience{.to_connect = patience} : Patience{});
    if (followed && !caught_up && caught_up.error().code() == Refusal::INVALID_JOB) return caught_up;
    if (followed ? static_cast<bool>(caught_up) : !has_begun) return followed;
  }
}

std::string_view NameOf(pb::JobEvent::Kind kind) {
  constexpr std::string_view kNames[] = {"changed", "submitted", "started", "requeued", "ended"};
  return kNames[pb::JobEvent::Kind_IsValid(kind) ? kind : pb::JobEvent::CHANGED];
}

void WriteJobEvent(const pb::JobEvent& event, Time time, JsonWriter& json) {
  const pb::Job& job = event.job();
  json.Object([&] {
    json.Key("event").Text(NameOf(event.kind()));
    json.Key("time").Integer(ToUnix(time));
    json.Key("job").Text(LabelOf(job));
    json.Key("job_id").Integer(job.id());
    json.Key("state").Text(StateNameOf(job).name);
    json.Key("name").Text(job.request().name());
    json.Key("user").Text(job.user());
    json.Key("account").Text(job.request().account());
    json.Key("partition").Text(PartitionsOf(job));
    json.Key("nodes").Text(job.allocation().node_list());
    if (!HasEnded(job.state())) return;
    json.Key("exit_code").Integer(job.outcome().exit_code());
    json.Key("signal").Integer(job.outcome().signal());
  });
}

}  // namespace sluice
