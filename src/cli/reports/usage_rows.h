// The rows of each of sreport's reports, from the same sums.
#pragma once

#include "cli/sacctmgr/clauses.h"
#include "proto/command.pb.h"

namespace sluice {

struct UsageRow {
  std::string account;
  std::string user;
  std::string tres;
  double seconds = 0;
  std::size_t depth = 0;
};

struct UsageQuery {
  Names tres;  // The first orders the rows, where usage does.
  Names accounts;
  Names users;
  std::size_t top = 10;
  bool group = false;  // A top user has one row for all their accounts.
};

std::vector<UsageRow> WholeCluster(const pb::DirectoryListing& listing, const UsageQuery& query);
// Down the tree. An account has the usage of all beneath it.
std::vector<UsageRow> AccountsByUser(const pb::DirectoryListing& listing, const UsageQuery& query);
// The heaviest user first.
std::vector<UsageRow> UsersByAccount(const pb::DirectoryListing& listing, const UsageQuery& query);
std::vector<UsageRow> TopUsers(const pb::DirectoryListing& listing, const UsageQuery& query);

}  // namespace sluice
