// Erases a folder that an untrusted user has filled.
#pragma once

#include <string>

#include "os/fd.h"

namespace sluice {

// Removes `name` from the open folder `parent`, with all that is in it, however deep and whatever its modes. No link is
// followed, and no mount is entered: one that lies within is detached. What can be removed is, even if some cannot.
Status EraseTree(int parent, const std::string& name);

}  // namespace sluice
