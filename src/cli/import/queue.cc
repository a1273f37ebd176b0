// The batch jobs that wait in Slurm.
#include <fmt/format.h>

#include "cli/import/parts.h"
#include "cli/import/waiting_job.h"
#include "cli/listing/progress_bar.h"
#include "model/dependency.h"
#include "model/family.h"
#include "os/files.h"

namespace sluice {
namespace {

Result<std::map<std::uint32_t, JobOwner>> ReadOwners(const std::string& path) {
  const std::string text = TRY(ReadFile(path));
  std::map<std::uint32_t, JobOwner> owners;
  for (const std::string_view line : Split(text, '\n')) {
    std::vector<std::string_view> words = Split(Trim(line), ' ');
    if (Trim(line).empty()) continue;
    words.resize(std::max<std::size_t>(words.size(), 5));
    const auto id = ParseNumber<std::uint32_t>(words[0]);
    const auto uid = ParseNumber<std::uint32_t>(words[1]);
    const auto gid = ParseNumber<std::uint32_t>(words[2]);
    if (!id || !uid || !gid || *id == 0)
      return Error{fmt::format("{} has a line that is not JOB UID GID NICE REASON: {}", path, Excerpt(line))};
    owners[*id] = {*uid, *gid, ParseNumber<std::int32_t>(words[3]).value_or(0), std::string(words[4])};
  }
  return owners;
}

class QueueImport {
 public:
  QueueImport(const SlurmExport& files, Rehearsed rehearsed, Carrier& carrier)
      : files_(files), rehearsed_(std::move(rehearsed)), carrier_(carrier) {}

  Status Run() {
    const std::string text = TRY(ReadFile(files_.jobs, 16 * kMaxReplyBytes));
    owners_ = TRY(ReadOwners(files_.owners));
    const std::vector<ShownRecord> all = ReadShownRecords(text, "JobId=");
    for (const ShownRecord& record : all)
      records_.emplace(ParseNumber<std::uint32_t>(record["JobId"]).value_or(0), &record);
    ProgressBar bar("Queue", owners_.size());
    for (std::size_t done = 0; const auto& [id, owner] : owners_) {
      bar.Show(done++);
      const auto record = records_.find(id);
      if (record == records_.end() || ParseNumber<std::uint32_t>((*record->second)["HetJobOffset"]) > 0) continue;
      Result<pb::WaitingJob> job = Read(id);
      if (!job) carrier_.LeaveOut(fmt::format("job {}", id), job.error().message);
      if (job) TRY(Queue(*std::move(job)));
    }
    TRY(carrier_.Send());
    if (!to_release_.empty())
      carrier_.Remark(fmt::format(
          "The waiting jobs are held. Cancel them in Slurm, and then here: scontrol release '{}'", Join(to_release_)));
    return Ok{};
  }

 private:
  Result<pb::WaitingJob> Read(std::uint32_t first) {
    pb::WaitingJob job;
    *job.add_parts() = TRY(ReadPart(first, true));
    const auto is_component = [&](std::uint32_t id) {
      return records_.contains(id) && (*records_.find(id)->second)["HetJobId"] == std::to_string(first);
    };
    for (std::uint32_t id = first + 1; IsComponent(job.parts(0).job()) && is_component(id); ++id)
      *job.add_parts() = TRY(ReadPart(id, false));
    if (job.parts_size() > kMaxComponents) return Error{"it has too many components"};
    for (std::uint32_t offset = 0; pb::WaitingJob::Part & part : *job.mutable_parts()) {
      if (!IsComponent(part.job())) break;
      pb::Family& family = *part.mutable_job()->mutable_family();
      if (family.id() != first || FirstMemberOf(part.job()) != offset++)
        return Error{"its components are not all there"};
      family.set_size(static_cast<std::uint32_t>(job.parts_size()));
      family.set_highest(family.size() - 1);
    }
    return job;
  }

  Result<pb::WaitingJob::Part> ReadPart(std::uint32_t id, bool has_script) {
    if (records_.count(id) > 1) return Error{"scontrol showed it twice, so some job's name or comment imitates it"};
    if (!owners_.contains(id)) return Error{"its components are not all waiting"};
    const ShownRecord& record = *records_.find(id)->second;
    if (record["JobState"] != "PENDING" && record["JobState"] != "REQUEUE_HOLD")
      return Error{"it started while it was being exported"};
    if (!has_script) return ReadWaitingJob(record, owners_.at(id), "", "");
    const std::string script = fmt::format("{}/scripts/{}", files_.folder, id);
    const std::string variables = fmt::format("{}/environments/{}", files_.folder, id);
    if (!Exists(script))
      return Error{record["BatchFlag"] == "0" ? "it is not a batch job" : "its script was not exported"};
    if (!Exists(variables))
      carrier_.Remark("A job whose variables were not exported starts from its user's login environment.");
    return ReadWaitingJob(
        record, owners_.at(id), TRY(ReadFile(script, kMaxScriptBytes)),
        Exists(variables) ? std::optional(TRY(ReadFile(variables, kMaxEnvironmentBytes))) : std::nullopt);
  }

  // In a dry run, what it rests on is not there to be found.
  void TakeOnTrust(pb::WaitingJob::Part& part) {
    if (rehearsed_.reservations.contains(part.job().request().reservation()))
      part.mutable_job()->mutable_request()->clear_reservation();
    const auto conditions = ParseDependency(part.submission().details().dependency());
    const auto is_coming = [&](const pb::Condition& each) { return rehearsed_.jobs.contains(each.parent()); };
    if (conditions && std::ranges::any_of(*conditions, is_coming))
      part.mutable_submission()->mutable_details()->clear_dependency();
    rehearsed_.jobs.insert({part.job().id(), FamilyIdOf(part.job()).value()});
  }

  Status Queue(pb::WaitingJob job) {
    pb::Import& piece = carrier_.piece();
    for (pb::WaitingJob::Part& part : *job.mutable_parts()) {
      if (carrier_.dry_run()) TakeOnTrust(part);
      piece.set_last_job_id(std::max(piece.last_job_id(), part.job().id()));
    }
    const pb::Job& first = (*piece.add_waiting() = std::move(job)).parts(0).job();
    const bool was_held = first.hold() != pb::NO_REASON || owners_.at(first.id()).reason == "JobHeldAdmin";
    const std::string name = IsFolded(first)  ? fmt::format("{}_[{}]", first.family().id(), MembersOf(first).Format())
                             : IsArray(first) ? LabelOf(first)
                                              : std::to_string(first.id());
    return carrier_.Queue("job " + name, [this, was_held, name] {
      if (!was_held && !carrier_.dry_run()) to_release_.push_back(name);
    });
  }

  const SlurmExport& files_;
  Rehearsed rehearsed_;
  Carrier& carrier_;
  std::map<std::uint32_t, JobOwner> owners_;
  std::multimap<std::uint32_t, const ShownRecord*> records_;
  std::vector<std::string> to_release_;
};

}  // namespace

Status ImportQueue(const SlurmExport& files, Rehearsed rehearsed, Carrier& carrier) {
  if (files.jobs.empty()) return Ok{};
  if (files.owners.empty())
    return Error{files.folder + " has jobs and no owners",
                 "a job's name can forge the owner that scontrol shows, so sluice-export asks squeue"};
  carrier.Begin("Jobs that wait");
  return QueueImport(files, std::move(rehearsed), carrier).Run();
}

}  // namespace sluice
