#include "ctld/callers.h"

#include <fmt/core.h>
#include <unistd.h>

#include "model/text.h"
#include "os/users.h"

namespace sluice {
namespace {

bool NeedsGroups(const Config& config, const pb::Request& request) {
  const auto names_reservation = [](const auto& part) { return !part.request().reservation().empty(); };
  return names_reservation(request.submit()) || std::ranges::any_of(request.submit().more(), names_reservation) ||
         request.control_jobs().has_update() || request.has_diagnose() ||
         config.private_data.contains(Topic::kReservations) ||
         std::ranges::any_of(config.partitions, [](const PartitionConfig& each) { return !each.groups.empty(); });
}

}  // namespace

OrRefusal<Caller> Identify(const Config& config, NameCache& names, pb::Credentials& credentials,
                           const std::optional<NodeIdentity>& relay, const pb::Request& request) {
  const std::optional<SystemUser> user = names.User(credentials.uid());
  if (!user)
    return Refuse(Refusal::INVALID_USER,
                  fmt::format("the controller's host has no user with uid {}", credentials.uid()));
  Caller caller{.uid = user->uid, .user = user->name};
  if (relay && relay->role != pb::LOGIN) {
    caller.compute_node = relay->name;
    const std::vector<gid_t> groups = names.GroupsOf(*user);
    credentials.mutable_groups()->Assign(groups.begin(), groups.end());
    if (!Contains(groups, credentials.gid())) credentials.set_gid(user->gid);
  } else {
    caller.superuser = user->uid == 0 || user->name == config.slurm_user || user->uid == geteuid();
  }
  caller.gid = credentials.gid();
  caller.group = names.Group(caller.gid);
  if (NeedsGroups(config, request)) {
    caller.groups.push_back(caller.group);
    for (const gid_t gid : credentials.groups()) caller.groups.push_back(names.Group(gid));
  }
  return caller;
}

bool CanIdentifyAtOnce(const Config& config, NameCache& names, const pb::Credentials& credentials,
                       const std::optional<NodeIdentity>& relay, const pb::Request& request) {
  std::optional<std::vector<gid_t>> groups(std::in_place, credentials.groups().begin(), credentials.groups().end());
  const std::optional<SystemUser> user = names.UserIfKnown(credentials.uid());
  if (!user) return false;
  gid_t gid = credentials.gid();
  if (relay && relay->role != pb::LOGIN) {
    groups = names.GroupsIfKnown(user->uid);
    if (!groups) return false;
    if (!Contains(*groups, gid)) gid = user->gid;
  }
  const auto is_known = std::bind_front(&NameCache::KnowsGroup, &names);
  return is_known(gid) && (!NeedsGroups(config, request) || std::ranges::all_of(*groups, is_known));
}

OrRefusal<> LookUpPeople(pb::ChangeReservation& change) {
  using Edit = pb::ChangeReservation::Edit;
  if (change.ByteSizeLong() > kMaxRequestBytes) return Refuse(Refusal::TOO_LARGE, "those lists are past the limit");
  change.clear_members();
  for (Edit& edit : *change.mutable_edits()) {
    if (edit.how() == Edit::REMOVE) continue;  // It may have left the system since.
    for (std::string& item : *edit.mutable_items()) {
      if (edit.list() == Edit::USERS) {
        const std::string bar = item.starts_with('-') ? "-" : "";
        const std::optional<SystemUser> user = FindUser(item.substr(bar.size()));
        if (!user) return Refuse(Refusal::INVALID_USER, "the controller's host has no user " + Excerpt(item));
        item = bar + user->name;
      } else if (edit.list() == Edit::GROUPS) {
        const std::optional<SystemGroup> group = FindGroup(item);
        if (!group) return Refuse(Refusal::INVALID_GROUP, "the controller's host has no group " + Excerpt(item));
        pb::GroupMembers& members = *change.add_members();
        members.set_group(item = group->name);
        members.mutable_users()->Assign(group->members.begin(), group->members.end());
      }
    }
  }
  return Ok{};
}

std::string WhyRevoked(const std::string& node) {
  return fmt::format(
      "the certificate of {} is revoked; delete its key.pem and certificate.pem, and give it a new token", node);
}

}  // namespace sluice
