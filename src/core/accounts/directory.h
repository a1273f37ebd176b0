// The tree of accounts, their users, and the QoS. Account and QoS names are kept in lower case.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/journal.h"
#include "model/accounts.h"
#include "model/refusal.h"

namespace sluice {

class Directory {
 public:
  // A new store gets the root account, the root user and the normal QoS.
  Directory(const pb::StoredState& stored, Journal& journal);

  // Adds all or nothing, and returns what is new. What exists already is left as it is.
  OrRefusal<pb::Directory> Add(const pb::Directory& additions, bool dry_run);

  const pb::User* FindUser(const std::string& name) const;
  // The one for that partition if there is one, else the one for all partitions.
  const pb::Association* FindAssociation(const std::string& user, const std::string& account,
                                         const std::string& partition) const;
  std::vector<std::string> AccountsOf(const std::string& user) const;
  // Whether `account` is `ancestor` or lies beneath it.
  bool IsWithin(const std::string& account, const std::string& ancestor) const;

  // With what the association inherits.
  std::vector<std::string> AllowedQos(const pb::Association& association) const;
  std::string DefaultQos(const pb::Association& association) const;

  const std::map<std::string, pb::Qos>& qos() const { return qos_; }

 private:
  using AssociationKey = std::tuple<std::string, std::string, std::string>;  // User, account, partition.
  static AssociationKey KeyOf(const pb::Association& association);

  const pb::Association* ParentOf(const pb::Association& association) const;
  OrRefusal<> Check(const pb::Association& association, const pb::Directory& additions) const;
  OrRefusal<pb::Directory> WhatIsNew(const pb::Directory& additions) const;
  void Store(pb::Directory& fresh);

  Journal& journal_;
  std::map<std::string, pb::Account> accounts_;
  std::map<std::string, pb::User> users_;
  std::map<AssociationKey, pb::Association> associations_;
  std::map<std::string, pb::Qos> qos_;
  std::uint32_t last_association_id_ = 0;
  std::uint32_t last_qos_id_ = 0;
};

}  // namespace sluice
