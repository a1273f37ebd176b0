// gres.conf, which says what device stands behind each resource on a node's line.
#pragma once

#include "config/config.h"
#include "config/lines.h"

namespace sluice {

Status AttachDevices(const ConfigLines& lines, Config& config);

}  // namespace sluice
