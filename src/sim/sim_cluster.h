// The real core on a fake clock, disk and nodes. Each call returns when the cluster has nothing more to do.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <deque>
#include "core/cluster.h"
#include "sim/sim_disk.h"

namespace sluice {

struct SimNode {
  using Attempt = std::pair<std::uint32_t, std::uint32_t>;  // Job and attempt.

  bool connected = false;
  int boots = 0;
  bool obeys_terminate = true;
  std::map<Attempt, pb::Job> running;
  std::map<Attempt, pb::AttemptEnd> ended;
  std::map<std::pair<Attempt, std::uint32_t>, pb::StepEnd> steps_ended;
  std::map<Attempt, int> starts;  // Of scripts. Kept across reboots, to count what ran twice.
  std::vector<pb::Signal> signals;
  std::map<Attempt, std::uint32_t> warned_of_limit;

  // On a slow line, messages wait here until they are delivered. As on a stream they keep their order, and are lost
  // only when the connection is.
  bool is_slow = false;
  std::deque<pb::Order> orders_under_way;
  std::deque<pb::NodeMessage> reports_under_way;
};

class SimCluster {
 public:
  // A real store may be given every batch too, and is then what a new controller starts from.
  struct RealStore {
    std::function<void(const pb::Batch&)> commit;
    std::function<pb::StoredState()> load;
  };
  // Every node starts connected.
  explicit SimCluster(Config config, RealStore store = {});

  // Gives the core an event, and returns the core's answer. `stored` says afterwards whether that answer stands.
  template <class Event>
  auto Do(Event event) {
    auto answer = event(*cluster_, now_);
    Settle();
    return answer;
  }
  bool stored() const { return stored_; }

  // A second submission with the same key is a retry of the first.
  OrRefusal<JobId> Submit(const Caller& caller, const pb::JobRequest& request, bool hold = false, std::string key = {});
  OrRefusal<> Control(const Caller& caller, JobId job, pb::ControlJobs::Action action);
  OrRefusal<JobId> Submit(pb::Submit submit, const Caller& caller);
  // `jobs` is one id, as scancel takes it. The error is the first of the refusals.
  OrRefusal<> Control(const Caller& caller, const std::string& jobs, const pb::ControlJobs& control);
  OrRefusal<> UpdateNodes(const Caller& caller, const std::string& nodes, pb::UpdateNodes::State state);

  void Advance(Seconds time);
  // The job's script ends on its node, which reports that if it can.
  void Finish(JobId job, std::uint32_t exit_code = 0);
  // Likewise for a step's tasks on one node.
  void FinishStep(const pb::Step& step, NodeId id, std::uint32_t exit_code = 0);

  // The next message on a slow line arrives. One that is `repeated` will arrive again.
  void DeliverOrder(NodeId node, bool repeated = false);
  void DeliverReport(NodeId node, bool repeated = false);
  // The controller's clock is set, forwards or back.
  void SetClock(Time time);
  void Disconnect(NodeId node);
  void Connect(NodeId node);
  // It forgets its jobs, and stays disconnected.
  void Reboot(NodeId node);
  // A node that is new starts out of touch.
  OrRefusal<pb::Notices> Reconfigure(const Caller& caller, Config changed);
  // Only what was committed survives.
  void CrashAndRestartController(std::optional<Config> changed = std::nullopt);
  void FailNextCommit() { fail_next_commit_ = true; }
  // As if the controller died between a commit and its effects.
  void CrashAfterNextCommit() { crash_after_next_commit_ = true; }

  // As a listing would show it.
  pb::JobRow Row(JobId job);
  const Config& config() const { return *cluster_->config(); }
  const Cluster& core() const { return *cluster_; }
  const SimDisk& disk() const { return disk_; }
  SimNode& node(NodeId id) { return nodes_[config()[id].name]; }
  Time now() const { return now_; }

  // If it is set, a call gives the scheduler only so many slices, of a step each. The next event then finds it in a
  // pass.
  std::optional<int> slices_for_a_call;
  std::vector<MailOrder> mails;
  // If it is set, the controller's hooks gather here for the caller to answer. Otherwise they succeed at once.
  std::optional<std::vector<HookOrder>> slow_hooks;

 private:
  void Reload();
  void Greet(NodeId id);
  void Settle();
  void Report(NodeId id, const pb::NodeMessage& message);
  void Obey(NodeId id, const pb::Order& order);
  void End(NodeId id, SimNode::Attempt attempt, pb::AttemptEnd end);
  void EndStep(NodeId id, SimNode::Attempt attempt, std::uint32_t step, pb::StepEnd end);

  Config from_files_;
  const RealStore store_;
  Time now_ = FromUnix(1'800'000'000);
  SimDisk disk_;
  std::unique_ptr<Cluster> cluster_;
  std::map<std::string, SimNode> nodes_;
  int keys_made_ = 0;
  bool stored_ = true;
  bool fail_next_commit_ = false;
  bool crash_after_next_commit_ = false;
};

}  // namespace sluice
