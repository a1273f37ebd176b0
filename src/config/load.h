#pragma once

#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// An error names the file, the line and the cause.
Result<Config> ParseConfig(const ConfigFiles& files);
Result<Config> LoadConfig(const std::string& path, const FileSource& source = FromDisk);

std::string FormatNotice(const Notice& notice);

}  // namespace sluice
