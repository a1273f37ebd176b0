// Every association with what it has used, for sshare and `sluice balance`.
#pragma once

#include "cli/sacctmgr/entries.h"
#include "model/fair_tree.h"

namespace sluice {

struct AssociationStanding {
  Entry entry;
  pb::Balance balance;
  FairShare share;
};

// In the order of the tree.
Result<std::vector<AssociationStanding>> AskForStandings();

// That of whoever runs the command.
std::string OwnUserName();

}  // namespace sluice
