#include "noded/stale_scratch.h"

#include <spdlog/spdlog.h>

#include <thread>

#include "os/scratch_area.h"

namespace sluice {

void EraseStaleScratch(const pb::NodeSettings& settings, const Spool& spool,
                       const std::function<bool(const std::string&)>& runs) {
  for (const ScratchArea::Use use : ScratchArea::UsesIn(settings)) {
    Result<ScratchArea> area = ScratchArea::Open(use, settings, spool);
    if (!area) {
      spdlog::warn("{}", area.error().message);
      continue;
    }
    std::vector<std::string> stale;
    for (const std::string& name : area->List()) {
      if (!runs(name)) stale.push_back(ParseAttemptName(name) ? area->SetAside(name) : name);
    }
    if (stale.empty()) continue;
    std::thread([within = *std::move(area), names = std::move(stale)] {
      for (const std::string& name : names) {
        if (const Status erased = within.Erase(name); !erased) spdlog::warn("{}", erased.error().message);
      }
    }).detach();
  }
}

}  // namespace sluice
