#include "stepd/job_scratch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <set>

#include "os/files.h"
#include "os/process.h"
#include "os/scratch_area.h"

namespace sluice {
namespace {

std::string ScratchName(const Tenancy& tenancy) {
  pb::AttemptId id;
  id.set_job(tenancy.job().id());
  id.set_attempt(tenancy.job().attempt());
  return AttemptName(id);
}

Fd OpenPlace(const std::string& path) { return Fd(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)); }

Status Bind(const Fd& source, const std::string& target) {
  const std::string path = fmt::format("/proc/self/fd/{}", source.get());
  if (!source || mount(path.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
    return SystemError("cannot mount a private " + target);
  return Ok{};
}

// In a new namespace. The folders that get mounted lie in `own`, which only root can enter. Those in `needed` stay in
// sight, even if they lie beneath one that is covered.
Status MountPrivateFolders(const Tenancy& tenancy, const std::string& own, const std::vector<std::string>& needed) {
  // What the host mounts later reaches the job, as autofs needs, and nothing goes the other way.
  if (mount(nullptr, "/", nullptr, MS_SLAVE | MS_REC, nullptr) != 0)
    return SystemError("cannot set the job's mounts apart");
  const auto& folders = tenancy.spec.settings().private_mounts().folders();
  const Fd holder = OpenPlace(own);
  std::vector<std::pair<std::string, Fd>> kept;
  for (const std::string& path : needed) {
    if (std::ranges::any_of(folders, [&](const std::string& folder) { return path.starts_with(folder + "/"); }))
      kept.emplace_back(path, OpenPlace(path));
  }

  std::set<std::string> outer_first(folders.begin(), folders.end());
  std::vector<Fd> tops;
  for (const std::string& folder : outer_first) {
    const bool is_inner =
        std::ranges::any_of(folders, [&](const std::string& outer) { return folder.starts_with(outer + "/"); });
    if (is_inner) TRY(MakeFolders(folder, 0755));
    if (folder == "/dev/shm") {  // It is meant to be memory, and so vanishes with the namespace.
      if (mount("tmpfs", folder.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") != 0)
        return SystemError("cannot mount a private " + folder);
      continue;
    }
    const std::string name = std::to_string(tops.size());
    mkdirat(holder.get(), name.c_str(), 0700);
    TRY(Bind(tops.emplace_back(openat(holder.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)), folder));
  }
  for (const auto& [path, place] : kept) {
    TRY(MakeFolders(path, 0755));
    TRY(Bind(place, path));
  }
  for (const Fd& top : tops) {
    if (fchown(top.get(), tenancy.job().uid(), tenancy.job().gid()) != 0)
      return SystemError("cannot give the job its private folders");
  }
  return Ok{};
}

// The supervisor itself goes back, so that the site's hooks and the erasing see the host's folders.
Result<Fd> MakeNamespace(const Tenancy& tenancy, const std::string& own, const std::vector<std::string>& needed) {
  const Fd hosts(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
  if (!hosts || unshare(CLONE_NEWNS) != 0)
    return SystemError("cannot give the job mounts of its own, which takes root");
  const Status mounted = MountPrivateFolders(tenancy, own, needed);
  Fd jobs(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
  if (setns(hosts.get(), CLONE_NEWNS) != 0) std::abort();  // Another supervisor will clear up.
  TRY(Status(mounted));
  if (!jobs) return SystemError("cannot keep the job's mounts");
  return jobs;
}

}  // namespace

Status MakeScratch(Tenancy& tenancy, const Spool& spool) {
  const pb::NodeSettings& settings = tenancy.spec.settings();
  for (const ScratchArea::Use use : ScratchArea::UsesIn(settings)) {
    const ScratchArea area = TRY(ScratchArea::Open(use, settings, spool));
    const std::string name = ScratchName(tenancy);
    if (use == ScratchArea::Use::kTmpDir) {
      tenancy.tmp_dir = TRY(area.Make(name, tenancy.job().uid(), tenancy.job().gid()));
      continue;
    }
    // The commands may lie anywhere, and find their socket beside slurm.conf. The script lies in the spool.
    const std::vector<std::string> needed = {FolderOf(tenancy.spec.slurm_conf()), spool.attempt(name).folder,
                                             tenancy.tmp_dir, FolderOf(SiblingProgram("sluice"))};
    const std::string own = TRY(area.Make(name, 0, 0));
    tenancy.mounts = TRY(MakeNamespace(tenancy, own, needed));
  }
  return Ok{};
}

void RecallScratch(Tenancy& tenancy, const Spool& spool) {
  if (tenancy.spec.settings().job_tmp_dir().empty()) return;
  if (const Result<ScratchArea> area = ScratchArea::Open(ScratchArea::Use::kTmpDir, tenancy.spec.settings(), spool))
    tenancy.tmp_dir = area->PathOf(ScratchName(tenancy));
}

Status EnterMounts(const Tenancy& tenancy) {
  // The kernel refuses while another thread shares the root and working folder, as a sanitizer's does.
  if (tenancy.mounts && (unshare(CLONE_FS) != 0 || setns(tenancy.mounts.get(), CLONE_NEWNS) != 0))
    return SystemError("cannot enter the job's mounts");
  return Ok{};
}

Status EraseScratch(const Tenancy& tenancy, const Spool& spool) {
  Status outcome = Ok{};
  for (const ScratchArea::Use use : ScratchArea::UsesIn(tenancy.spec.settings())) {
    const Result<ScratchArea> area = ScratchArea::Open(use, tenancy.spec.settings(), spool);
    if (const Status erased = area ? area->Erase(ScratchName(tenancy)) : area.error(); !erased) outcome = erased;
  }
  return outcome;
}

}  // namespace sluice
