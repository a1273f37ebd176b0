// A change is made to a copy of the directory, and the difference is sent. The controller takes all of it or none.
#pragma once

#include <functional>
#include <map>

#include "cli/sacctmgr/actions.h"
#include "model/accounts.h"

namespace sluice {

struct Draft {
  explicit Draft(pb::DirectoryListing listing);

  pb::DirectoryChange Change() const;
  // Whether `account` is `ancestor` or lies beneath it.
  bool IsWithin(std::string account, const std::string& ancestor) const;
  // Takes Cluster=, which may name only this one.
  Status TakeCluster(Clauses& clauses) const;
  // "  C = campus     A = chem                 U = ada      "
  std::string LineFor(const pb::Association& association, int account_width = 20) const;

  const pb::DirectoryListing original;
  std::map<std::string, pb::Account> accounts;
  std::map<std::string, pb::User> users;
  std::map<AssociationKey, pb::Association> associations;
  std::map<std::string, pb::Qos> qos;
  pb::Directory cleared;
};

// `edit` returns what is to be told of it. That is asked about first, unless the options say otherwise.
Status Commit(const SacctmgrOptions& options, const std::function<Result<std::string>(Draft& draft)>& edit);

// From standard input, and no further than its end. Nothing if there is none by then.
std::optional<std::string> ReadLine(std::optional<Seconds> patience = std::nullopt);

// Each on a line of its own.
std::string Indented(const Names& names);

}  // namespace sluice
