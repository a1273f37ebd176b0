#include "support/site.h"

#include "cli/scontrol/job_update.h"
#include "cli/submit/directives.h"
#include "cli/submit/surroundings.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {

Config SiteConfig(const std::string& lines, const std::string& gres_conf) {
  const std::string common =
      "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu\n";
  Result<Config> config = LoadFiles({{"slurm.conf", common + lines}, {"gres.conf", gres_conf}});
  if (!config) throw std::invalid_argument(config.error().message);
  return *std::move(config);
}

pb::JobRequest RequestFor(const std::string& options) { return SubmissionFor(options).request(); }

pb::Submit SubmissionFor(const std::string& options) {
  const std::string script = "#!/bin/sh\n#SBATCH " + ReplaceAll(options, " : ", "\n#SBATCH hetjob\n#SBATCH ");
  std::vector<JobOptions> components(1);
  while (true) {
    const OrMistake<> outcome = ApplyDirectives(script, "test", components.back());
    if (!outcome) throw std::invalid_argument(outcome.error().error.message);
    if (!components.back().script_has_more) return SubmitFor("sbatch", components);
    components.push_back(NextComponent(components.back()));
  }
}

JobId Site::Sbatch(const std::string& options, const Caller& caller) {
  const OrRefusal<JobId> job = Submit(SubmissionFor(options), caller);
  if (!job)
    throw std::invalid_argument(options + ": " + std::string(MessageOf(job.error())) + ": " + job.error().hint());
  return *job;
}

Refusal Site::RefusalOf(const std::string& options, const Caller& caller) {
  const OrRefusal<JobId> job = Submit(SubmissionFor(options), caller);
  if (job) throw std::invalid_argument(options + " was accepted");
  return job.error();
}

OrRefusal<> Site::Order(pb::ControlJobs::Action action, const std::string& jobs, const Caller& caller) {
  pb::ControlJobs control;
  control.set_action(action);
  return Control(caller, jobs, control);
}

OrRefusal<> Site::Update(const std::string& jobs, const std::string& changes, const Caller& caller) {
  const std::vector<std::string> words = {"JobId=" + jobs, changes};
  const OrMistake<pb::ControlJobs> control = ReadJobUpdate(words);
  if (!control) throw std::invalid_argument(control.error().error.message);
  return Control(caller, jobs, *control);
}

JobId Site::Find(const std::string& label) const {
  const JobPick pick = *JobPick::Parse(label);
  for (const JobId id : disk().RecordsOf(pick.id)) {
    if (!pick.Among(disk().FindJob(id).value()).empty()) return id;
  }
  throw std::invalid_argument("there is no job " + label);
}

std::string Site::Queue() {
  std::map<std::pair<JobId, std::uint32_t>, std::string> rows;
  for (const auto& [id, job] : disk().queue()) {
    const std::string_view state = job.state() == pb::PENDING ? NameOf(Row(id).reason()) : NameOf(job.state()).code;
    rows[{FamilyIdOf(job), FirstMemberOf(job)}] = LabelOf(job) + " " + std::string(state);
  }
  std::vector<std::string> lines;
  for (const auto& [place, line] : rows) lines.push_back(line);
  return Join(lines, ", ");
}

std::string Site::Describe(JobId job) {
  const pb::JobRow row = Row(job);
  const std::string state(NameOf(row.job().state()).name);
  if (row.job().state() == pb::PENDING) return state + " (" + std::string(NameOf(row.reason())) + ")";
  return row.job().state() == pb::RUNNING ? state + " on " + row.job().allocation().node_list() : state;
}

}  // namespace sluice
