// Acting as a job's user. Every path that the user chose is opened with their rights and no more.
#pragma once

#include <set>
#include <string_view>

#include "model/environment.h"
#include "model/result.h"
#include "model/sizes.h"
#include "stepd/node_variables.h"

namespace sluice {

// For good: the groups, ids and umask that the job was submitted with.
Status BecomeUser(const pb::Launch& launch);

// What the calling user's login shell sets.
Environment LoginEnvironment();

// A limit above the node's own hard limit becomes that.
void ApplyLimits(const pb::JobDetails& details, const pb::NodeSettings& settings);
bool PinTo(const std::set<std::uint32_t>& cpus);
// Enters the working folder and makes TMPDIR, or falls back on /tmp. Returns the ErrorLines that say so.
std::string SettleFolders(const std::string& work_dir, Environment& environment);

std::string CancellationLine(std::string_view what, std::string_view node, std::string_view why);
std::string DescribeMemoryLimit(const Tenancy& tenancy, Megabytes limit);
std::string OutOfMemoryLine(std::uint64_t kills, std::string_view step, std::string_view cause);

// A line in the form in which scripts look for it in a job's output.
std::string ErrorLine(std::string_view message);

// Adds an ErrorLine to the job's standard error from a process of its own, and gives up if the file system hangs.
void TellJob(const pb::Launch& launch, std::string_view message);

}  // namespace sluice
