#include "os/erase.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <memory>
#include <optional>
#include <vector>

#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

// Every call names one entry of an open folder, so no path is resolved that a link could divert.
class Eraser {
 public:
  Status Run(int parent, const std::string& name) {
    constexpr int kRounds = 3;  // Another process of the user's may still be writing there.
    for (int round = 0; round < kRounds; ++round) {
      top_ = RemoveOrOpen(parent, name.c_str());
      if (!top_) break;
      // From here on its user has no way in.
      std::ignore = fchown(top_.get(), geteuid(), static_cast<gid_t>(-1));
      fchmod(top_.get(), 0700);
      Empty(Reopen(top_), 0);
      while (!lifted_.empty()) {
        const std::string next = std::move(lifted_.back());
        lifted_.pop_back();
        Erase(top_.get(), next.c_str(), 0);
      }
    }
    if (Unlink(parent, name.c_str())) return Ok{};
    return failure_.value_or(Error{"it is still being written to"});
  }

 private:
  // A folder that lies deeper is moved to the top, so that neither the stack nor the descriptors run out.
  static constexpr int kDeepest = 32;

  void Note(const char* name) {
    const int cause = errno;
    if (!failure_) failure_ = SystemError(Excerpt(name), cause);
  }

  // Returns whether it is gone. If not, errno is ENOTEMPTY for a folder that has only to be emptied.
  static bool Unlink(int folder, const char* name) {
    const auto unlink = [&] {
      return unlinkat(folder, name, 0) == 0 || (errno == EISDIR && unlinkat(folder, name, AT_REMOVEDIR) == 0) ||
             errno == ENOENT;
    };
    while (!unlink()) {
      if (errno == EEXIST) errno = ENOTEMPTY;
      if (errno != EBUSY) return false;
      if (umount2(fmt::format("/proc/self/fd/{}/{}", folder, name).c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0) {
        errno = EBUSY;
        return false;
      }
    }
    return true;
  }

  // A folder that has things in it is opened. Anything else is removed, and the result is then empty.
  Fd RemoveOrOpen(int parent, const char* name) {
    if (Unlink(parent, name)) return {};
    const Fd place(errno == ENOTEMPTY ? openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1);
    Fd folder;
    if (place && !IsMount(parent, place.get())) {
      if (geteuid() != 0) chmod(fmt::format("/proc/self/fd/{}", place.get()).c_str(), 0700);
      folder = Reopen(place);
    }
    if (!folder) Note(name);
    return folder;
  }

  static Fd Reopen(const Fd& folder) { return Fd(openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)); }

  // For one that was made since the folder was found not to be empty.
  static bool IsMount(int parent, int folder) {
    struct statx outer {};
    struct statx inner {};
    if (statx(parent, "", AT_EMPTY_PATH, 0, &outer) != 0 || statx(folder, "", AT_EMPTY_PATH, 0, &inner) != 0)
      return true;
    errno = EBUSY;
    if ((inner.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0)
      return (inner.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    return inner.stx_dev_major != outer.stx_dev_major || inner.stx_dev_minor != outer.stx_dev_minor;
  }

  void Erase(int parent, const char* name, int depth) {
    Fd folder = RemoveOrOpen(parent, name);
    if (!folder) return;
    if (depth == kDeepest) {
      const std::string& lifted = lifted_.emplace_back(Hex(RandomBytes(12)));
      if (renameat(parent, name, top_.get(), lifted.c_str()) != 0) Note(name);
      return;
    }
    Empty(std::move(folder), depth + 1);
    if (!Unlink(parent, name) && errno != ENOTEMPTY) Note(name);
  }

  void Empty(Fd folder, int depth) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(folder ? fdopendir(folder.get()) : nullptr, closedir);
    if (!listing) return;
    const int fd = folder.Release();
    while (const dirent* entry = readdir(listing.get())) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") Erase(fd, entry->d_name, depth);
    }
  }

  Fd top_;
  std::vector<std::string> lifted_;
  std::optional<Error> failure_;  // The first.
};

}  // namespace

Status EraseTree(int parent, const std::string& name) { return Eraser().Run(parent, name); }

}  // namespace sluice
