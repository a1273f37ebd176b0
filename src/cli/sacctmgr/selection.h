// The conditions by which show, modify and delete pick records. Each takes the clauses that it understands.
#pragma once

#include "cli/sacctmgr/clauses.h"
#include "cli/sacctmgr/entries.h"

namespace sluice {

// In the order of the tree. Account= and User= name the associations' own.
std::vector<Entry> SelectAssociations(std::vector<Entry> entries, Clauses& clauses);
// The associations of the users that are named, by user.
std::vector<Entry> SelectUsers(std::vector<Entry> entries, Clauses& clauses);
// The associations, users' too, of the accounts that are named, by account.
std::vector<Entry> SelectAccounts(std::vector<Entry> entries, Clauses& clauses);
// In order of creation.
std::vector<Entry> SelectQos(const pb::Directory& directory, Clauses& clauses);

}  // namespace sluice
