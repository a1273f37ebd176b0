#include "os/scratch_area.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "model/text.h"
#include "os/erase.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

bool IsSurelyLocal(const Fd& folder) {
  constexpr long kZfs = 0x2FC12FC1;
  constexpr long kLocal[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC, kZfs};
  struct statfs filesystem {};
  return fstatfs(folder.get(), &filesystem) == 0 && Contains(kLocal, filesystem.f_type);
}

// On local disks it is the same on every node, since MPI launchers hand one node's TMPDIR to the others.
std::string AreaName(ScratchArea::Use use, const pb::NodeSettings& settings, const Spool& spool, const Fd& base) {
  std::uint32_t hash = 2166136261;  // FNV-1a, which unlike std::hash is the same in every release.
  for (const char each : settings.cluster() + spool.folder) hash = (hash ^ static_cast<std::uint8_t>(each)) * 16777619;
  return fmt::format("{}-{:08x}{}", use == ScratchArea::Use::kTmpDir ? "jobs" : "mounts", hash,
                     IsSurelyLocal(base) ? "" : "-" + settings.node());
}

Fd MakeOwnFolder(const Fd& parent, const std::string& name) {
  if (mkdirat(parent.get(), name.c_str(), 0700) != 0 && errno != EEXIST) return {};
  Fd folder(openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!folder || fstat(folder.get(), &status) != 0) return {};
  errno = EEXIST;
  return status.st_uid == geteuid() && (status.st_mode & 022) == 0 ? std::move(folder) : Fd();
}

std::string MoveAside(const Fd& parent, const std::string& name) {
  const std::string aside = "stale-" + Hex(RandomBytes(8));
  return renameat(parent.get(), name.c_str(), parent.get(), aside.c_str()) == 0 ? aside : name;
}

}  // namespace

std::vector<ScratchArea::Use> ScratchArea::UsesIn(const pb::NodeSettings& settings) {
  std::vector<Use> uses;
  if (!settings.job_tmp_dir().empty()) uses.push_back(Use::kTmpDir);
  if (!settings.private_mounts().base().empty()) uses.push_back(Use::kMounts);
  return uses;
}

Result<ScratchArea> ScratchArea::Open(Use use, const pb::NodeSettings& settings, const Spool& spool) {
  const std::string& pattern = use == Use::kTmpDir ? settings.job_tmp_dir() : settings.private_mounts().base();
  const std::string path = ReplaceAll(ReplaceAll(pattern, "%n", settings.node()), "%h", HostName());
  // Of JobTmpDir only the last part is made, so that a disk that has not been mounted is noticed.
  if (use == Use::kTmpDir) mkdir(path.c_str(), 0755);
  if (use == Use::kMounts && settings.private_mounts().makes_base()) TRY(MakeFolders(path, 0755));
  const Fd base(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!base) return SystemError(fmt::format("{} {}", use == Use::kTmpDir ? "JobTmpDir" : "BasePath", path));

  const std::string name = AreaName(use, settings, spool, base);
  Fd folder = MakeOwnFolder(base, name);
  // Where anyone may write, as in /tmp, a user may have taken the name.
  if (!folder && (errno == EEXIST || errno == ENOTDIR || errno == ELOOP)) {
    MoveAside(base, name);
    folder = MakeOwnFolder(base, name);
  }
  if (!folder || fchmod(folder.get(), 0711) != 0)
    return SystemError(fmt::format("cannot make the folder {}/{}", path, name));
  return ScratchArea(fmt::format("{}/{}", path, name), std::move(folder));
}

Result<std::string> ScratchArea::Make(const std::string& name, uid_t uid, gid_t gid) const {
  TRY(Erase(name));
  const std::string path = PathOf(name);
  if (mkdirat(folder_.get(), name.c_str(), 0700) != 0 ||
      (geteuid() == 0 && fchownat(folder_.get(), name.c_str(), uid, gid, AT_SYMLINK_NOFOLLOW) != 0))
    return SystemError("cannot make the folder " + path);
  return path;
}

Status ScratchArea::Erase(const std::string& name) const {
  const Status erased = EraseTree(folder_.get(), name);
  if (!erased) return Error{fmt::format("cannot erase all of {}/{}: {}", path_, name, erased.error().message)};
  return Ok{};
}

std::vector<std::string> ScratchArea::List() const {
  return ListFolder(fmt::format("/proc/self/fd/{}", folder_.get()));
}

std::string ScratchArea::SetAside(const std::string& name) const { return MoveAside(folder_, name); }

}  // namespace sluice
