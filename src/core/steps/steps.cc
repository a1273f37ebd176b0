#include "core/steps/steps.h"

#include "core/orders.h"
#include "core/steps/layout.h"
#include "model/job.h"
#include "model/step.h"

namespace sluice {
namespace {

Time DeadlineOf(const pb::Step& step) {
  const TimeLimit limit = step.has_time_limit_minutes() ? TimeLimit{step.time_limit_minutes()} : TimeLimit::Unlimited();
  return limit.unlimited() ? Time::max() : FromUnix(step.start_time()) + limit.duration() + Seconds{1};
}

pb::Outcome OutcomeOf(const pb::Step& step, const std::map<std::string, pb::StepEnd>& reports) {
  pb::Outcome own;
  bool stopped = std::cmp_less(reports.size(), step.shares_size());
  bool out_of_memory = false;
  for (const auto& [node, end] : reports) {
    if (Badness(end.exit_code(), end.signal()) > Badness(own.exit_code(), own.signal())) {
      own.set_exit_code(end.exit_code());
      own.set_signal(end.signal());
    }
    own.set_end_time(std::max(own.end_time(), end.end_time()));
    AddUsage(*own.mutable_usage(), end.usage(), node);
    stopped |= end.terminated();
    out_of_memory |= end.out_of_memory();
  }
  own.set_state(own.signal() != 0 || stopped ? pb::CANCELLED : own.exit_code() != 0 ? pb::FAILED : pb::COMPLETED);
  if (stopped) own.MergeFrom(step.outcome());
  if (out_of_memory && !own.has_cancelled_by()) own.set_state(pb::OUT_OF_MEMORY);
  return own;
}

}  // namespace

void Steps::Restore(pb::Step step) {
  const Key key{JobId{step.job()}, step.id()};
  if (step.state() == pb::RUNNING) alarms_.emplace(DeadlineOf(step), key);
  running_[key].step = std::move(step);
}

const pb::Step* Steps::Find(JobId job, std::uint32_t id) const {
  const auto found = running_.find({job, id});
  return found == running_.end() ? nullptr : &found->second.step;
}

const pb::Step* Steps::FindKey(JobId job, const std::string& key) const {
  for (const auto& [id, running] : Of(job)) {
    if (running.step.key() == key) return &running.step;
  }
  return nullptr;
}

OrRefusal<pb::Step> Steps::Create(const pb::Job& job, const pb::StepRequest& request, Time now) {
  const JobId id{job.id()};
  if (request.interactive() ? Find(id, kInteractiveStep) != nullptr
                            : job.allocation().steps_made() >= std::min(config_.max_step_count, kFirstCopyStep)) {
    return Refuse(Refusal::TOO_MANY_STEPS, request.interactive()
                                               ? "the job has an interactive step already"
                                               : "MaxStepCount is " + std::to_string(config_.max_step_count));
  }
  std::vector<const pb::Step*> others;
  for (const auto& [key, running] : Of(id)) others.push_back(&running.step);
  pb::Step step = TRY(LayOutStep(config_, job, request, others));
  step.set_job(job.id());
  step.set_attempt(job.attempt());
  step.set_id(request.interactive() ? kInteractiveStep : job.allocation().steps_made());
  step.set_state(pb::RUNNING);
  step.set_name(request.name());
  step.set_key(request.key());
  step.set_start_time(ToUnix(now));
  if (request.has_time_limit_minutes()) step.set_time_limit_minutes(request.time_limit_minutes());
  Restore(*journal_.batch.add_steps() = step);
  return step;
}

void Steps::MarkEnding(pb::Step& step, const pb::Outcome& outcome) {
  if (step.state() != pb::RUNNING) return;
  alarms_.erase({DeadlineOf(step), {JobId{step.job()}, step.id()}});
  step.set_state(pb::COMPLETING);
  *step.mutable_outcome() = outcome;
  *journal_.batch.add_steps() = step;
}

void Steps::Stop(JobId job, std::uint32_t id, const pb::Outcome& outcome, bool at_once) {
  Running& running = running_.at({job, id});
  MarkEnding(running.step, outcome);
  for (const pb::StepShare& held : running.step.shares()) Terminate(running, held.share().node(), at_once);
}

void Steps::Terminate(const Running& running, const std::string& node, bool at_once) {
  const pb::Step& step = running.step;
  if (pb::Order* order =
          running.reports.contains(node) ? nullptr : AddOrder(node, JobId{step.job()}, step.attempt(), step.id())) {
    order->mutable_terminate()->set_why(WhyStopped(step.outcome()));
    order->mutable_terminate()->set_at_once(at_once);
  }
}

void Steps::Signal(const pb::Step& step, int signal) {
  for (const pb::StepShare& held : step.shares()) {
    if (pb::Order* order = AddOrder(held.share().node(), JobId{step.job()}, step.attempt(), step.id()))
      order->mutable_signal()->set_number(signal);
  }
}

std::optional<pb::Step> Steps::Report(const std::string& node, const pb::StepEnd& end, Time now) {
  const auto found = running_.find({JobId{end.id().job()}, end.step()});
  const auto is_here = [&](const pb::StepShare& held) { return held.share().node() == node; };
  if (found == running_.end() || found->second.step.attempt() != end.id().attempt() ||
      std::ranges::none_of(found->second.step.shares(), is_here)) {
    if (pb::Order* order = AddOrder(node, JobId{end.id().job()}, end.id().attempt(), end.step()))
      order->mutable_forget();
    return std::nullopt;
  }
  found->second.reports[node] = end;
  if (std::cmp_less(found->second.reports.size(), found->second.step.shares_size())) return std::nullopt;
  return End(found->first, now);
}

pb::Step Steps::End(Key key, Time now) {
  auto [step, reports] = std::move(running_.extract(key).mapped());
  alarms_.erase({DeadlineOf(step), key});
  pb::Outcome& outcome = *step.mutable_outcome() = OutcomeOf(step, reports);
  outcome.set_end_time(
      std::max(step.start_time(), reports.empty() ? ToUnix(now) : std::min(outcome.end_time(), ToUnix(now))));
  step.set_state(outcome.state());
  step.clear_key();
  for (pb::StepShare& held : *step.mutable_shares()) held.clear_slots();
  for (const auto& [node, end] : reports) {
    if (pb::Order* order = AddOrder(node, key.first, step.attempt(), step.id())) order->mutable_forget();
  }
  return *journal_.batch.add_steps() = std::move(step);
}

void Steps::RepeatOrders(JobId job, const std::string& node) {
  for (const auto& [key, running] : Of(job)) {
    const auto is_here = [&](const pb::StepShare& held) { return held.share().node() == node; };
    if (running.step.state() == pb::COMPLETING && std::ranges::any_of(running.step.shares(), is_here))
      Terminate(running, node, false);
  }
}

void Steps::JobIsEnding(const pb::Job& job) {
  pb::Outcome outcome;
  outcome.set_state(job.outcome().state() == pb::NODE_FAIL ? pb::NODE_FAIL : pb::CANCELLED);
  if (outcome.state() == pb::NODE_FAIL) outcome.set_explanation(job.outcome().explanation());
  for (const auto& entry : Of(JobId{job.id()})) MarkEnding(running_.at(entry.first).step, outcome);
}

void Steps::JobHasEnded(JobId job, Time now) {
  while (!Of(job).empty()) End(Of(job).begin()->first, now);
}

void Steps::EnforceTimeLimits(Time now) {
  pb::Outcome outcome;
  outcome.set_state(pb::TIMEOUT);
  while (NextAlarm() <= now) {
    const auto [job, id] = alarms_.begin()->second;
    Stop(job, id, outcome, false);
  }
}

pb::Order* Steps::AddOrder(const std::string& node, JobId job, std::uint32_t attempt, std::uint32_t step) {
  pb::Order* order = OrderTo(config_, nodes_, journal_, node, job, attempt);
  if (order != nullptr) order->set_step(step);
  return order;
}

}  // namespace sluice
