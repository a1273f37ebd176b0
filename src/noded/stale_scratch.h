// A supervisor erases its job's temporary folders. This is for those whose attempts the spool has lost, as after a
// power cut or on a node whose spool is in memory.
#pragma once

#include <functional>
#include <string>

#include "os/locations.h"

namespace sluice {

// `runs` is asked about each attempt's name before this returns. The erasing goes on in the background.
void EraseStaleScratch(const pb::NodeSettings& settings, const Spool& spool,
                       const std::function<bool(const std::string&)>& runs);

}  // namespace sluice
