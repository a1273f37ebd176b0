// What sshare can show of an association, as a table and as JSON.
#pragma once

#include "cli/listing/field_table.h"
#include "cli/reports/standings.h"

namespace sluice {

double UsageOf(const AssociationStanding& standing);

// An account is indented beneath those above it that are shown.
std::vector<TableField<AssociationStanding>> ShareFields(double all_usage,
                                                         const std::function<bool(const std::string&)>& is_shown);

// A member of a document.
void WriteShares(const std::vector<AssociationStanding>& standings, double all_usage, JsonWriter& json);

}  // namespace sluice
