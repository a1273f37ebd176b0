#include "model/step.h"

#include <fmt/format.h>

#include "model/hostlist.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {

std::string StepName(std::uint32_t step) {
  if (step == kBatchStep) return "batch";
  if (step == kExternStep) return "extern";
  return step == kInteractiveStep ? "interactive" : std::to_string(step);
}

std::string StepLabel(std::uint32_t job, std::uint32_t step) { return fmt::format("{}.{}", job, StepName(step)); }

std::optional<std::uint32_t> ParseStepName(std::string_view text) {
  for (const std::uint32_t named : {kBatchStep, kExternStep, kInteractiveStep}) {
    if (text == StepName(named)) return named;
  }
  return ParseNumber<std::uint32_t>(text);
}

void JoinSteps(pb::StepCredential& whole, const pb::StepCredential& next) {
  pb::Step& joint = *whole.mutable_step();
  const pb::Step& step = next.step();
  pb::Step part;
  part.set_job(step.job());
  part.set_attempt(step.attempt());
  part.set_id(step.id());
  part.set_cpus_per_task(step.cpus_per_task());
  part.set_gpus_per_task(step.gpus_per_task());
  for (const pb::StepShare& held : step.shares()) {
    pb::StepShare& added = *joint.add_shares() = held;
    *added.mutable_part() = part;
    for (std::uint32_t& rank : *added.mutable_ranks()) rank += joint.tasks();
  }
  joint.set_tasks(joint.tasks() + step.tasks());
  std::vector<std::string> names;
  for (const pb::StepShare& held : joint.shares()) names.push_back(held.share().node());
  joint.set_node_list(FoldHostList(names));
  whole.mutable_addresses()->MergeFrom(next.addresses());
}

pb::Step StepSeenFrom(const pb::Step& step, std::uint32_t node) {
  const pb::StepShare& held = step.shares(static_cast<int>(node));
  if (!held.has_part()) return step;
  pb::Step seen = held.part();
  *seen.mutable_shares() = step.shares();
  seen.set_tasks(step.tasks());
  seen.set_node_list(step.node_list());
  return seen;
}

std::string WorldName(const pb::Step& step) {
  const pb::Step& last = step.shares().rbegin()->has_part() ? step.shares().rbegin()->part() : step;
  return StepLabel(last.job(), last.id());
}

pb::Step BatchStepOf(const pb::Job& job) {
  const pb::Share& first = job.allocation().shares(0);
  pb::Step step;
  step.set_job(job.id());
  step.set_attempt(job.attempt());
  step.set_id(kBatchStep);
  step.set_name("batch");
  step.set_start_time(job.allocation().start_time());
  step.set_node_list(first.node());
  step.set_tres(job.allocation().script_tres());
  step.set_tasks(1);
  *step.add_shares()->mutable_share() = first;
  step.mutable_shares(0)->add_ranks(0);
  step.set_state(pb::RUNNING);
  if (job.has_script_outcome()) {
    *step.mutable_outcome() = job.script_outcome();
  } else if (HasEnded(job.state())) {  // It was lost with its node.
    step.mutable_outcome()->set_state(pb::CANCELLED);
    step.mutable_outcome()->set_end_time(job.outcome().end_time());
  }
  if (step.has_outcome()) step.set_state(step.outcome().state());
  return step;
}

std::vector<std::uint32_t> NodesOfRanks(const pb::Step& step) {
  std::vector<std::uint32_t> nodes(step.tasks());
  for (int node = 0; node < step.shares_size(); ++node) {
    for (const std::uint32_t rank : step.shares(node).ranks()) nodes.at(rank) = static_cast<std::uint32_t>(node);
  }
  return nodes;
}

std::uint32_t CpusOf(const pb::Step& step) {
  std::uint32_t cpus = 0;
  for (const pb::StepShare& held : step.shares()) cpus += held.share().cpus();
  return cpus;
}

void AddUsage(pb::Usage& total, const pb::Usage& part, const std::string& node) {
  total.set_user_cpu_microseconds(total.user_cpu_microseconds() + part.user_cpu_microseconds());
  total.set_system_cpu_microseconds(total.system_cpu_microseconds() + part.system_cpu_microseconds());
  total.set_summed_memory_bytes(total.summed_memory_bytes() + part.summed_memory_bytes());
  if (part.has_gpus()) {
    pb::GpuUsage& gpus = *total.mutable_gpus();
    gpus.set_watched_seconds(gpus.watched_seconds() + part.gpus().watched_seconds());
    gpus.set_busy_seconds(gpus.busy_seconds() + part.gpus().busy_seconds());
    if (part.gpus().peak_memory_bytes() >= gpus.peak_memory_bytes()) {
      gpus.set_peak_memory_bytes(part.gpus().peak_memory_bytes());
      gpus.set_memory_bytes(part.gpus().memory_bytes());
    }
  }
  if (part.peak_memory_bytes() <= total.peak_memory_bytes()) return;
  total.set_peak_memory_bytes(part.peak_memory_bytes());
  total.set_peak_node(node);
}

std::string RankLabel(std::uint32_t rank, std::uint32_t tasks) {
  return fmt::format("{:{}}: ", rank, std::to_string(tasks - 1).size());
}

Result<pb::TaskLaunch::Mpi> ParseMpi(std::string_view text) {
  const std::string name = Lower(text);
  if (name == "none" || name == "openmpi" || name.empty()) return pb::TaskLaunch::NO_MPI;
  if (name == "pmi2") return pb::TaskLaunch::PMI;
  if (name == "pmix" || name.starts_with("pmix_v")) return pb::TaskLaunch::PMIX;
  return Error{"write one of: none, pmi2, pmix"};
}

}  // namespace sluice
