#include "model/step.h"

#include <fmt/format.h>

#include "model/job.h"
#include "model/text.h"

namespace sluice {

std::string StepName(std::uint32_t step) {
  if (step == kBatchStep) return "batch";
  return step == kInteractiveStep ? "interactive" : std::to_string(step);
}

std::string StepLabel(std::uint32_t job, std::uint32_t step) { return fmt::format("{}.{}", job, StepName(step)); }

std::optional<pb::StepId> ParseStepLabel(std::string_view text) {
  const auto [before, after] = Cut(text, '.');
  const auto job = ParseNumber<std::uint32_t>(before);
  std::optional<std::uint32_t> step = ParseNumber<std::uint32_t>(after.value_or(""));
  for (const std::uint32_t named : {kBatchStep, kInteractiveStep}) {
    if (after == StepName(named)) step = named;
  }
  if (!job || !step) return std::nullopt;
  pb::StepId id;
  id.set_job(*job);
  id.set_step(*step);
  return id;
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
