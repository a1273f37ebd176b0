#include "ctld/callers.h"

#include <fmt/core.h>
#include <unistd.h>

#include "model/text.h"
#include "os/users.h"

namespace sluice {

OrRefusal<Caller> Identify(const Config& config, pb::Credentials& credentials,
                           const std::optional<NodeIdentity>& relay) {
  const std::optional<SystemUser> user = FindUser(credentials.uid());
  if (!user)
    return Refuse(Refusal::INVALID_USER,
                  fmt::format("the controller's host has no user with uid {}", credentials.uid()));
  Caller caller{.uid = user->uid, .user = user->name};
  if (relay && relay->role != pb::LOGIN) {
    caller.compute_node = relay->name;
    const std::vector<gid_t> groups = GroupsOf(*user);
    credentials.mutable_groups()->Assign(groups.begin(), groups.end());
    if (!Contains(groups, credentials.gid())) credentials.set_gid(user->gid);
  } else {
    caller.superuser = user->uid == 0 || user->name == config.slurm_user || user->uid == geteuid();
  }
  caller.gid = credentials.gid();
  caller.group = GroupName(caller.gid);
  if (std::ranges::any_of(config.partitions,
                          [](const PartitionConfig& partition) { return !partition.groups.empty(); })) {
    caller.groups.push_back(caller.group);
    for (const gid_t gid : credentials.groups()) caller.groups.push_back(GroupName(gid));
  }
  return caller;
}

}  // namespace sluice
