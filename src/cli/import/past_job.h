// A job or a step that has ended, from its row of sacct.
#pragma once

#include "cli/import/printed_table.h"
#include "proto/import.pb.h"

namespace sluice {

// Nothing for one that has yet to end.
Result<std::optional<pb::Job>> ReadPastJob(const PrintedTable::Row& row);
Status AddPastStep(const PrintedTable::Row& row, pb::PastJob& past);

// "1-5%2". Their step is 1, so that all the records of an array are alike in that.
Result<pb::Family> ReadArrayTasks(std::uint32_t array, std::string_view text);
pb::Family ComponentAt(std::uint32_t first, std::uint32_t offset);

}  // namespace sluice
