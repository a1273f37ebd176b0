// The variables that depend on the node, the step or the task.
#pragma once

#include <span>

#include "model/environment.h"
#include "proto/spool.pb.h"

namespace sluice {

// An attempt, as one node sees it.
struct Tenancy {
  const pb::Job& job() const { return spec.launch().job(); }
  const pb::JobDetails& details() const { return spec.launch().submission().details(); }
  const pb::Share& share() const { return job().allocation().shares(static_cast<int>(spec.launch().share())); }

  pb::AttemptSpec spec;
  bool fenced = false;  // The job cannot see other GPUs than its own.
};

// Their positions on the node.
std::vector<std::uint32_t> GpusOf(const pb::Share& share);

void SetScriptVariables(const Tenancy& tenancy, Environment& environment);
void SetStepVariables(const Tenancy& tenancy, const pb::SupervisorCall::Link& link, Environment& environment);
// Tells CUDA and ROCm to use only these of the job's GPUs.
void ShowGpus(const Tenancy& tenancy, std::span<const std::uint32_t> gpus, Environment& environment);

}  // namespace sluice
