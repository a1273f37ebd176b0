#include "core/sight.h"

#include "core/accounts/directory.h"
#include "core/reservations/reservation_book.h"
#include "model/fair_tree.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

template <class Message, class Test>
void KeepOnly(google::protobuf::RepeatedPtrField<Message>& list, Test is_kept) {
  list.erase(std::remove_if(list.begin(), list.end(), std::not_fn(is_kept)), list.end());
}

}  // namespace

bool Sight::IsTheirs(const std::string& user, const std::string& account) const {
  return !user_.empty() && (user == user_ || directory_->Coordinates(user_, account));
}

bool Sight::Sees(const pb::Job& job) const {
  return !Hides(Topic::kJobs) || IsTheirs(job.user(), job.request().account());
}

// Fair share follows from everyone's usage, so it is worked out before that goes.
void Sight::TrimBalances(pb::DirectoryListing& listing, const std::set<std::string>& accounts) const {
  std::map<std::uint32_t, pb::Balance> balances;
  for (const pb::Balance& balance : std::exchange(*listing.mutable_association_balances(), {}))
    balances[balance.id()] = balance;
  std::vector<const pb::Association*> all;
  for (const pb::Association& association : listing.directory().associations()) all.push_back(&association);
  const std::vector<FairShare> shares = RankByFairTree(
      all, [&](const pb::Association& each) { return AmountIn(balances[each.id()].used_seconds(), kUsageTres); });
  for (std::size_t at = 0; at < all.size(); ++at) {
    const pb::Association& each = *all[at];
    if (each.user().empty() ? !accounts.contains(each.account()) : !IsTheirs(each.user(), each.account())) continue;
    pb::Balance& kept = *listing.add_association_balances() = balances[each.id()];
    kept.set_id(each.id());
    kept.mutable_place()->set_shares(shares[at].shares);
    kept.mutable_place()->set_usage(shares[at].usage);
    kept.mutable_place()->set_level(shares[at].level);
    kept.mutable_place()->set_factor(shares[at].factor);
  }
}

// The accounts above a user's own stay, since their limits bind the user's jobs.
void Sight::Trim(pb::DirectoryListing& listing) const {
  const bool has_usage = listing.has_report() || !listing.association_balances().empty();
  const bool hides_usage = Hides(Topic::kUsage) && has_usage;
  const bool hides_users = Hides(Topic::kUsers) || hides_usage;
  const bool hides_accounts = Hides(Topic::kAccounts) || hides_usage;
  if (!hides_users && !hides_accounts) return;

  pb::Directory& directory = *listing.mutable_directory();
  std::set<std::string> accounts = {std::string(kRootAccount)};
  bool coordinates = false;
  for (const pb::Association& each : directory.associations()) {
    if (!IsTheirs(each.user(), each.account())) continue;
    coordinates |= each.user() != user_;
    for (const pb::Association* above : directory_->LineageOf(&each)) accounts.insert(above->account());
  }
  if (!listing.association_balances().empty()) TrimBalances(listing, accounts);

  const auto is_seen = [&](const auto& row) {
    return (!hides_accounts || accounts.contains(row.account())) &&
           (!hides_users || row.user().empty() || IsTheirs(row.user(), row.account()));
  };
  KeepOnly(*directory.mutable_associations(), is_seen);
  if (listing.has_report()) KeepOnly(*listing.mutable_report()->mutable_usage(), is_seen);
  if (hides_accounts)
    KeepOnly(*directory.mutable_accounts(), [&](const pb::Account& each) { return accounts.contains(each.name()); });
  // A coordinator has to know who can be added.
  if (hides_users && !coordinates)
    KeepOnly(*directory.mutable_users(), [&](const pb::User& each) { return each.name() == user_; });
  for (pb::User& user : *directory.mutable_users()) {
    if (hides_accounts && !coordinates && !accounts.contains(user.default_account())) user.clear_default_account();
  }
}

void Sight::Trim(pb::LogPage& page) const {
  if (Hides(Topic::kEvents) || Hides(Topic::kNodes)) page.clear_events();
  if (Hides(Topic::kUsers) || Hides(Topic::kAccounts)) page.clear_transactions();
}

void Sight::Trim(pb::Statistics& statistics) const {
  if (Hides(Topic::kUsers) || Hides(Topic::kUsage) || Hides(Topic::kJobs))
    KeepOnly(*statistics.mutable_by_user(), [&](const pb::RequestCount& each) { return each.name() == user_; });
  if (Hides(Topic::kPartitions))
    KeepOnly(*statistics.mutable_queues(), [](const pb::QueueCounts& each) { return each.partition().empty(); });
}

void Sight::Trim(pb::Diagnosis& diagnosis) const {
  using Exclusion = pb::Diagnosis::Exclusion;
  const auto trim = [&](Exclusion& each) {
    const bool names_reservation = each.cause() == Exclusion::RESERVED || each.cause() == Exclusion::MAINTENANCE;
    const Topic topic = names_reservation                    ? Topic::kReservations
                        : each.cause() == Exclusion::PLANNED ? Topic::kJobs
                                                             : Topic::kNodes;
    if (Hides(topic) && !each.detail().empty()) each.set_detail("(private)");
    if (Hides(Topic::kNodes)) each.set_nodes("(private)");
  };
  for (pb::Diagnosis::InPartition& here : *diagnosis.mutable_partitions())
    std::ranges::for_each(*here.mutable_exclusions(), trim);
  for (pb::Diagnosis::Advice& advice : *diagnosis.mutable_advice()) {
    if (advice.has_ends_before()) trim(*advice.mutable_ends_before());
  }
}

void Sight::TrimNodes(pb::ClusterListing& listing) const {
  if (Hides(Topic::kNodes)) {
    listing.clear_nodes();
    listing.clear_switches();
  }
  for (pb::NodeInfo& node : *listing.mutable_nodes()) {
    if (Hides(Topic::kPartitions)) node.clear_partitions();
    if (Hides(Topic::kReservations) && !node.reservation().empty()) node.set_reservation("(private)");
  }
}

void Sight::TrimRest(pb::ClusterListing& listing, const ReservationBook& book) const {
  if (Hides(Topic::kPartitions)) listing.clear_partitions();
  for (pb::PartitionInfo& partition : *listing.mutable_partitions()) {
    if (Hides(Topic::kNodes)) partition.clear_nodes();
  }
  if (!Hides(Topic::kReservations)) return;
  std::vector<std::string> accounts = {""};
  for (const pb::Association* own : directory_->AssociationsOf(user_)) accounts.push_back(own->account());
  KeepOnly(*listing.mutable_reservations(), [&](const pb::ReservationInfo& info) {
    const Reservation* reservation = book.Find(info.reservation().id());
    return !user_.empty() && reservation != nullptr && std::ranges::any_of(accounts, [&](const std::string& account) {
      pb::Job job;
      job.set_user(user_);
      job.mutable_request()->set_account(account);
      return reservation->Admits(job, *directory_, &groups_);
    });
  });
}

}  // namespace sluice
