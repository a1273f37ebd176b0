// The tree of accounts, their users, and the QoS. Account and QoS names are kept in lower case.
// A directory never changes: a change makes a new one, so readers can share the old, and a refusal leaves no trace.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/journal.h"
#include "model/accounts.h"
#include "model/refusal.h"

namespace sluice {

class Directory {
 public:
  explicit Directory(const pb::StoredState& stored);

  // The root account, the root user and the normal QoS.
  static pb::DirectoryChange Founding();
  // Those of the records that it does not have yet.
  pb::Directory WhatIsNew(const pb::Directory& records) const;
  // Gives the records of `change.after` their ids. Whether the result makes sense is for directory_rules.h.
  OrRefusal<Directory> With(pb::DirectoryChange& change) const;
  void Save(const pb::DirectoryChange& change, Journal& journal, pb::Counters& counters) const;

  const pb::Account* FindAccount(const std::string& name) const;
  const pb::User* FindUser(const std::string& name) const;
  const pb::Qos* FindQos(const std::string& name) const;
  const pb::Association* FindAssociation(const AssociationKey& key) const;
  // The one for that partition if there is one, else the one for all partitions.
  const pb::Association* AssociationFor(const std::string& user, const std::string& account,
                                        const std::string& partition) const;
  std::vector<const pb::Association*> AssociationsOf(const std::string& user) const;

  const pb::Association* ParentOf(const pb::Association& association) const;
  // It, and the accounts above it, upwards. It stops past kMaxAccountDepth, and so ends even in a circle.
  std::vector<const pb::Association*> LineageOf(const pb::Association* association) const;
  // Whether `account` is `ancestor` or lies beneath it.
  bool IsWithin(const std::string& account, const std::string& ancestor) const;
  bool Coordinates(const std::string& user, const std::string& account) const;

  // With what the association inherits.
  std::vector<std::string> AllowedQos(const pb::Association& association) const;
  std::string DefaultQos(const pb::Association& association) const;
  std::uint32_t PriorityOf(const pb::Association& association) const;

  const std::map<std::string, pb::Account>& accounts() const { return accounts_; }
  const std::map<std::string, pb::User>& users() const { return users_; }
  const std::map<AssociationKey, pb::Association>& associations() const { return associations_; }
  const std::map<std::string, pb::Qos>& qos() const { return qos_; }

 private:
  std::map<std::string, pb::Account> accounts_;
  std::map<std::string, pb::User> users_;
  std::map<AssociationKey, pb::Association> associations_;
  std::map<std::string, pb::Qos> qos_;
  std::uint32_t last_association_id_ = 0;  // An id is never given twice, since the history has them.
  std::uint32_t last_qos_id_ = 0;
};

}  // namespace sluice
