#include "ctld/job_waiters.h"

#include "model/job.h"
#include "model/refusal.h"

namespace sluice {

// The waiter is listed before the store is read, so an end is seen by one or the other.
void JobWaiters::Add(JobId job, const ChannelPtr& replies) {
  context_.io.Post([this, job, replies] {
    waiting_[job].insert(replies);
    replies->Read([this, job, replies](const std::optional<std::string>& /*hang_up*/) {
      waiting_[job].erase(replies);
      if (waiting_[job].empty()) waiting_.erase(job);
      replies->Close();
    });
    AnswerIfEnded(job, replies);
  });
}

void JobWaiters::Ended(std::vector<JobId> jobs) {
  context_.io.Post([this, jobs = std::move(jobs)] {
    for (const JobId job : jobs) {
      const auto found = waiting_.find(job);
      if (found == waiting_.end()) continue;
      for (const ChannelPtr& replies : found->second) AnswerIfEnded(job, replies);
    }
  });
}

void JobWaiters::AnswerIfEnded(JobId job, const ChannelPtr& replies) {
  context_.Work(replies, [this, job, replies] {
    const std::optional<pb::Job> stored = context_.reader().FindJob(job);
    if (!stored) return Answer(replies, ReplyWith(Refuse(Refusal::INVALID_JOB)));
    if (!HasEnded(stored->state())) return;
    pb::Reply reply;
    *reply.mutable_outcome() = stored->outcome();
    Answer(replies, reply);
  });
}

}  // namespace sluice
