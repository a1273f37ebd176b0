#include "core/reservations/reservation_book.h"

#include "model/gres.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;

template <class Matches>
bool ListAdmits(const Names& list, Matches matches) {
  bool is_open = true;
  bool is_named = false;
  for (std::string_view name : list) {
    const bool bars = Consume(name, "-");
    if (matches(std::string(name))) {
      if (bars) return false;
      is_named = true;
    }
    is_open &= bars;
  }
  return is_open || is_named;
}

}  // namespace

Reservation::Reservation(const Config& config, pb::Reservation stored, Time now) : record(std::move(stored)) {
  constexpr std::size_t kTurnsPlanned = 32;
  const std::vector<std::string> names = *ExpandHostList(record.nodes());
  for (int position = 0; const std::string& name : names) {
    const std::uint32_t wanted = position < record.cores_size() ? record.cores(position++) : kMaxCoresPerNode;
    const std::optional<NodeId> id = config.FindNode(name);
    if (id) holds[*id].cores = holds[*id].promised_cores = std::min(wanted, config[*id].cores());
  }
  const std::vector<GresPool>& known = config.licences.gres;
  const std::vector<Gres> licences = *ParseLicences(record.licences());
  for (const Gres& licence : licences) {
    const auto pool = std::ranges::find(known, licence.name, &GresPool::name);
    if (pool == known.end()) continue;
    holds[kLicenceDesk].pools.resize(known.size());
    holds[kLicenceDesk].pools[static_cast<std::size_t>(pool - known.begin())] =
        static_cast<std::int64_t>(std::min(licence.count, pool->count));
  }
  for (auto turn = sluice::TurnAfter(record, now); turn; turn = sluice::TurnAfter(record, turn->until)) {
    if (turns.size() == kTurnsPlanned) {
      horizon = turn->from;
      break;
    }
    turns.push_back(*turn);
  }
}

const Interval* Reservation::TurnAfter(Time time) const {
  const auto turn = std::ranges::upper_bound(turns, time, {}, &Interval::until);
  return turn == turns.end() ? nullptr : &*turn;
}

bool Reservation::YieldsTo(const Reservation& other) const {
  if (&other == this || Has(pb::Reservation::MAINT)) return false;
  return other.Has(pb::Reservation::MAINT) || !(Has(pb::Reservation::OVERLAP) || other.Has(pb::Reservation::OVERLAP));
}

bool Reservation::Admits(const pb::Job& job, const Directory& directory, const std::vector<std::string>* groups) const {
  const pb::JobRequest& request = job.request();
  const auto is_member = [&](const std::string& group) {
    const auto members = std::ranges::find(record.members(), group, &pb::GroupMembers::group);
    return groups == nullptr || group == job.group() || Contains(*groups, group) ||
           (members != record.members().end() && Contains(members->users(), job.user()));
  };
  const auto is_open = [&](const std::string& partition) {
    return ListAdmits(record.allowed_partitions(), [&](const std::string& name) { return name == partition; });
  };
  return ListAdmits(record.users(), [&](const std::string& name) { return name == job.user(); }) &&
         ListAdmits(record.groups(), is_member) &&
         ListAdmits(record.accounts(),
                    [&](const std::string& name) {
                      return name == request.account() || directory.IsWithin(request.account(), name);
                    }) &&
         ListAdmits(record.qos(), [&](const std::string& name) { return name == request.qos(); }) &&
         std::ranges::all_of(request.partitions(), is_open);
}

ReservationBook::ReservationBook(std::map<std::uint32_t, Reservation> all) : all_(std::move(all)) {
  for (const auto& [id, reservation] : all_) {
    for (const auto& [node, counts] : reservation.holds) by_node_[node].push_back(&reservation);
  }
}

const Reservation* ReservationBook::Find(std::uint32_t id) const {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : &found->second;
}

const Reservation* ReservationBook::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(all_, [&](const auto& entry) { return entry.second.record.name() == name; });
  return found == all_.end() ? nullptr : &found->second;
}

std::span<const Reservation* const> ReservationBook::On(NodeId node) const {
  const auto found = by_node_.find(node);
  if (found == by_node_.end()) return {};
  return found->second;
}

std::optional<Time> CutoffOf(const Config& config, const Reservation& reservation, Time start) {
  const TimeLimit overrun = config.scheduling.reservation_overrun;
  if (reservation.Has(pb::Reservation::FLEX) || overrun.unlimited()) return std::nullopt;
  const Interval* known = start >= reservation.turns.front().from ? reservation.TurnAfter(start) : nullptr;
  const std::optional<Interval> turn = known != nullptr ? *known : TurnAfter(reservation.record, start);
  return (turn ? turn->until : start) + overrun.duration();
}

}  // namespace sluice
