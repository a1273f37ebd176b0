#include "ctld/import_lookup.h"

#include <fmt/format.h>

#include <cmath>

#include "ctld/callers.h"
#include "ctld/job_control.h"
#include "model/job.h"
#include "model/submission.h"
#include "model/text.h"
#include "net/certificates.h"
#include "os/users.h"

namespace sluice {
namespace {

using Judgement = std::optional<pb::ImportVerdict>;  // Unset leaves it to the core.

Judgement NotCarried(std::string why) { return Verdict(pb::ImportVerdict::REFUSED, std::move(why)); }

bool IsWellFormed(const pb::Job& job) {
  const auto is_id = [](std::uint32_t id) { return id > 0 && id <= kMaxImportedId; };
  if (!is_id(job.id()) || job.request().partitions().empty()) return false;
  if (job.has_allocation() && job.allocation().shares().empty()) return false;
  if (!job.has_family()) return true;
  const auto& bounds = job.family().members().bounds();
  return is_id(job.family().id()) && pb::Family::Kind_IsValid(job.family().kind()) &&
         job.family().members().step() == 1 && !bounds.empty() && bounds.size() % 2 == 0 &&
         std::ranges::is_sorted(bounds) && *bounds.rbegin() <= kMaxImportedId;
}

bool IsWellFormed(const pb::PastJob& past) {
  const auto is_over = [](pb::JobState state) { return pb::JobState_IsValid(state) && HasEnded(state); };
  return IsWellFormed(past.job()) && is_over(past.job().state()) &&
         std::ranges::all_of(past.steps(), is_over, &pb::Step::state);
}

bool IsWellFormed(const pb::WaitingJob& waiting) {
  for (std::uint32_t offset = 0; const pb::WaitingJob::Part& part : waiting.parts()) {
    const pb::Job& job = part.job();
    const bool is_in_place = IsWellFormed(job) && IsComponent(job) && FirstMemberOf(job) == offset &&
                             job.family().id() == waiting.parts(0).job().id() &&
                             job.id() == job.family().id() + offset &&
                             std::cmp_equal(job.family().size(), waiting.parts_size());
    if (!IsWellFormed(job) || job.request().interactive() ||
        ((IsComponent(job) || waiting.parts_size() > 1) && !is_in_place))
      return false;
    ++offset;
  }
  return !waiting.parts().empty() && waiting.parts_size() <= kMaxComponents;
}

// Times that were printed without a zone may have been read in another.
bool IsSameAttempt(const pb::ImportMark& mark, const pb::Job& job) {
  constexpr std::int64_t kZoneStep = 15 * 60;
  constexpr std::int64_t kZonesApart = 26 * 3600;
  const std::int64_t shift = job.submit_time() - mark.submit_time();
  return job.outcome().end_time() - mark.end_time() == shift && shift % kZoneStep == 0 &&
         std::abs(shift) <= kZonesApart;
}

bool Follows(const pb::Job& later, const pb::Job& earlier) {
  const bool was_to_return =
      earlier.state() == pb::REQUEUED || earlier.state() == pb::NODE_FAIL || earlier.state() == pb::PREEMPTED;
  return later.uid() == earlier.uid() && later.family().id() == earlier.family().id() &&
         (later.submit_time() > earlier.submit_time() ||
          (was_to_return && later.submit_time() == earlier.submit_time()));
}

class Lookup {
 public:
  Lookup(StoreReader& reader, History& history) : reader_(reader), history_(history) {}

  Judgement Judge(pb::PastJob& past) {
    pb::Job& job = *past.mutable_job();
    job.mutable_imported()->clear_was_waiting();
    job.mutable_request()->set_requeue(false);
    job.clear_mail_types();
    const std::vector<pb::ImportMark> marks = reader_.MarksOf(JobId{job.id()});
    if (std::ranges::any_of(marks, [&](const pb::ImportMark& mark) { return IsSameAttempt(mark, job); }))
      return Verdict(pb::ImportVerdict::ALREADY);
    if (Judgement clash = CheckIds(job)) return clash;
    job.set_attempt(0);
    // Whether it may take the place of one in the queue is for the core to say.
    if (const std::optional<pb::Job> before = Latest(job.id()); before && HasEnded(before->state())) {
      const bool has_copy = IsArray(job) && reader_.IsQueued(FamilyIdOf(job)) && !Follows(job, *before);
      if (!EndedInSlurm(*before)) return NotCarried("it has ended in Slurm, and so has its copy here");
      if (!has_copy && !Follows(job, *before)) return NotCarried("Slurm gave its id to another job too");
      job.set_attempt(before->attempt() + 1);
    }
    seen_[job.id()] = job;
    return std::nullopt;
  }

