// The directory as text, in the format of Slurm's `sacctmgr dump`.
#pragma once

#include "cli/sacctmgr/draft.h"

namespace sluice {

std::string FlatFileOf(const Draft& draft);
// Adds and changes what the file describes. Unless `any_cluster`, a file of another cluster is refused.
// `left_out` is told of what Sluice lacks. Without it, a hint is.
Status LoadFlatFile(std::string_view contents, bool any_cluster, Draft& draft,
                    const std::function<void(const std::string&)>& left_out = {});

}  // namespace sluice
