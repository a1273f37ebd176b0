// The controller's statistics, as text and as JSON.
#pragma once

#include "cli/json/writer.h"
#include "proto/statistics.pb.h"

namespace sluice {

std::string FormatStatistics(const pb::Statistics& statistics);
void WriteStatistics(const pb::Statistics& statistics, JsonWriter& json);

}  // namespace sluice
