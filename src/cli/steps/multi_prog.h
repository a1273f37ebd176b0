// The file that --multi-prog names: a line "RANKS PROGRAM [ARGUMENT...]" for each program, with * for all other ranks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"
#include "proto/link.pb.h"

namespace sluice {

// `name` is the file's, for messages.
Result<std::vector<pb::Program>> ParseMultiProg(std::string_view text, const std::string& name);
Status CheckEveryRankHasProgram(const std::vector<pb::Program>& programs, std::uint32_t tasks, const std::string& name);

}  // namespace sluice