  Judgement Judge(pb::WaitingJob& waiting, ImportPiece::Item& item) {
    for (pb::WaitingJob::Part& part : *waiting.mutable_parts()) {
      pb::Job& job = *part.mutable_job();
      if (Judgement clash = CheckIds(job)) return clash;
      if (IsArray(job) && !LeaveOutKnownTasks(job)) return Verdict(pb::ImportVerdict::ALREADY);
      const std::optional<pb::Job> before = Latest(job.id());
      if (before && !(EndedInSlurm(*before) && Follows(job, *before))) return Verdict(pb::ImportVerdict::ALREADY);
      job.set_attempt(before ? before->attempt() + 1 : 0);
      if (const OrRefusal<> read = Read(part, item); !read) return NotCarried(read.error().hint());
    }
    return std::nullopt;
  }

 private:
  std::optional<pb::Job> Latest(std::uint32_t id) {
    return seen_.contains(id) ? seen_.at(id) : reader_.FindJob(JobId{id});
  }

  Judgement CheckIds(const pb::Job& job) {
    for (const std::uint32_t id : {job.id(), FamilyIdOf(job).value()}) {
      const std::optional<pb::Job> other = Latest(id);
      if (other && !other->has_imported()) return NotCarried(fmt::format("a job of Sluice's own has the id {}", id));
      if (other && (other->uid() != job.uid() || other->family().id() != job.family().id()))
        return NotCarried("Slurm gave its id to another job too");
    }
    return std::nullopt;
  }

  // Slurm cuts an array's records anew as it goes, so it is the tasks that are compared. Returns whether any is left.
  bool LeaveOutKnownTasks(pb::Job& job) {
    IndexSet tasks = MembersOf(job);
    for (const auto& [place, id] : reader_.FamilyRecords({FamilyIdOf(job), tasks}, Time{})) {
      if (const std::optional<pb::Job> known = reader_.FindJob(id);
          known && !(EndedInSlurm(*known) && Follows(job, *known)))
        tasks.Remove(tasks.Within(MembersOf(*known)));
    }
    if (!tasks.empty()) *job.mutable_family()->mutable_members() = tasks.Pack();
    return !tasks.empty();
  }

  OrRefusal<> Read(const pb::WaitingJob::Part& part, ImportPiece::Item& item) {
    const pb::Job& job = part.job();
    const std::optional<SystemUser> user = FindUser(job.uid());
    if (!user)
      return Refuse(Refusal::INVALID_USER, fmt::format("the controller's host has no user with uid {}", job.uid()));
    TRY(CheckJobSize(job.request(), part.submission().details()));
    item.owner = {.uid = job.uid(),
                  .gid = job.gid(),
                  .user = user->name,
                  .group = GroupName(job.gid()),
                  .superuser = job.uid() == 0};
    item.conditions.push_back(TRY(ReadDependency(part.submission().details().dependency(), history_)));
    if (job.has_family()) history_.standings.try_emplace(FamilyIdOf(job));
    pb::NewSubmission& stored = item.submissions.emplace_back();
    stored.set_job_id(SubmissionIdOf(job).value());
    stored.set_key(fmt::format("import of {}", stored.job_id()));
    stored.set_unless_present(true);
    stored.set_script_digest(Sha256(part.submission().script()));
    stored.set_environment_digest(Sha256(part.submission().environment()));
    pb::JobDetails& details = *(*stored.mutable_submission() = part.submission()).mutable_details();
    details.clear_groups();
    for (const gid_t gid : GroupsOf(*user)) {
      details.add_groups(gid);
      item.owner.groups.push_back(GroupName(gid));
    }
    return Ok{};
  }

  StoreReader& reader_;
  History& history_;
  std::map<std::uint32_t, pb::Job> seen_;  // Earlier in this piece.
};

}  // namespace

OrRefusal<ImportPiece> LookUpImport(StoreReader& reader, pb::Import import) {
  const auto is_sound = [](const auto& item) { return IsWellFormed(item); };
  const auto is_amount = [](const pb::TresAmount& each) { return std::isfinite(each.amount()) && each.amount() >= 0; };
  if (import.last_job_id() > kMaxImportedId || !std::ranges::all_of(import.past(), is_sound) ||
      !std::ranges::all_of(import.waiting(), is_sound) ||
      !std::ranges::all_of(import.usage(),
                           [&](const pb::PastUsage& usage) { return std::ranges::all_of(usage.seconds(), is_amount); }))
    return Refuse(Refusal::OTHER, "the import is malformed");
  ImportPiece piece{std::move(import)};
  for (pb::ChangeReservation& change : *piece.import.mutable_reservations()) {
    change.set_action(pb::ChangeReservation::CREATE);
    TRY(LookUpPeople(change));
  }
  Lookup lookup(reader, piece.history);
  for (pb::PastJob& past : *piece.import.mutable_past()) piece.items.push_back({lookup.Judge(past)});
  for (pb::WaitingJob& waiting : *piece.import.mutable_waiting()) {
    ImportPiece::Item& item = piece.items.emplace_back();
    item.verdict = lookup.Judge(waiting, item);
  }
  LookUp(reader, piece.history);
  return piece;
}

}  // namespace sluice
