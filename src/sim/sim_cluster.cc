#include "sim/sim_cluster.h"

#include <csignal>

#include "model/job.h"

namespace sluice {
namespace {

pb::AttemptId IdOf(SimNode::Attempt attempt) {
  pb::AttemptId id;
  id.set_job(attempt.first);
  id.set_attempt(attempt.second);
  return id;
}

}  // namespace

SimCluster::SimCluster(Config config, RealStore store) : from_files_(std::move(config)), store_(std::move(store)) {
  for (const NodeConfig& declared : from_files_.nodes) nodes_[declared.name].connected = true;
  CrashAndRestartController();
}

OrRefusal<JobId> SimCluster::Submit(const Caller& caller, const pb::JobRequest& request, bool hold, std::string key) {
  pb::Submit submit;
  *submit.mutable_request() = request;
  submit.set_hold(hold);
  submit.set_key(std::move(key));
  return Submit(std::move(submit), caller);
}

OrRefusal<JobId> SimCluster::Submit(pb::Submit submit, const Caller& caller) {
  if (submit.key().empty()) submit.set_key("made " + std::to_string(++keys_made_));
  NewJob fresh = TRY(NewJob::From(std::move(submit), caller.uid));
  disk_.LookUp(fresh.history);
  fresh.stored_under_key = disk_.FindKey(fresh.key());
  const pb::Submitted submitted =
      TRY(Do([&](Cluster& cluster, Time now) { return cluster.Submit(caller, std::move(fresh), now); }));
  if (!stored_) return Refuse(Refusal::NOT_STORED);
  return JobId{submitted.job_id()};
}

OrRefusal<> SimCluster::Control(const Caller& caller, JobId job, pb::ControlJobs::Action action) {
  pb::ControlJobs control;
  control.set_action(action);
  return Control(caller, std::to_string(job.value()), control);
}

OrRefusal<> SimCluster::Control(const Caller& caller, const std::string& jobs, const pb::ControlJobs& control) {
  const JobPick pick = *JobPick::Parse(jobs);
  JobCommand command(control);
  TRY(command.ReadUpdate());
  for (const JobId id : command.requeues() ? disk_.RecordsOf(pick.id) : std::set<JobId>()) {
    const std::optional<pb::Job> job = disk_.FindJob(id);
    if (!job || !HasEnded(job->state())) continue;
    command.history.to_requeue.emplace(pick.id, *job);
    command.history.standings.try_emplace(FamilyIdOf(*job));
  }
  disk_.LookUp(command.history);
  const pb::JobRefusals refusals = TRY(Do([&](Cluster& cluster, Time now) {
    return cluster.ControlJobs(caller, {&pick, 1}, command, now);
  }));
  if (!refusals.entries().empty()) return refusals.entries(0).refusal();
  return Ok{};
}

OrRefusal<> SimCluster::UpdateNodes(const Caller& caller, const std::string& nodes, pb::UpdateNodes::State state) {
  pb::UpdateNodes update;
  update.set_nodes(nodes);
  update.set_state(state);
  update.set_reason("simulated");
  return Do([&](Cluster& cluster, Time now) { return cluster.UpdateNodes(caller, update, now); });
}

void SimCluster::Advance(Seconds time) {
  for (const Time until = now_ + time; now_ < until;) {
    now_ = std::clamp(cluster_->NextAdvance().value_or(until), now_ + Seconds{1}, until);
    Settle();
  }
}

void SimCluster::Finish(JobId job, std::uint32_t exit_code) {
  pb::AttemptEnd end;
  end.set_exit_code(exit_code);
  for (std::uint32_t index = 0; index < config().nodes.size(); ++index) {
    const auto& running = node(NodeId{index}).running;
    const auto found = running.lower_bound({job.value(), 0});
    if (found == running.end() || found->first.first != job.value()) continue;
    if (RunsScriptOn(found->second, config().nodes[index].name)) End(NodeId{index}, found->first, end);
  }
  Settle();
}

void SimCluster::FinishStep(const pb::Step& step, NodeId id, std::uint32_t exit_code) {
  pb::StepEnd end;
  end.set_exit_code(exit_code);
  EndStep(id, {step.job(), step.attempt()}, step.id(), end);
  Settle();
}

void SimCluster::EndStep(NodeId id, SimNode::Attempt attempt, std::uint32_t step, pb::StepEnd end) {
  *end.mutable_id() = IdOf(attempt);
  end.set_step(step);
  end.set_end_time(ToUnix(now_));
  pb::NodeMessage message;
  *message.add_steps_ended() = node(id).steps_ended.try_emplace({attempt, step}, end).first->second;
  Report(id, message);
}

void SimCluster::Report(NodeId id, const pb::NodeMessage& message) {
  if (!node(id).connected) return;
  node(id).is_slow ? node(id).reports_under_way.push_back(message) : cluster_->NodeReported(id, message, now_);
}

void SimCluster::DeliverOrder(NodeId id, bool repeated) {
  std::deque<pb::Order>& orders = node(id).orders_under_way;
  if (orders.empty()) return;
  const pb::Order order = orders.front();
  if (!repeated) orders.pop_front();
  Obey(id, order);
  Settle();
}

void SimCluster::DeliverReport(NodeId id, bool repeated) {
  std::deque<pb::NodeMessage>& reports = node(id).reports_under_way;
  if (reports.empty()) return;
  cluster_->NodeReported(id, reports.front(), now_);
  if (!repeated) reports.pop_front();
  Settle();
}

void SimCluster::SetClock(Time time) {
  now_ = time;
  Settle();
}

// Orders that are under way may still reach it, although the controller has given it up.
void SimCluster::Disconnect(NodeId id) {
  node(id).reports_under_way.clear();
  if (std::exchange(node(id).connected, false)) cluster_->NodeDisconnected(id, now_);
  Settle();
}

void SimCluster::Connect(NodeId id) {
  node(id).connected = true;
  Greet(id);
  Settle();
}

void SimCluster::Reboot(NodeId id) {
  node(id).orders_under_way.clear();
  node(id).running.clear();
  node(id).ended.clear();
  node(id).steps_ended.clear();
  ++node(id).boots;
  Disconnect(id);
}

void SimCluster::CrashAndRestartController(std::optional<Config> changed) {
  cluster_.reset();
  if (changed) from_files_ = *std::move(changed);
  Reload();
  Settle();
}

OrRefusal<pb::Notices> SimCluster::Reconfigure(const Caller& caller, Config changed) {
  return Do([&](Cluster& cluster, Time now) {
    OrRefusal<pb::Notices> notices = cluster.Reconfigure(caller, changed, now);
    if (notices) from_files_ = std::move(changed);
    for (std::uint32_t index = 0; index < config().nodes.size(); ++index) {
      if (const NodeId id{index}; node(id).connected && !cluster.nodes()[id].connected) Greet(id);
    }
    return notices;
  });
}

pb::JobRow SimCluster::Row(JobId job) {
  pb::JobRow row;
  *row.mutable_job() = disk_.FindJob(job).value_or(pb::Job());
  cluster_->ViewQueue(now_).Explain(row.job(), row, now_);
  return row;
}

void SimCluster::Reload() {
  cluster_ = std::make_unique<Cluster>(from_files_, store_.load ? store_.load() : disk_.Load(), now_);
  for (std::uint32_t index = 0; index < config().nodes.size(); ++index) {
    SimNode& host = node(NodeId{index});
    host.reports_under_way.clear();
    host.connected &= !host.is_slow;  // It has yet to notice, and goes on with the old controller's orders.
    if (host.connected) Greet(NodeId{index});
  }
}

void SimCluster::Greet(NodeId id) {
  node(id).orders_under_way.clear();
  node(id).reports_under_way.clear();
  pb::Hello hello;
  hello.set_incarnation(std::to_string(node(id).boots));
  for (const auto& [attempt, job] : node(id).running) *hello.add_running() = IdOf(attempt);
  for (const auto& [attempt, end] : node(id).ended) *hello.add_ended() = end;
  for (const auto& [step, end] : node(id).steps_ended) *hello.add_steps_ended() = end;
  cluster_->NodeConnected(id, hello, now_);
}

void SimCluster::Settle() {
  stored_ = true;
  for (int slices = 1;; ++slices) {
    cluster_->SetSlice(slices_for_a_call ? 1 : Scheduler::kSlice);
    cluster_->Advance(now_);
    const Journal journal = cluster_->TakeJournal();
    const bool may_rest =
        cluster_->NextAdvance().value_or(Time::max()) > now_ || (slices_for_a_call && slices >= *slices_for_a_call);
    if (journal.changes() == 0 && !journal.has_orders() && may_rest) return;
    const bool fails = journal.changes() > 0 && std::exchange(fail_next_commit_, false);
    if (!fails) disk_.Commit(journal.batch);
    if (!fails && store_.commit && journal.changes() > 0) store_.commit(journal.batch);
    if (fails || (journal.changes() > 0 && std::exchange(crash_after_next_commit_, false))) {
      stored_ &= slices > 1;
      Reload();
      continue;
    }
    mails.insert(mails.end(), journal.mails.begin(), journal.mails.end());
    for (const HookOrder& order : journal.hooks)
      slow_hooks ? slow_hooks->push_back(order) : cluster_->HookEnded(order, Ok{}, now_);
    for (NodeOrder order : journal.orders) {
      if (order.job) order.order.mutable_launch()->mutable_job()->ParseFromString(order.job->packed);
      const std::optional<NodeId> id = config().FindNode(order.node);
      if (!id || !node(*id).connected) continue;
      node(*id).is_slow ? node(*id).orders_under_way.push_back(order.order) : Obey(*id, order.order);
    }
  }
}

void SimCluster::Obey(NodeId id, const pb::Order& order) {
  SimNode& host = node(id);
  const SimNode::Attempt attempt{order.id().job(), order.id().attempt()};
  if (order.has_step() && !order.has_signal()) {
    pb::StepEnd end;
    end.set_terminated(true);
    end.set_signal(order.terminate().at_once() ? SIGKILL : SIGTERM);
    return order.has_forget() ? void(host.steps_ended.erase({attempt, order.step()}))
                              : EndStep(id, attempt, order.step(), end);
  }
  if (order.has_forget()) host.ended.erase(attempt);
  if (const std::uint32_t limit = order.signal().limit_minutes();
      order.has_signal() && (limit == 0 || limit > host.warned_of_limit[attempt])) {
    host.signals.push_back(order.signal());
    if (limit != 0) host.warned_of_limit[attempt] = limit;
  }
  if (host.ended.contains(attempt)) return;
  const bool starts = order.has_launch() && host.running.emplace(attempt, order.launch().job()).second;
  if (starts && order.launch().share() == 0) ++host.starts[attempt];
  if (order.has_terminate() && host.obeys_terminate) {
    pb::AttemptEnd end;
    end.set_terminated(true);
    host.running.contains(attempt) ? end.set_signal(SIGTERM) : end.set_cause(pb::AttemptEnd::LOST);
    End(id, attempt, end);
  }
}

void SimCluster::End(NodeId id, SimNode::Attempt attempt, pb::AttemptEnd end) {
  *end.mutable_id() = IdOf(attempt);
  end.set_end_time(ToUnix(now_));
  node(id).running.erase(attempt);
  pb::NodeMessage message;
  *message.add_ended() = node(id).ended[attempt] = std::move(end);
  Report(id, message);
}

}  // namespace sluice
