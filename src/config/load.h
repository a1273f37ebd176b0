#pragma once

#include "config/amendments.h"
#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// An error names the file, the line and the cause.
Result<Config> ParseConfig(ConfigFiles files);
Result<Config> ParseConfig(std::shared_ptr<const ConfigFiles> source, const Amendments& amendments);
Result<Config> LoadConfig(const std::string& path, const FileSource& source = FromDisk);

// Where the job_submit.lua of that slurm.conf is.
std::string LuaScriptBeside(const std::string& conf);

std::string FormatNotice(const Notice& notice);

}  // namespace sluice
