#include "ctld/watchers.h"

#include <spdlog/spdlog.h>
#include "model/job.h"

namespace sluice {
namespace {

// A step should outlast whatever its job outlasts. An allocation that no one uses should not be held for long.
Seconds GraceFor(Subject subject, const Config& config) {
  constexpr Seconds kForAllocation{60};
  const Seconds timeout = config.node_timeout > Seconds{0} ? config.node_timeout : Seconds{300};
  return subject.second ? timeout : std::min(timeout, kForAllocation);
}

pb::Job WorstTaskOf(StoreReader& reader, pb::Job worst) {
  const auto badness = [](const pb::Job& job) {
    return std::pair(job.outcome().exit_code(), job.state() != pb::COMPLETED);
  };
  for (const auto& [place, id] : reader.FamilyRecords({FamilyIdOf(worst)}, Time{})) {
    if (std::optional<pb::Job> task = reader.FindJob(id); task && badness(*task) > badness(worst))
      worst = *std::move(task);
  }
  return worst;
}

}  // namespace

// The watcher is listed before the store is read, so a change is seen by one or the other.
void Watchers::Add(Subject subject, bool attends, bool relayed, const ChannelPtr& replies) {
  context_.io.Post([=, this] {
    const auto watcher = std::make_shared<Watcher>();
    watcher->replies = replies;
    watcher->attends = attends;
    Audience& audience = audiences_[subject];
    audience.watchers.insert(watcher);
    if (attends) audience.grace.reset();
    replies->Read([=, this](const std::optional<std::string>& farewell) {
      replies->Close();
      audiences_[subject].watchers.erase(watcher);
      const bool ended = watcher->told >= 0 && HasEnded(static_cast<pb::JobState>(watcher->told.load()));
      if (attends && !ended && !IsAttended(subject)) relayed && !farewell ? Expect(subject) : Abandon(subject);
      if (audiences_[subject].watchers.empty() && !audiences_[subject].grace) audiences_.erase(subject);
    });
    Tell(subject, watcher);
  });
}

bool Watchers::IsAttended(Subject subject) const {
  const auto found = audiences_.find(subject);
  return found != audiences_.end() && std::ranges::any_of(found->second.watchers, &Watcher::attends);
}

void Watchers::Expect(Subject subject) {
  context_.io.Post([=, this] {
    if (IsAttended(subject)) return;
    audiences_[subject].grace.emplace(context_.io).After(GraceFor(subject, *context_.config()), [=, this] {
      Abandon(subject);
      audiences_[subject].grace.reset();
      if (audiences_[subject].watchers.empty()) audiences_.erase(subject);
    });
  });
}

void Watchers::ExpectAll() {
  constexpr int kJobsInARead = 1000;  // So that no transaction stays open for long.
  StoreReader& reader = context_.reader();
  pb::Job job;
  int seen = 0;
  const auto visit = [&](std::string_view bytes) {
    job.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
    if (job.request().interactive() && !job.request().unattended()) Expect({JobId{job.id()}, std::nullopt});
    google::protobuf::RepeatedPtrField<pb::Step> steps;
    if (HoldsResources(job.state())) reader.ReadSteps(job, true, steps);
    for (const pb::Step& step : steps) Expect({JobId{job.id()}, step.id()});
    return ++seen % kJobsInARead != 0;
  };
  try {
    for (std::int64_t after = 0; reader.ScanQueue(after, std::nullopt, visit);) {
    }
  } catch (const StoreError& failure) {
    spdlog::error("cannot read the queue for jobs whose commands have gone: {}", failure.what());
  }
}

void Watchers::Abandon(Subject subject) {
  engine_.Post([=, this](Cluster& cluster, Time now) {
    cluster.Abandon(subject.first, subject.second, now);
    return [=, this](const Status& stored) {
      if (!stored) Expect(subject);
    };
  });
}

void Watchers::Changed(std::vector<Subject> subjects) {
  context_.io.Post([this, subjects = std::move(subjects)] {
    for (const Subject& subject : subjects) {
      const auto found = audiences_.find(subject);
      if (found == audiences_.end()) continue;
      for (const auto& watcher : found->second.watchers) Tell(subject, watcher);
    }
  });
}

void Watchers::Tell(Subject subject, const std::shared_ptr<Watcher>& watcher) {
  context_.Work(watcher->replies, [=, this] {
    pb::Reply reply;
    if (subject.second) {
      if (auto step = context_.reader().FindStep(subject.first, *subject.second))
        *reply.mutable_step() = *std::move(step);
    } else if (auto job = context_.reader().FindJob(subject.first)) {
      const bool is_array = IsArray(*job) && FamilyIdOf(*job) == subject.first;
      if (is_array && context_.reader().IsQueued(subject.first)) return;
      *reply.mutable_job() = is_array ? WorstTaskOf(context_.reader(), *job) : *std::move(job);
    }
    if (reply.kind_case() == pb::Reply::KIND_NOT_SET)
      return Answer(watcher->replies, ReplyWith(Refuse(Refusal::INVALID_JOB)));
    if (IsConfiguring(reply.job())) reply.mutable_job()->set_state(pb::PENDING);  // Its nodes are not ready for it.
    const pb::JobState state = subject.second ? reply.step().state() : reply.job().state();
    if (watcher->told.exchange(state) == state) return;
    reply.set_more(!HasEnded(state));
    reply.more() ? watcher->replies->Write(reply.SerializeAsString()) : Answer(watcher->replies, reply);
  });
}

}  // namespace sluice
