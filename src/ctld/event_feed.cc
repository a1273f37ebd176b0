#include "ctld/event_feed.h"

#include "os/process.h"

namespace sluice {
namespace {

// What of a batch the events follow from.
struct News {
  std::vector<pb::JobEvent> ToEvents() {
    std::vector<pb::JobEvent> events;
    for (const std::string& bytes : jobs) {
      pb::JobEvent& event = events.emplace_back();
      pb::Job& job = *event.mutable_job();
      job.ParseFromString(bytes);
      if (HasEnded(job.state())) {
        event.set_kind(job.requeue_cause().empty() ? pb::JobEvent::ENDED : pb::JobEvent::REQUEUED);
      } else if ((job.state() == pb::PENDING ? submitted : started).erase(job.id()) > 0) {
        event.set_kind(job.state() == pb::PENDING ? pb::JobEvent::SUBMITTED : pb::JobEvent::STARTED);
      }
      job.clear_amended();
    }
    return events;
  }

  std::vector<std::string> jobs;
  std::set<std::uint32_t> submitted;
  std::set<std::uint32_t> started;
};

}  // namespace

// It is counted on the core's thread and admitted after the commit, so every change is in the store or in its events.
OrRefusal<> EventFeed::Add(const Sight& sight, const pb::FollowJobs& request, const ChannelPtr& replies) {
  constexpr int kMostFollowers = 10'000;
  Result<JobPicks> picks = JobPicks::Parse(request.filter().ids());
  if (!picks) return Refuse(Refusal::INVALID_JOB, picks.error());
  if (following_ >= kMostFollowers) return Refuse(Refusal::ASK_AGAIN, "too many commands follow jobs already");
  std::call_once(started_, [this] {
    loop_.Post(GiveWayToOtherThreads);
    loop_.RunOnThreads(1);
  });
  engine_.Post([this, follower = Follower{replies, sight, JobMatcher(request.filter()), *std::move(picks),
                                          request.only_pulse()}](Cluster&, Time) {
    ++following_;
    if (!follower.only_pulse) ++wanting_events_;
    return [this, follower](const Status&) { loop_.Post([this, follower] { Admit(follower); }); };
  });
  return Ok{};
}

void EventFeed::Admit(const Follower& follower) {
  if (followers_.empty()) KeepAlive();
  const auto place = followers_.insert(followers_.end(), follower);
  Tell(follower, {});
  follower.replies->Read([this, place](const std::optional<std::string>& /*hang_up*/) {
    loop_.Post([this, place] {
      place->replies->Abort();
      --following_;
      if (!place->only_pulse) --wanting_events_;
      followers_.erase(place);
    });
  });
}

Task EventFeed::Note(const Journal& journal) {
  if (following_ == 0 || journal.changes() == 0) return {};
  const auto news = std::make_shared<News>();
  if (wanting_events_ > 0) {
    for (const pb::JobChange& change : journal.batch.jobs()) news->jobs.push_back(change.job());
    for (const pb::NewSubmission& each : journal.batch.submissions()) news->submitted.insert(each.job_id());
    for (const auto& [job, wait] : journal.counts.waits) news->started.insert(job.value());
  }
  return [this, news] { loop_.Post([this, news] { Publish(news->ToEvents()); }); };
}

void EventFeed::Publish(const std::vector<pb::JobEvent>& events) {
  Pulse();
  for (const Follower& follower : followers_) {
    if (follower.only_pulse) continue;
    pb::Reply reply;
    for (const pb::JobEvent& event : events) {
      const pb::Job& job = event.job();
      if ((follower.picks.empty() || !follower.picks.Among(job).empty()) && follower.matches(job) &&
          follower.sight.Sees(job))
        *reply.mutable_events()->add_events() = event;
    }
    if (reply.has_events()) Tell(follower, std::move(reply));
  }
}

void EventFeed::Pulse() {
  if (std::exchange(pulse_is_due_, true)) return;
  pulse_.After(last_pulse_ + Seconds{1} - std::chrono::steady_clock::now(), [this] {
    pulse_is_due_ = false;
    last_pulse_ = std::chrono::steady_clock::now();
    pb::Reply reply;
    reply.mutable_events()->set_changed(true);
    for (const Follower& follower : followers_) follower.only_pulse ? Tell(follower, reply) : void();
  });
}

void EventFeed::KeepAlive() {
  keep_alive_.After(Seconds{15}, [this] {
    for (const Follower& follower : followers_) Tell(follower, {});
    if (!followers_.empty()) KeepAlive();
  });
}

// One who does not keep up is dropped, and so learns that events are missing.
void EventFeed::Tell(const Follower& follower, pb::Reply reply) {
  constexpr std::size_t kMostUnsent = 4 * kMiB;
  if (*follower.unsent > kMostUnsent) return follower.replies->Abort();
  reply.set_more(true);
  reply.mutable_events()->set_time(ToUnix(Now()));
  std::string bytes = reply.SerializeAsString();
  const std::size_t size = bytes.size();
  *follower.unsent += size;
  follower.replies->Write(std::move(bytes), [unsent = follower.unsent, size](bool /*sent*/) { *unsent -= size; });
}

}  // namespace sluice
