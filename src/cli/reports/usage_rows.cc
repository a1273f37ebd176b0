#include "cli/reports/usage_rows.h"

#include <map>

#include "cli/sacctmgr/entries.h"
#include "model/accounts.h"

namespace sluice {
namespace {

using Sums = std::map<std::string, double>;  // By resource.

struct Line {
  std::string account;
  std::string user;
  Sums sums;
  std::size_t depth = 0;
};

// The accounts in the order of the tree. One whose place is not known comes last, beneath root.
class Tree {
 public:
  explicit Tree(const pb::DirectoryListing& listing) {
    for (const Entry& entry : AssociationEntries(listing, Inherited::kNo)) {
      if (entry.user.name().empty()) Add(entry.account.name(), entry.ancestors);
    }
    for (const pb::RollUp& usage : listing.report().usage()) Add(usage.account(), {std::string(kRootAccount)});
  }

  const Names& accounts() const { return accounts_; }
  const Names& Above(const std::string& account) const { return above_.at(account); }
  bool IsAmong(const std::string& account, const Names& wanted) const {
    return Allows(wanted, account) || std::ranges::find_first_of(Above(account), wanted) != Above(account).end();
  }

 private:
  void Add(const std::string& account, const Names& above) {
    if (above_.emplace(account, above).second) accounts_.push_back(account);
  }

  Names accounts_;
  std::map<std::string, Names> above_;
};

// By account, then user.
std::vector<Line> UserLines(const pb::DirectoryListing& listing, const Tree& tree, const UsageQuery& query) {
  std::map<std::pair<std::string, std::string>, Sums> sums;
  for (const pb::RollUp& usage : listing.report().usage()) {
    if (Contains(query.tres, Lower(usage.tres())) && Allows(query.users, usage.user()) &&
        tree.IsAmong(usage.account(), query.accounts))
      sums[{usage.account(), usage.user()}][Lower(usage.tres())] += static_cast<double>(usage.seconds());
  }
  std::vector<Line> lines;
  lines.reserve(sums.size());
  for (const auto& [key, own] : sums) lines.push_back({key.first, key.second, own, tree.Above(key.first).size() + 1});
  return lines;
}

void Add(Sums& total, const Sums& part) {
  for (const auto& [tres, seconds] : part) total[tres] += seconds;
}

double Weight(const Sums& sums, const UsageQuery& query) {
  return sums.contains(query.tres.front()) ? sums.at(query.tres.front()) : 0;
}

std::vector<UsageRow> RowsOf(std::vector<Line> lines, const UsageQuery& query) {
  std::vector<UsageRow> rows;
  for (Line& line : lines) {
    for (const std::string& tres : query.tres)
      rows.push_back({line.account, line.user, tres, line.sums[tres], line.depth});
  }
  return rows;
}

}  // namespace

std::vector<UsageRow> WholeCluster(const pb::DirectoryListing& listing, const UsageQuery& query) {
  Line all;
  for (const Line& line : UserLines(listing, Tree(listing), {.tres = query.tres})) Add(all.sums, line.sums);
  if (all.sums.empty() && listing.report().capacity_seconds().empty()) return {};
  return RowsOf({all}, query);
}

std::vector<UsageRow> AccountsByUser(const pb::DirectoryListing& listing, const UsageQuery& query) {
  const Tree tree(listing);
  std::map<std::string, Sums> totals;
  std::map<std::string, std::vector<Line>> members;
  for (const Line& line : UserLines(listing, tree, query)) {
    members[line.account].push_back(line);
    Add(totals[line.account], line.sums);
    for (const std::string& above : tree.Above(line.account)) Add(totals[above], line.sums);
  }
  std::vector<Line> lines;
  for (const std::string& account : tree.accounts()) {
    if (totals.contains(account) && query.users.empty() && tree.IsAmong(account, query.accounts))
      lines.push_back({account, "", totals[account], tree.Above(account).size()});
    std::ranges::copy(members[account], std::back_inserter(lines));
  }
  return RowsOf(std::move(lines), query);
}

std::vector<UsageRow> UsersByAccount(const pb::DirectoryListing& listing, const UsageQuery& query) {
  std::vector<Line> lines = UserLines(listing, Tree(listing), query);
  std::map<std::string, double> totals;
  for (const Line& line : lines) totals[line.user] += Weight(line.sums, query);
  std::ranges::stable_sort(lines, {}, [&](const Line& line) {
    return std::tuple(-totals[line.user], line.user, -Weight(line.sums, query));
  });
  return RowsOf(std::move(lines), query);
}

std::vector<UsageRow> TopUsers(const pb::DirectoryListing& listing, const UsageQuery& query) {
  std::map<std::pair<std::string, std::string>, Line> merged;
  for (const Line& line : UserLines(listing, Tree(listing), query)) {
    const auto [kept, is_first] = merged.try_emplace({line.user, query.group ? "" : line.account}, line);
    if (is_first) continue;
    kept->second.account += ", " + line.account;
    Add(kept->second.sums, line.sums);
  }
  std::vector<Line> lines;
  lines.reserve(merged.size());
  for (const auto& [key, line] : merged) lines.push_back(line);
  std::ranges::stable_sort(lines, std::greater{}, [&](const Line& line) { return Weight(line.sums, query); });
  lines.resize(std::min(lines.size(), query.top));
  return RowsOf(std::move(lines), query);
}

}  // namespace sluice
