#include "cli/completion/cluster_names.h"

#include <unistd.h>

#include "cli/client.h"
#include "model/family.h"
#include "os/users.h"

namespace sluice {
namespace {

using Kind = Choices::Kind;
using NameList = std::vector<std::string>;

Replies AskBriefly(const pb::Request& request) {
  OrRefusal<Replies> replies =
      AskForPages(request, {.to_connect = std::chrono::seconds{0}, .to_answer = std::chrono::seconds{1}});
  return replies ? std::move(*replies) : Replies();
}

NameList OwnJobs(bool with_ended) {
  pb::Request request;
  request.mutable_list_jobs()->set_hidden_partitions(true);
  pb::JobFilter& filter = *request.mutable_list_jobs()->mutable_filter();
  filter.add_uids(getuid());
  if (!with_ended) {
    for (const pb::JobState state : {pb::PENDING, pb::RUNNING, pb::SUSPENDED}) filter.add_states(state);
  }
  NameList names;
  const Replies replies = AskBriefly(request);
  for (const pb::Reply* page : replies.pages) {
    for (const pb::JobRow& row : page->jobs().rows()) {
      names.push_back(std::to_string(FamilyIdOf(row.job()).value()));
      if (!IsFolded(row.job())) names.push_back(LabelOf(row.job()));
    }
  }
  return names;
}

template <class Records, class Name>
NameList NamesIn(const Records& records, Name name_of) {
  NameList names;
  for (const auto& record : records) names.push_back(name_of(record));
  return names;
}

NameList NamesInDirectory(Kind kind) {
  pb::Request request;
  request.mutable_list_accounts();
  const Replies replies = AskBriefly(request);
  if (replies.pages.empty()) return {};
  const pb::Directory& directory = replies.pages.back()->accounts().directory();
  const auto name_of = [](const auto& record) { return record.name(); };
  if (kind == Kind::kQos) return NamesIn(directory.qos(), name_of);
  if (kind == Kind::kUsers) return NamesIn(directory.users(), name_of);
  NameList own;
  if (const std::optional<SystemUser> user = kind == Kind::kOwnAccounts ? FindUser(getuid()) : std::nullopt) {
    for (const pb::Association& association : directory.associations()) {
      if (association.user() == user->name) own.push_back(association.account());
    }
  }
  return own.empty() ? NamesIn(directory.accounts(), name_of) : own;
}

NameList NamesInCluster(Kind kind) {
  pb::Request request;
  request.mutable_list_cluster();
  const Replies replies = AskBriefly(request);
  if (replies.pages.empty()) return {};
  const pb::ClusterListing& cluster = replies.pages.back()->cluster();
  if (kind == Kind::kNodes) return NamesIn(cluster.nodes(), [](const auto& node) { return node.record().name(); });
  if (kind == Kind::kLicences) return NamesIn(cluster.licences(), [](const auto& licence) { return licence.name(); });
  if (kind == Kind::kReservations)
    return NamesIn(cluster.reservations(), [](const auto& info) { return info.reservation().name(); });
  NameList names;
  for (const pb::PartitionInfo& partition : cluster.partitions()) {
    if (!partition.hidden()) names.push_back(partition.name());
  }
  return names;
}

}  // namespace

std::vector<std::string> AskForNames(Choices::Kind kind, bool with_ended_jobs) {
  switch (kind) {
    case Kind::kJobs:
      return OwnJobs(with_ended_jobs);
    case Kind::kAccounts:
    case Kind::kOwnAccounts:
    case Kind::kQos:
    case Kind::kUsers:
      return NamesInDirectory(kind);
    case Kind::kLicences:
    case Kind::kNodes:
    case Kind::kPartitions:
    case Kind::kReservations:
      return NamesInCluster(kind);
    case Kind::kNone:
    case Kind::kFiles:
    case Kind::kPrograms:
      break;
  }
  return {};
}

}  // namespace sluice
