// The variables that depend on the node, the step or the task.
#pragma once

#include <span>

#include "model/environment.h"
#include "os/fd.h"
#include "proto/spool.pb.h"

namespace sluice {

// An attempt, as one node sees it.
struct Tenancy {
  const pb::Job& job() const { return spec.launch().job(); }
  const pb::JobDetails& details() const { return spec.launch().submission().details(); }
  const pb::Share& share() const { return job().allocation().shares(static_cast<int>(spec.launch().share())); }

  pb::AttemptSpec spec;
  bool fenced = false;  // The job cannot see other GPUs than its own.
  std::string tmp_dir;  // Its own TMPDIR, if it has one.
  Fd mounts;            // Its own mount namespace, likewise.
};

// Their positions on the node.
std::vector<std::uint32_t> GpusOf(const pb::Share& share);

void SetScriptVariables(const Tenancy& tenancy, Environment& environment);
void SetStepVariables(const Tenancy& tenancy, const pb::SupervisorCall::Link& link, Environment& environment);
// For the site's programs, which run outside the job's fence.
Environment HookVariables(const Tenancy& tenancy);
// Tells CUDA and ROCm to use only these of the job's GPUs.
void ShowGpus(const Tenancy& tenancy, std::span<const std::uint32_t> gpus, Environment& environment);

}  // namespace sluice
