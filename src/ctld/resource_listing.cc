#include "ctld/resource_listing.h"

#include "model/hostlist.h"

namespace sluice {

void ListReservations(const Config& config, const ReservationBook& book, Time now, pb::ClusterListing& listing) {
  for (const auto& [id, reservation] : book.all()) {
    const Interval* turn = reservation.TurnAfter(now);
    if (turn == nullptr) continue;
    pb::ReservationInfo& info = *listing.add_reservations();
    *info.mutable_reservation() = reservation.record;
    info.mutable_reservation()->set_start_time(ToUnix(turn->from));
    info.mutable_reservation()->clear_members();
    info.set_active(turn->Contains(now));
    for (const auto& [node, held] : reservation.holds) {
      if (node == kLicenceDesk) continue;
      const auto cores = static_cast<std::uint32_t>(held.cores);
      info.set_nodes(info.nodes() + 1);
      info.set_cores(info.cores() + cores);
      info.set_cpus(info.cpus() + cores * config[node].cpus_per_core());
      pb::NodeInfo& shown = *listing.mutable_nodes(static_cast<int>(node.value()));
      if (!info.active() || shown.maintenance() || cores < config[node].cores()) continue;
      shown.set_reservation(reservation.record.name());
      shown.set_maintenance(reservation.Has(pb::Reservation::MAINT));
    }
  }
}

void ListLicences(const Config& config, const ReservationBook& book, const Counts& used, Time now,
                  pb::ClusterListing& listing) {
  Counts reserved;
  for (const Reservation* reservation : book.On(kLicenceDesk)) {
    if (reservation->IsActive(now)) reserved.Combine(reservation->holds.at(kLicenceDesk), std::plus{});
  }
  for (std::size_t position = 0; const GresPool& pool : config.licences.gres) {
    pb::LicenceInfo& info = *listing.add_licences();
    info.set_name(pool.name);
    info.set_total(pool.count);
    info.set_used(static_cast<std::uint64_t>(used.pool(position)));
    info.set_reserved(static_cast<std::uint64_t>(reserved.pool(position++)));
  }
}

void ListSwitches(const Config& config, pb::ClusterListing& listing) {
  std::map<std::uint32_t, std::vector<std::string>> on_leaf;
  for (const NodeConfig& node : config.nodes) {
    if (node.leaf_switch) on_leaf[*node.leaf_switch].push_back(node.name);
  }
  for (const SwitchConfig& each : config.switches) {
    std::vector<std::string> names;
    for (const std::uint32_t leaf : each.leaves) names.insert(names.end(), on_leaf[leaf].begin(), on_leaf[leaf].end());
    pb::SwitchInfo& info = *listing.add_switches();
    info.set_name(each.name);
    info.set_level(each.level);
    info.set_nodes(FoldSortedHostList(std::move(names)));
    info.set_switches(each.children);
  }
}

}  // namespace sluice
