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
struct SystemGroup {
  std::string name;
  std::vector<std::string> members;  // Without those whose primary group it is.
};

// By name, or failing that by number.
std::optional<SystemGroup> FindGroup(const std::string& name);
// The number, if the group has no name.
std::string GroupName(gid_t gid);

}  // namespace sluice
