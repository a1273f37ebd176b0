// The reservations as they stand at one time. A book never changes, so readers can share it.
#pragma once

#include <map>
#include <unordered_map>

#include "core/accounts/directory.h"
#include "core/nodes/node_use.h"
#include "model/reservation.h"

namespace sluice {

struct Reservation {
  // Nodes and licences that have left the configuration are passed over.
  Reservation(const Config& config, pb::Reservation stored, Time now);

  bool Has(std::uint32_t flag) const { return HasFlag(record, flag); }
  bool has_nodes() const { return holds.size() > holds.count(kLicenceDesk); }
  // The first of `turns` that ends after `time`, if any does.
  const Interval* TurnAfter(Time time) const;
  bool IsActive(Time time) const { return TurnAfter(time) != nullptr && TurnAfter(time)->Contains(time); }
  // Whether its jobs have to stay off what `other` holds.
  bool YieldsTo(const Reservation& other) const;
  // `groups` are those of its owner, where they are known. Without them, a reservation's groups are taken on trust.
  bool Admits(const pb::Job& job, const Directory& directory, const std::vector<std::string>* groups) const;

  pb::Reservation record;
  std::map<NodeId, Counts> holds;
  std::vector<Interval> turns;  // The present or next one, and some more.
  Time horizon = Time::max();   // From here on, one that repeats is taken to hold without a break.
};

class ReservationBook {
 public:
  ReservationBook() = default;
  explicit ReservationBook(std::map<std::uint32_t, Reservation> all);
  ReservationBook(const ReservationBook&) = delete;

  const std::map<std::uint32_t, Reservation>& all() const { return all_; }
  const Reservation* Find(std::uint32_t id) const;
  const Reservation* Find(std::string_view name) const;
  std::span<const Reservation* const> On(NodeId node) const;

 private:
  std::map<std::uint32_t, Reservation> all_;
  std::unordered_map<NodeId, std::vector<const Reservation*>> by_node_;
};

// When the reservation ends a job that started in it then, if it does.
std::optional<Time> CutoffOf(const Config& config, const Reservation& reservation, Time start);

}  // namespace sluice
