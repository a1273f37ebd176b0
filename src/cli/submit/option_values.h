// Reads the values of the job options that need more than a line.
#pragma once

#include <string>

#include "cli/submit/job_options.h"

namespace sluice {

Result<std::uint32_t> ParseCount(std::string_view text, std::uint32_t least = 1);
// With a leading ~ expanded, as it would be on a command line.
std::string ExpandHome(const std::string& path);
// A host list, or the hosts in a file if the text has a slash.
Result<std::string> ReadHosts(const std::string& text);

Status SetMemory(JobOptions& options, const std::string& value, pb::Memory::Per per);

Status ReadBegin(JobOptions& options, const std::string& value);
Status ReadCpuBind(JobOptions& options, const std::string& value);
Status ReadDeadline(JobOptions& options, const std::string& value);
Status ReadDistribution(JobOptions& options, const std::string& value);
Status ReadExclusive(JobOptions& options, const std::string& value);
Status ReadGpuBind(JobOptions& options, const std::string& value);
Status ReadGresFlags(JobOptions& options, const std::string& value);
Status ReadHetGroups(JobOptions& options, const std::string& value);
Status ReadHint(JobOptions& options, const std::string& value);
Status ReadKillCommand(JobOptions& options, const std::string& value);
Status ReadKillOnInvalid(JobOptions& options, const std::string& value);
Status ReadMailTypes(JobOptions& options, const std::string& value);
Status ReadMemBind(JobOptions& options, const std::string& value);
Status ReadPriority(JobOptions& options, const std::string& value);
Status ReadNice(JobOptions& options, const std::string& value);
Status ReadNodeCount(JobOptions& options, const std::string& value);
Status ReadNodeShape(JobOptions& options, const std::string& value);
Status ReadOpenMode(JobOptions& options, const std::string& value);
Status ReadPropagate(JobOptions& options, const std::string& value);
Status ReadTime(JobOptions& options, const std::string& value);
Status ReadTresBind(JobOptions& options, const std::string& value);
Status ReadTresPerTask(JobOptions& options, const std::string& value);
Status ReadWarning(JobOptions& options, const std::string& value);

}  // namespace sluice
