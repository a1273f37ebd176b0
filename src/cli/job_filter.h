// The options by which squeue and scancel pick jobs.
#pragma once

#include <string>

#include "model/result.h"
#include "proto/command.pb.h"

namespace sluice {

// Each takes a comma list, and adds to the filter. The error is the item at fault, for the command to word.
Status AddIds(pb::JobFilter& filter, const std::string& list);
Status AddUsers(pb::JobFilter& filter, const std::string& list);
Status AddStates(pb::JobFilter& filter, const std::string& list);

Status SetNodes(pb::JobFilter& filter, const std::string& host_list);
Status SetNames(google::protobuf::RepeatedPtrField<std::string>& names, const std::string& list);

// Puts `words` ahead of an error.
Status Worded(std::string_view words, Status status);

}  // namespace sluice
