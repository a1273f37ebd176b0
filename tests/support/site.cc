#include "support/site.h"

#include "cli/listing/job_fields.h"
#include "cli/sacctmgr/flat_file.h"
#include "cli/scontrol/job_update.h"
#include "cli/scontrol/reservation_change.h"
#include "cli/submit/directives.h"
#include "cli/submit/surroundings.h"
#include "cli/why/sentences.h"
#include "model/job.h"
#include "model/text.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

std::string ReasonOf(const pb::JobRow& row) { return JobView{&row}.Reason(); }

}  // namespace

Config SiteConfig(const std::string& lines, const std::string& gres_conf, const std::string& topology_conf) {
  const std::string common =
      "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu\n";
  Result<Config> config =
      LoadFiles({{"slurm.conf", common + lines}, {"gres.conf", gres_conf}, {"topology.conf", topology_conf}});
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

void Site::Load(const std::string& lines) {
  const OrRefusal<> done = ChangeAccounts([&](Draft& draft) {
    if (const Status read = LoadFlatFile(lines, true, draft); !read) throw std::invalid_argument(read.error().message);
  });
  if (!done) throw std::invalid_argument(done.error().detail() + done.error().hint());
}

OrRefusal<> Site::ChangeAccounts(const std::function<void(Draft&)>& edit, const Caller& caller) {
  pb::DirectoryListing listing;
  pb::Directory& copy = *listing.mutable_directory();
  const Directory& directory = *core().ledger().directory();
  for (const auto& [key, record] : directory.accounts()) *copy.add_accounts() = record;
  for (const auto& [key, record] : directory.users()) *copy.add_users() = record;
  for (const auto& [key, record] : directory.associations()) *copy.add_associations() = record;
  for (const auto& [key, record] : directory.qos()) *copy.add_qos() = record;
  Draft draft(listing);
  edit(draft);
  pb::ChangeAccounts request;
  *request.mutable_change() = draft.Change();
  return Do([&](Cluster& cluster, Time now) { return cluster.ChangeAccounts(caller, request, now); });
}

OrRefusal<> Site::UpdatePartition(const std::string& name, const std::string& key, const std::string& value) {
  pb::Amendment update;
  update.set_name(name);
  update.add_settings()->set_key(key);
  update.mutable_settings(0)->set_value(value);
  return Do(
      [&](Cluster& cluster, Time now) { return cluster.ChangePartition(kRoot, pb::Amendment::UPDATE, update, now); });
}

OrRefusal<std::string> Site::Reserve(const std::string& words, pb::ChangeReservation::Action action) {
  const std::vector<std::string_view> pieces = Split(words, ' ');
  const Result<pb::ChangeReservation> change =
      ReadReservationChange(action, std::vector<std::string>(pieces.begin(), pieces.end()), now());
  if (!change) throw std::invalid_argument(Explain(change.error()));
  return Do([&](Cluster& cluster, Time now) { return cluster.ChangeReservation(kRoot, *change, now); });
}

std::optional<Seconds> Site::Planned(JobId job) {
  const pb::JobRow row = Row(job);
  return row.has_expected_start() ? std::optional(FromUnix(row.expected_start()) - now()) : std::nullopt;
}

pb::Diagnosis Site::Diagnose(JobId job) {
  const auto diagnosis = Do([&](Cluster& cluster, Time now) { return cluster.Diagnose(kAda, job, now); });
  return diagnosis ? *diagnosis : pb::Diagnosis();
}

std::string Site::Why(JobId job) {
  pb::JobRow row = Row(job);
  for (const pb::Condition& condition : RecordsOf<pb::Condition>(disk().Load(), pb::Record::CONDITION)) {
    if (condition.job() == job.value()) *row.add_conditions() = condition;
  }
  return Join(SayWhy({&row, &config().cluster_name, now()}, Diagnose(job)), "\n");
}

double Site::Used(const std::string& account, const std::string& user, std::string_view tres) const {
  const std::uint32_t id = core().ledger().directory()->associations().at({user, account, ""}).id();
  const pb::DirectoryListing listing = core().ledger().Balances(now());
  const auto balance = std::ranges::find(listing.association_balances(), id, &pb::Balance::id);
  return balance == listing.association_balances().end() ? 0 : AmountIn(balance->used_seconds(), tres);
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
    const std::string state = job.state() == pb::PENDING ? ReasonOf(Row(id)) : std::string(NameOf(job.state()).code);
    rows[{FamilyIdOf(job), FirstMemberOf(job)}] = LabelOf(job) + " " + state;
  }
  std::vector<std::string> lines;
  for (const auto& [place, line] : rows) lines.push_back(line);
  return Join(lines, ", ");
}

std::string Site::Describe(JobId job) {
  const pb::JobRow row = Row(job);
  const std::string state(IsSuspended(row.job()) ? "SUSPENDED" : NameOf(row.job().state()).name);
  if (row.job().state() == pb::PENDING) return state + " (" + ReasonOf(row) + ")";
  return row.job().state() == pb::RUNNING ? state + " on " + row.job().allocation().node_list() : state;
}

}  // namespace sluice
