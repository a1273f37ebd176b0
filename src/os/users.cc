#include "os/users.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

// Calls one of the get*_r functions with as much room as it needs, and converts the entry while that room lasts.
template <class Entry, class Key, class Convert>
auto LookUp(int (*find)(Key, Entry*, char*, std::size_t, Entry**), Key key, Convert convert)
    -> std::optional<decltype(convert(Entry{}))> {
  Entry entry{};
  Entry* found = nullptr;
  std::vector<char> room(kKiB);
  while (find(key, &entry, room.data(), room.size(), &found) == ERANGE) room.resize(4 * room.size());
  if (found == nullptr) return std::nullopt;
  return convert(entry);
}

SystemUser ToUser(const passwd& entry) {
  return {entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir, entry.pw_shell};
}

}  // namespace

std::optional<SystemUser> FindUser(uid_t uid) { return LookUp(getpwuid_r, uid, ToUser); }

std::optional<SystemUser> FindUser(const std::string& name) {
  if (auto user = LookUp(getpwnam_r, name.c_str(), ToUser)) return user;
  const auto uid = ParseNumber<uid_t>(name);
  return uid ? FindUser(*uid) : std::nullopt;
}

std::vector<gid_t> GroupsOf(const SystemUser& user) {
  std::vector<gid_t> groups;
  int count = 32;
  do {
    groups.resize(static_cast<std::size_t>(count));
  } while (getgrouplist(user.name.c_str(), user.gid, groups.data(), &count) < 0);
  groups.resize(static_cast<std::size_t>(count));
  return groups;
}

std::optional<SystemGroup> FindGroup(const std::string& name) {
  const auto convert = [](const group& entry) {
    SystemGroup found{entry.gr_name};
    for (char** member = entry.gr_mem; *member != nullptr; ++member) found.members.emplace_back(*member);
    return found;
  };
  if (auto found = LookUp(getgrnam_r, name.c_str(), convert)) return found;
  const auto gid = ParseNumber<gid_t>(name);
  return gid ? LookUp(getgrgid_r, *gid, convert) : std::nullopt;
}

std::string GroupName(gid_t gid) {
  return LookUp(getgrgid_r, gid, [](const group& entry) { return std::string(entry.gr_name); })
      .value_or(std::to_string(gid));
}

}  // namespace sluice
