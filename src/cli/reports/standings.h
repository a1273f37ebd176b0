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

// In minutes of billing.
struct Budget {
  std::string account;
  std::string user;
  std::optional<double> granted;
  double used;
  double held;
  std::optional<double> left;
};

// Each figure is rounded to `step` minutes before what is left is worked out, so that a row adds up as it is shown.
Budget BudgetOf(const AssociationStanding& standing, std::optional<double> left_above, double step);

}  // namespace sluice
