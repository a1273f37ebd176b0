#include "core/reservations/reservations.h"

#include <fmt/core.h>

#include "core/reservations/reservation_rules.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

std::pair<std::uint32_t, JobId> EntryOf(const pb::Job& job) {
  return {job.has_allocation() ? job.allocation().reservation_id() : job.reservation_id(), JobId{job.id()}};
}

std::string NameFor(const pb::Reservation& record) {
  for (const auto* list : {&record.accounts(), &record.users(), &record.groups(), &record.qos()}) {
    if (!list->empty() && !list->Get(0).starts_with('-')) return fmt::format("{}_{}", list->Get(0), record.id());
  }
  return fmt::format("resv_{}", record.id());
}

}  // namespace

Reservations::Reservations(const Config& config, const pb::StoredState& stored, Journal& journal,
                           pb::Counters& counters, Time now)
    : config_(config), journal_(journal), counters_(counters) {
  for (const pb::Reservation& record : RecordsOf<pb::Reservation>(stored, pb::Record::RESERVATION))
    records_[record.id()] = record;
  Turn(now);
}

OrRefusal<pb::Reservation> Reservations::Change(const pb::ChangeReservation& change, const Nodes& nodes,
                                                const Directory& directory, Time now) {
  const Reservation* old = book_->Find(change.name());
  pb::Reservation record;
  if (change.action() != pb::ChangeReservation::CREATE) {
    if (old == nullptr) return Refuse(Refusal::INVALID_RESERVATION);
    record = old->record;
  } else if (old != nullptr) {
    return Refuse(Refusal::DUPLICATE_RESERVATION);
  } else if (records_.size() >= kMaxReservations) {
    return Refuse(Refusal::TOO_LARGE, fmt::format("there may be at most {} reservations", kMaxReservations));
  } else {
    record.set_id(counters_.last_reservation_id() + 1);
    record.set_name(change.name());
  }

  if (change.action() == pb::ChangeReservation::DELETE) {
    if (!JobsOf(record.id()).empty())
      return Refuse(Refusal::RESERVATION_IN_USE, "squeue -R " + record.name() + " lists its jobs");
    Erase(record.id());
  } else {
    TRY(ApplyChange({config_, nodes, directory, *book_, now}, change, record));
    if (record.name().empty()) record.set_name(NameFor(record));
    if (old == nullptr && book_->Find(record.name()) != nullptr) return Refuse(Refusal::DUPLICATE_RESERVATION);
    counters_.set_last_reservation_id(std::max(counters_.last_reservation_id(), record.id()));
    journal_.Put(pb::Record::RESERVATION, std::to_string(record.id()), record.SerializeAsString());
    records_[record.id()] = record;
  }
  Turn(now);
  return record;
}

void Reservations::Erase(std::uint32_t id) {
  records_.erase(id);
  journal_.Erase(pb::Record::RESERVATION, std::to_string(id));
}

void Reservations::Enter(const pb::Job& job) {
  if (EntryOf(job).first != 0 && !HasEnded(job.state())) jobs_.insert(EntryOf(job));
}

void Reservations::Leave(const pb::Job& job) { jobs_.erase(EntryOf(job)); }

std::vector<JobId> Reservations::JobsOf(std::uint32_t reservation) const {
  std::vector<JobId> ids;
  for (auto at = jobs_.lower_bound({reservation, JobId{0}}); at != jobs_.end() && at->first == reservation; ++at)
    ids.push_back(at->second);
  return ids;
}

std::vector<std::uint32_t> Reservations::Turn(Time now) {
  std::map<std::uint32_t, Reservation> all;
  std::vector<std::uint32_t> over;
  next_turn_ = Time::max();
  for (const auto& [id, record] : records_) {
    Reservation reservation(config_, record, now);
    if (reservation.turns.empty()) {
      over.push_back(id);
      continue;
    }
    const Interval turn = reservation.turns.front();
    next_turn_ = std::min(next_turn_, turn.from > now ? turn.from : turn.until);
    all.emplace(id, std::move(reservation));
  }
  for (const std::uint32_t id : over) Erase(id);
  book_ = std::make_shared<const ReservationBook>(std::move(all));
  return over;
}

}  // namespace sluice
