// The text of a job's dependency, and the key under which a condition is stored.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"
#include "proto/job.pb.h"

namespace sluice {

// "afterok:1:2_7,singleton" or "after:3+10?afterany:4". An empty text, or 0, has no conditions.
Result<std::vector<pb::Condition>> ParseDependency(std::string_view text);

// "afterok:1(unfulfilled),afterok:2_*(failed)"
std::string FormatConditions(const google::protobuf::RepeatedPtrField<pb::Condition>& conditions);

// A job's keys are neighbours, in order.
std::string ConditionKey(std::uint32_t job, std::uint32_t position);

}  // namespace sluice
