// The JSON of `sacctmgr show`. Each writes one member of a document.
#pragma once

#include "cli/json/writer.h"
#include "cli/sacctmgr/entries.h"

namespace sluice {

// These two take an entry for each association, with those of one account or user together.
void WriteAccounts(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json);
void WriteUsers(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json);

void WriteAssociations(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json);
void WriteQos(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json);
// The entry, if there is one, is that of the root account.
void WriteClusters(const pb::DirectoryListing& listing, const pb::ClusterListing& cluster,
                   const std::vector<Entry>& entries, JsonWriter& json);

}  // namespace sluice
