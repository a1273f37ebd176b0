#include "core/importer.h"

#include <fmt/format.h>

#include "core/jobs/admission.h"
#include "core/jobs/prerequisites.h"
#include "model/job.h"

namespace sluice {
namespace {

pb::ImportVerdict Refused(const Refusal& refusal) {
  const std::string message(refusal.detail().empty() ? MessageOf(refusal) : refusal.detail());
  return Verdict(pb::ImportVerdict::REFUSED, Explain({message, refusal.hint()}));
}

}  // namespace

pb::ImportVerdict Verdict(pb::ImportVerdict::Kind kind, std::string why) {
  pb::ImportVerdict verdict;
  verdict.set_kind(kind);
  verdict.set_why(std::move(why));
  return verdict;
}

OrRefusal<pb::ImportReport> Cluster::Import(ImportPiece piece, Time now) {
  TRY(CheckCurrent(piece.history));
  return Importer(*this, piece, now).Run();
}

OrRefusal<pb::ImportReport> Importer::Run() {
  pb::Import& import = piece_.import;
  std::optional<Ledger> scratch;
  if (is_dry() && import.has_rehearsed_accounts()) {
    Directory rehearsed = TRY(cluster_.ledger_.directory()->With(*import.mutable_rehearsed_accounts()));
    scratch.emplace(cluster_.config_, pb::StoredState(), std::make_shared<const Directory>(std::move(rehearsed)), now_);
  }
  Ledger& ledger = scratch ? *scratch : cluster_.ledger_;
  if (!is_dry() && (import.last_job_id() != 0 || import.history_since() != 0)) {
    cluster_.counters_.set_last_job_id(std::max(cluster_.counters_.last_job_id(), import.last_job_id()));
    cluster_.journal_.batch.add_upkeep()->set_capacity_since(import.history_since());
  }

  pb::ImportReport report;
  for (const pb::PastUsage& usage : import.usage()) *report.add_verdicts() = Carry(usage, ledger);
  if (!import.usage().empty() && !is_dry()) {
    ledger.Recount(now_);
    cluster_.Reprioritise(now_);
  }
  for (const pb::ChangeReservation& change : import.reservations())
    *report.add_verdicts() = Carry(change, *ledger.directory());
  auto item = piece_.items.begin();
  for (pb::PastJob& past : *import.mutable_past()) {
    *report.add_verdicts() = item->verdict ? *item->verdict : Carry(past);
    ++item;
  }
  for (const pb::WaitingJob& waiting : import.waiting()) {
    const OrRefusal<> carried = item->verdict ? Ok{} : Carry(waiting, *item, ledger);
    *report.add_verdicts() = item->verdict.value_or(carried ? pb::ImportVerdict() : Refused(carried.error()));
    ++item;
  }
  return report;
}

pb::ImportVerdict Importer::Carry(const pb::PastUsage& usage, Ledger& ledger) const {
  const Directory& directory = *ledger.directory();
  const pb::Association* association = directory.FindAssociation({usage.user(), usage.account(), usage.partition()});
  const pb::Qos* qos = directory.FindQos(usage.qos());
  if (association == nullptr && qos == nullptr)
    return Verdict(pb::ImportVerdict::REFUSED,
                   usage.qos().empty() ? "there is no such association" : "there is no such QoS");
  const MeterKey key = qos != nullptr ? MeterKey{MeterKey::Scope::kQos, qos->id()}
                                      : MeterKey{MeterKey::Scope::kAssociation, association->id()};
  const Time exported = std::min(FromUnix(piece_.import.usage_time()), now_);
  if (!cluster_.ledger_.spendings().TakesImport(key, exported)) return Verdict(pb::ImportVerdict::ALREADY);
  if (!is_dry()) ledger.spendings().Import(key, ledger.index()->AmountsIn(usage.seconds()), exported, now_);
  return {};
}

pb::ImportVerdict Importer::Carry(const pb::ChangeReservation& change, const Directory& directory) {
  if (cluster_.reservations()->Find(change.name()) != nullptr) return Verdict(pb::ImportVerdict::ALREADY);
  Journal journal;
  pb::Counters counters;
  Reservations scratch(cluster_.config_, pb::StoredState(), journal, counters, now_);
  const OrRefusal<pb::Reservation> made =
      (is_dry() ? scratch : cluster_.reservations_).Change(change, cluster_.nodes_, directory, now_);
  cluster_.scheduler_.SetReservations(cluster_.reservations());
  return made ? pb::ImportVerdict() : Refused(made.error());
}

std::optional<pb::Job> Importer::CopyOf(const pb::Job& ended) const {
  std::vector<JobId> ids = {JobId{ended.id()}};
  if (IsArray(ended)) ids = cluster_.jobs_.families().RecordsOf({FamilyIdOf(ended), MembersOf(ended)});
  for (const JobId id : ids) {
    std::optional<pb::Job> job = cluster_.table_.Find(id);
    if (job && (!IsArray(ended) || !MembersOf(*job).Within(MembersOf(ended)).empty())) return job;
  }
  return std::nullopt;
}

pb::ImportVerdict Importer::Carry(pb::PastJob& past) {
  pb::Job& job = *past.mutable_job();
  std::optional<pb::Job> copy = CopyOf(job);
  // The copy was made after this attempt had been requeued.
  if (copy && copy->submit_time() > job.submit_time())
    return Verdict(pb::ImportVerdict::REFUSED, "a later attempt of it has been imported already");
  if (copy && (!copy->has_imported() || copy->state() != pb::PENDING || copy->hold() == pb::NO_REASON))
    return Verdict(pb::ImportVerdict::REFUSED, "it has ended in Slurm, but its copy here has been released");
  if (!copy && (cluster_.table_.Find(JobId{job.id()}) || (!is_dry() && job.id() > cluster_.counters_.last_job_id())))
    return Verdict(pb::ImportVerdict::REFUSED, "its id is that of a job in the queue here");
  pb::ImportVerdict verdict = Verdict(copy ? pb::ImportVerdict::IN_PLACE_OF_COPY : pb::ImportVerdict::CARRIED);
  if (is_dry()) return verdict;

  pb::ImportMark& mark = *cluster_.journal_.batch.add_marks();
  mark.set_job(job.id());
  mark.set_submit_time(job.submit_time());
  mark.set_end_time(job.outcome().end_time());
  if (copy && IsArray(job)) copy = cluster_.jobs_.SplitOff(*copy, MembersOf(*copy).Within(MembersOf(job)), now_);
  if (copy) {
    job.set_id(copy->id());
    job.set_attempt(copy->attempt());
    if (copy->has_family()) *job.mutable_family() = copy->family();
  }
  for (pb::Step& step : *past.mutable_steps()) {
    step.set_job(job.id());
    step.set_attempt(job.attempt());
    *cluster_.journal_.batch.add_steps() = std::move(step);
  }
  cluster_.jobs_.AddEnded(job, copy, now_);
  return verdict;
}

// Slurm does not say how large an array is, so that is worked out from the tasks that are known.
void Importer::JoinFamily(pb::Job& job) {
  const JobId id = FamilyIdOf(job);
  if (const std::optional<Standing>& ended = piece_.history.standings.at(id); ended && IsArray(job))
    cluster_.jobs_.Revive(id, *ended);
  if (!IsArray(job)) return;
  IndexSet all = MembersOf(job);
  if (const Standing* standing = cluster_.jobs_.families().StandingOf(id)) {
    for (const IndexSet* part : {&standing->waiting, &standing->running, &standing->succeeded, &standing->failed})
      all.Add(*part);
  }
  job.mutable_family()->set_size(all.size());
  job.mutable_family()->set_lowest(all.first());
  job.mutable_family()->set_highest(all.last());
}

// Slurm fills a job's time limit in after it has checked the partitions, so some of those may not allow it.
OrRefusal<Admitted> Importer::AdmitWherePossible(const pb::JobRequest& request, const Caller& owner,
                                                 Ledger& ledger) const {
  const auto admit = [&](const pb::JobRequest& asked) {
    return Admit(cluster_.config_, ledger, *cluster_.reservations(), owner, true, asked, true, now_);
  };
  OrRefusal<Admitted> whole = admit(request);
  if (whole || request.partitions_size() == 1) return whole;
  pb::JobRequest trial = request;
  std::set<std::string> open;
  for (const std::string& name : request.partitions()) {
    trial.mutable_partitions()->Assign(&name, &name + 1);
    if (admit(trial)) open.insert(name);
  }
  trial.mutable_partitions()->Assign(open.begin(), open.end());
  return open.empty() ? std::move(whole) : admit(trial);
}

OrRefusal<> Importer::Carry(const pb::WaitingJob& waiting, ImportPiece::Item& item, Ledger& ledger) {
  std::size_t conditions = 0;
  for (const std::vector<pb::Condition>& each : item.conditions) conditions += each.size();
  TRY(cluster_.CheckRoom(item.submissions.size(), conditions));
  std::vector<Admitted> all;
  for (const pb::WaitingJob::Part& part : waiting.parts()) {
    const pb::Job& given = part.job();
    if (cluster_.table_.Find(JobId{given.id()}) || (!is_dry() && given.id() > cluster_.counters_.last_job_id()))
      return Refuse(Refusal::OTHER, "", "its id is that of a job in the queue here");
    Admitted admitted = TRY(AdmitWherePossible(given.request(), item.owner, ledger));
    admitted.prerequisites =
        TRY(FindPrerequisites(cluster_.jobs_, cluster_.table_, item.conditions[all.size()], piece_.history));
    pb::Job& job = admitted.job;
    job.set_id(given.id());
    job.set_attempt(given.attempt());
    job.set_submit_time(std::min(given.submit_time(), ToUnix(now_)));
    job.set_hold(given.hold() == pb::HELD_BY_USER ? pb::HELD_BY_USER : pb::HELD_BY_ADMIN);
    job.set_mail_types(MailTypesIn(part.submission().details()));
    job.mutable_imported()->set_was_waiting(true);
    if (given.has_family()) *job.mutable_family() = given.family();
    if (given.has_amended()) *job.mutable_amended() = given.amended();
    all.push_back(std::move(admitted));
  }
  for (std::size_t offset = 0; !is_dry() && offset < all.size(); ++offset) {
    Admitted& admitted = all[offset];
    *cluster_.journal_.batch.add_submissions() = std::move(item.submissions[offset]);
    if (admitted.job.has_family()) JoinFamily(admitted.job);
    cluster_.jobs_.Add(std::move(admitted.job), admitted.demands, admitted.prerequisites, now_);
  }
  return Ok{};
}

}  // namespace sluice
