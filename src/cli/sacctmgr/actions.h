// Each takes the words after its keyword. An error is worded as sacctmgr prints it.
#pragma once

#include "cli/commands.h"
#include "cli/sacctmgr/entries.h"

namespace sluice {

struct SacctmgrOptions {
  TableStyle style;
  bool immediate = false;
  bool quiet = false;
  bool with_associations = false;
};

Status AddEntities(const SacctmgrOptions& options, Words words);
Status ShowEntities(const SacctmgrOptions& options, Words words);

// For an answer that must be a listing of accounts.
Result<pb::DirectoryListing> AskAboutAccounts(const pb::Request& request);

}  // namespace sluice
