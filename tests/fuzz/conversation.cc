// A libFuzzer target for the core, as far as well-formed messages reach into it. scripts/fuzz runs it.
#include <array>

#include "config/load.h"
#include "core/jobs/job_command.h"
#include "fuzz/message_mutator.h"
#include "model/job.h"
#include "os/files.h"
#include "os/process.h"
#include "sim/sim_cluster.h"
#include "tests/fuzz/conversation.pb.h"

namespace sluice {
namespace {

constexpr std::string_view kEverySite = R"(
GresTypes=gpu,shard
Licenses=lic:2
MaxArraySize=40
NodeName=n[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000 Gres=gpu:a:2,shard:4 Features=a,b
NodeName=n3 CPUs=4 RealMemory=500 Features=a TmpDisk=9
PartitionName=p Nodes=ALL Default=YES
)";

const Config& SiteFor(std::uint32_t choice) {
  const auto read = [](std::string_view more) {
    return *LoadConfig("slurm.conf", [&](const std::string& path) -> std::optional<std::string> {
      if (path == "gres.conf") return "NodeName=n[1-2] Name=gpu Type=a File=/g[0-1] Cores=0-1";
      if (path == "topology.conf") return "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\nSwitchName=c Switches=a,b";
      return path == "slurm.conf" ? std::optional(std::string(kEverySite).append(more)) : std::nullopt;
    });
  };
  static const std::array kSites{
      read("PartitionName=q Nodes=n[2-3] MaxTime=60 MaxMemPerCPU=100 DefMemPerGPU=50 DefCpuPerGPU=1"),
      read("PreemptType=partition_prio PreemptMode=SUSPEND,GANG TopologyPlugin=tree DefMemPerCPU=50\n"
           "PriorityWeightJobSize=9 PriorityWeightAge=9 PriorityWeightFairShare=9 PriorityWeightTRES=cpu=9\n"
           "IdleWarningTime=1 SchedulerParameters=backfill=predict\n"
           "PartitionName=q Nodes=ALL PriorityTier=2 OverSubscribe=FORCE:2 TRESBillingWeights=cpu=2,mem=1G"),
      read("AccountingStorageEnforce=safe,qos PreemptType=qos PreemptMode=REQUEUE PrivateData=all\n"
           "PrologSlurmctld=/a RequeueExit=1 SelectTypeParameters=CR_Socket\n"
           "PartitionName=q Nodes=ALL OverSubscribe=EXCLUSIVE")};
  return kSites.at(choice % kSites.size());
}

Caller CallerFor(std::uint32_t choice) {
  static constexpr std::array kNames{"root", "ada", "bob"};
  const std::uint32_t uid = choice % kNames.size();
  return {.uid = uid, .gid = uid, .user = kNames.at(uid), .superuser = uid == 0};
}

void Rehearse(SimCluster& site, const Caller& caller, const pb::Submit& submit) {
  OrRefusal<NewJob> fresh = NewJob::From(submit, caller.uid);
  if (!fresh) return;
  site.disk().LookUp(fresh->history);
  std::ignore = site.Do([&](Cluster& cluster, Time now) { return cluster.TestSubmission(caller, *fresh, now); });
}

void Tell(Cluster& cluster, const Caller& caller, const pb::Request& request, Time now) {
  const auto change_partition = [&](pb::Amendment::Kind kind, const pb::Amendment& amendment) {
    std::ignore = cluster.ChangePartition(caller, kind, amendment, now);
  };
  if (request.has_create_step()) std::ignore = cluster.CreateStep(caller, request.create_step(), now);
  if (request.has_reach_step()) std::ignore = cluster.ReachStep(caller, request.reach_step());
  if (request.has_control_step()) std::ignore = cluster.ControlStep(caller, request.control_step());
  if (request.has_relinquish()) std::ignore = cluster.Relinquish(caller, request.relinquish(), now);
  if (request.has_diagnose()) std::ignore = cluster.Diagnose(caller, JobId{request.diagnose()}, now);
  if (request.has_amend_nodes()) std::ignore = cluster.UpdateNodes(caller, request.amend_nodes(), now);
  if (request.has_create_nodes()) std::ignore = cluster.CreateNodes(caller, request.create_nodes(), now);
  if (request.has_delete_nodes()) std::ignore = cluster.DeleteNodes(caller, request.delete_nodes(), now);
  if (request.has_create_partition()) change_partition(pb::Amendment::CREATE, request.create_partition());
  if (request.has_update_partition()) change_partition(pb::Amendment::UPDATE, request.update_partition());
  if (request.has_add_accounts()) std::ignore = cluster.AddAccounts(caller, request.add_accounts(), now);
  if (request.has_change_accounts()) std::ignore = cluster.ChangeAccounts(caller, request.change_accounts(), now);
  if (request.has_change_reservation())
    std::ignore = cluster.ChangeReservation(caller, request.change_reservation(), now);
  if (request.has_list_balances()) std::ignore = cluster.ledger().Balances(now);
}

void Ask(SimCluster& site, const Caller& caller, const pb::Request& request) {
  if (request.submit().test_only()) return Rehearse(site, caller, request.submit());
  if (request.has_submit()) std::ignore = site.Submit(request.submit(), caller);
  for (const std::string& job : request.control_jobs().filter().ids()) {
    if (JobPick::Parse(job)) std::ignore = site.Control(caller, job, request.control_jobs());
  }
  site.Do([&](Cluster& cluster, Time now) {
    Tell(cluster, caller, request, now);
    return Ok{};
  });
}

void Report(SimCluster& site, std::uint32_t sender, const pb::NodeMessage& message) {
  const NodeId node{sender % static_cast<std::uint32_t>(site.config().nodes.size())};
  if (!site.node(node).connected) site.Connect(node);
  site.Do([&](Cluster& cluster, Time now) {
    if (message.has_hello()) cluster.NodeConnected(node, message.hello(), now);
    cluster.NodeReported(node, message, now);
    return Ok{};
  });
}

void Play(const fuzz::Conversation& conversation) {
  constexpr std::uint32_t kLongestPause = 4000;
  constexpr std::uint32_t kJobsListed = 5;
  SimCluster site(SiteFor(conversation.site()));
  for (const fuzz::Turn& turn : conversation.turns()) {
    if (turn.has_request()) Ask(site, CallerFor(turn.sender()), turn.request());
    if (turn.has_report()) Report(site, turn.sender(), turn.report());
    if (turn.has_finish()) site.Finish(JobId{turn.finish()}, turn.sender());
    if (turn.has_seconds()) site.Advance(Seconds{turn.seconds() % kLongestPause});
    if (turn.restart()) site.CrashAndRestartController();
  }
  for (std::uint32_t job = 1; job <= kJobsListed; ++job) {
    if (site.disk().FindJob(JobId{job})) site.Row(JobId{job});
  }
}

}  // namespace
}  // namespace sluice

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sluice::fuzz::Conversation conversation;
  if (conversation.ParseFromArray(data, static_cast<int>(size))) sluice::Play(conversation);
  return 0;
}

// FUZZ_FIELDS names the descriptor set of conversation.proto.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  using namespace sluice;
  static MessageMutator mutator(*ReadFile(GetVariable("FUZZ_FIELDS").value_or(""), kMiB), "sluice.fuzz.Conversation");
  const std::string mutated = mutator.Mutate({reinterpret_cast<const char*>(data), size}, seed);
  return mutated.size() > room ? size : mutated.copy(reinterpret_cast<char*>(data), room);
}
