// The messages of PMI. Version 1 sends lines of "key=value key=value". Version 2 sends a length, in six characters, and
// then "key=value;key=value;", with any semicolon in a value doubled.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"
#include "proto/step.pb.h"

namespace sluice {

using PmiRequest = std::map<std::string, std::string>;
using PmiReply = std::vector<std::pair<std::string, std::string>>;

// Takes the first request off `bytes`, if all of it is there.
Result<std::optional<PmiRequest>> TakePmiRequest(std::string& bytes, int version);
std::string FormatPmiReply(const PmiReply& reply, int version);

// "(vector,(0,2,4))": from node 0, 2 nodes have 4 ranks each. It starts again until every rank is placed.
std::string ProcessMapping(const pb::Step& step);

}  // namespace sluice
