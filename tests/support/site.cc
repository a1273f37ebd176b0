#include "support/site.h"

#include "cli/submit/directives.h"
#include "model/job.h"

namespace sluice {

Config SiteConfig(const std::string& lines, const std::string& gres_conf) {
  const std::string common =
      "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu\n";
  Result<Config> config = LoadFiles({{"slurm.conf", common + lines}, {"gres.conf", gres_conf}});
  if (!config) throw std::invalid_argument(config.error().message);
  return *std::move(config);
}

pb::JobRequest RequestFor(const std::string& options) {
  JobOptions read;
  const OrMistake<> outcome = ApplyDirectives("#!/bin/sh\n#SBATCH " + options, "test", read);
  if (!outcome) throw std::invalid_argument(outcome.error().error.message);
  return read.request;
}

JobId Site::Sbatch(const std::string& options, const Caller& caller) {
  const OrRefusal<JobId> job = Submit(caller, RequestFor(options));
  if (!job)
    throw std::invalid_argument(options + ": " + std::string(MessageOf(job.error())) + ": " + job.error().hint());
  return *job;
}

Refusal Site::RefusalOf(const std::string& options, const Caller& caller) {
  const OrRefusal<JobId> job = Submit(caller, RequestFor(options));
  if (job) throw std::invalid_argument(options + " was accepted");
  return job.error();
}

std::string Site::Describe(JobId job) {
  const pb::JobRow row = Row(job);
  const std::string state(NameOf(row.job().state()).name);
  if (row.job().state() == pb::PENDING) return state + " (" + std::string(NameOf(row.reason())) + ")";
  return row.job().state() == pb::RUNNING ? state + " on " + row.job().allocation().node_list() : state;
}

}  // namespace sluice
