#include "noded/remains_watch.h"

#include <spdlog/spdlog.h>

#include "os/files.h"
#include "os/remains.h"

namespace sluice {
namespace {

constexpr std::chrono::seconds kLookPeriod{1};

bool IsStillThere(const pb::StuckProcess& process) {
  const std::optional<pb::StuckProcess> now = InspectProcess(process.pid());
  return now && now->start_ticks() == process.start_ticks();
}

}  // namespace

void RemainsWatch::Recover() {
  if (const Result<std::string> saved = ReadFile(path_); saved && watched_.ParseFromString(*saved)) Look();
}

void RemainsWatch::Add(const pb::Remains& remains) {
  const auto is_same = [&](const pb::Remains& other) { return AttemptName(other.id()) == AttemptName(remains.id()); };
  if (remains.processes().empty() || std::ranges::any_of(watched_.remains(), is_same)) return;
  spdlog::error("{}", DescribeRemains(remains));
  *watched_.add_remains() = remains;
  Save();
  timer_.After(kLookPeriod, [this] { Look(); });
}

std::string RemainsWatch::fault() const {
  return watched_.remains().empty() ? "" : DescribeRemains(watched_.remains(0));
}

void RemainsWatch::Look() {
  pb::RemainsList left;
  for (pb::Remains remains : watched_.remains()) {
    if (remains.boot() != BootId()) continue;
    auto& processes = *remains.mutable_processes();
    processes.erase(std::remove_if(processes.begin(), processes.end(), std::not_fn(IsStillThere)), processes.end());
    if (!processes.empty()) {
      *left.add_remains() = std::move(remains);
      continue;
    }
    spdlog::info("what was left of job {} has gone", remains.id().job());
    for (const std::string& cgroup : remains.cgroups()) rmdir(cgroup.c_str());
  }
  if (!left.remains().empty()) timer_.After(kLookPeriod, [this] { Look(); });
  if (left.ByteSizeLong() == watched_.ByteSizeLong()) return;
  watched_ = std::move(left);
  Save();
  on_change_();
}

void RemainsWatch::Save() const {
  if (const Status saved = ReplaceFile(path_, watched_.SerializeAsString(), 0600); !saved)
    spdlog::warn("{}", saved.error().message);
}

}  // namespace sluice
