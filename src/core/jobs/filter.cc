#include "core/jobs/filter.h"

#include <algorithm>

#include "model/gres.h"
#include "model/job.h"

namespace sluice {

JobMatcher::JobMatcher(const pb::JobFilter& filter)
    : uids_(filter.uids().begin(), filter.uids().end()),
      states_(filter.states().begin(), filter.states().end()),
      partitions_(filter.partitions().begin(), filter.partitions().end()),
      accounts_(filter.accounts().begin(), filter.accounts().end()),
      qos_(filter.qos().begin(), filter.qos().end()),
      names_(filter.names().begin(), filter.names().end()),
      nodes_(filter.nodes().begin(), filter.nodes().end()),
      reservations_(filter.reservations().begin(), filter.reservations().end()),
      licences_(filter.licences().begin(), filter.licences().end()) {}

bool JobMatcher::HasWantedLicence(const pb::Job& job) const {
  const Result<std::vector<Gres>> list = ParseLicences(job.request().resources().licences());
  return list && std::ranges::any_of(*list, [&](const Gres& licence) { return licences_.contains(licence.name); });
}

bool JobMatcher::operator()(const pb::Job& job) const {
  const auto allows = [](const auto& wanted, const auto& value) { return wanted.empty() || wanted.contains(value); };
  const auto is_wanted_partition = [&](const std::string& name) { return allows(partitions_, name); };
  const auto is_wanted_node = [&](const pb::Share& share) { return nodes_.contains(share.node()); };
  const pb::JobRequest& request = job.request();
  const bool is_in_state =
      allows(states_, ShownStateOf(job)) || (IsHeldOnExit(job) && states_.contains(pb::SPECIAL_EXIT));
  return allows(uids_, job.uid()) && is_in_state && allows(reservations_, ReservationOf(job)) &&
         (licences_.empty() || HasWantedLicence(job)) && allows(accounts_, request.account()) &&
         allows(qos_, request.qos()) && allows(names_, request.name()) &&
         (job.has_allocation() ? is_wanted_partition(job.allocation().partition())
                               : std::ranges::any_of(request.partitions(), is_wanted_partition)) &&
         (nodes_.empty() || std::ranges::any_of(job.allocation().shares(), is_wanted_node));
}

}  // namespace sluice
