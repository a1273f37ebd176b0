// Acting as a job's user. Every path that the user chose is opened with their rights and no more.
#pragma once

#include <string_view>

#include "model/environment.h"
#include "model/result.h"
#include "proto/node.pb.h"

namespace sluice {

// For good: the groups, ids and umask that the job was submitted with.
Status BecomeUser(const pb::Launch& launch);

// What the calling user's login shell sets.
Environment LoginEnvironment();

// A line in the form in which scripts look for it in a job's output.
std::string ErrorLine(std::string_view message);

// Adds an ErrorLine to the job's standard error from a process of its own, and gives up if the file system hangs.
void TellJob(const pb::Launch& launch, std::string_view message);

}  // namespace sluice
