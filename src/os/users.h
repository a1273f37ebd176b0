// The system's users and groups. A look-up may go to a directory server, and block.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace sluice {

struct SystemUser {
  std::string name;
  uid_t uid;
  gid_t gid;
  std::string home;
  std::string shell;
};

std::optional<SystemUser> FindUser(uid_t uid);
// By name, or failing that by number.
std::optional<SystemUser> FindUser(const std::string& name);
std::vector<gid_t> GroupsOf(const SystemUser& user);
// The number, if the group has no name.
std::string GroupName(gid_t gid);

}  // namespace sluice
