#include "core/accounts/directory.h"

#include <fmt/core.h>

#include <set>

#include "model/text.h"

namespace sluice {
namespace {

template <class Map, class Key>
const typename Map::mapped_type* Find(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

Refusal Mistake(std::string message, std::string hint = {}) {
  return Refuse(Refusal::OTHER, std::move(hint), std::move(message));
}

OrRefusal<> CheckName(const std::string& name) {
  constexpr std::size_t kLongest = 255;
  if (!name.empty() && name.size() <= kLongest && name == Printable(name) &&
      name.find_first_of(",|'\"") == std::string::npos) {
    return Ok{};
  }
  return Mistake(fmt::format("'{}' cannot be a name", Excerpt(name)), "a name has no comma, bar or quotation mark");
}

template <class Items>
bool Names(const Items& items, const std::string& name) {
  return std::ranges::any_of(items, [&](const auto& item) { return item.name() == name; });
}

pb::Directory Founding() {
  const std::string root(kRootAccount);
  pb::Directory founding;
  pb::Qos& normal = *founding.add_qos();
  normal.set_name(std::string(kNormalQos));
  normal.set_description("Normal QOS default");
  pb::Account& account = *founding.add_accounts();
  account.set_name(root);
  account.set_description("default root account");
  account.set_organization(root);
  pb::User& user = *founding.add_users();
  user.set_name(root);
  user.set_default_account(root);
  user.set_level(pb::User::ADMINISTRATOR);
  pb::Association& top = *founding.add_associations();
  top.set_account(root);
  top.add_qos(normal.name());
  pb::Association& member = *founding.add_associations();
  member.set_account(root);
  member.set_user(root);
  return founding;
}

}  // namespace

Directory::Directory(const pb::StoredState& stored, Journal& journal) : journal_(journal) {
  for (const auto& account : RecordsOf<pb::Account>(stored, pb::Record::ACCOUNT)) accounts_[account.name()] = account;
  for (const auto& user : RecordsOf<pb::User>(stored, pb::Record::USER)) users_[user.name()] = user;
  for (const auto& association : RecordsOf<pb::Association>(stored, pb::Record::ASSOCIATION)) {
    associations_[KeyOf(association)] = association;
    last_association_id_ = std::max(last_association_id_, association.id());
  }
  for (const auto& qos : RecordsOf<pb::Qos>(stored, pb::Record::QOS)) {
    qos_[qos.name()] = qos;
    last_qos_id_ = std::max(last_qos_id_, qos.id());
  }
  if (accounts_.empty()) {
    pb::Directory founding = Founding();
    Store(founding);
  }
}

Directory::AssociationKey Directory::KeyOf(const pb::Association& association) {
  return {association.user(), association.account(), association.partition()};
}

OrRefusal<pb::Directory> Directory::Add(const pb::Directory& additions, bool dry_run) {
  pb::Directory fresh = TRY(WhatIsNew(additions));
  if (!dry_run) Store(fresh);
  return fresh;
}

OrRefusal<> Directory::Check(const pb::Association& association, const pb::Directory& additions) const {
  if (association.user().empty()) {
    if (!accounts_.contains(association.parent())) {
      return Mistake(fmt::format("No parent account '{}'", Excerpt(association.parent())), "add the parent first");
    }
    if (!Names(additions.accounts(), association.account())) return Mistake("An association needs its account");
  } else if (!accounts_.contains(association.account())) {
    return Mistake(fmt::format("This account '{}' doesn't exist", Excerpt(association.account())),
                   "add it first, with sacctmgr add account");
  }
  std::vector<std::string> named(association.qos().begin(), association.qos().end());
  if (!association.default_qos().empty()) named.push_back(association.default_qos());
  for (const std::string& qos : named) {
    // A leading + or - adds to or takes from what is inherited.
    if (qos_.contains(qos.substr(qos.starts_with('+') || qos.starts_with('-') ? 1 : 0))) continue;
    return Mistake(fmt::format("You gave a bad qos '{}'", Excerpt(qos)), "add it first, with sacctmgr add qos");
  }
  if (!association.default_qos().empty() && !Contains(AllowedQos(association), association.default_qos())) {
    return Mistake(
        fmt::format("The default qos '{}' is not one that the association may use", association.default_qos()),
        "name it in QOS= too");
  }
  return Ok{};
}

OrRefusal<pb::Directory> Directory::WhatIsNew(const pb::Directory& additions) const {
  pb::Directory fresh;
  for (const pb::Qos& qos : additions.qos()) {
    TRY(CheckName(qos.name()));
    for (const std::string& victim : qos.preempts()) {
      if (!qos_.contains(victim)) return Mistake(fmt::format("You gave a bad qos '{}'", Excerpt(victim)));
    }
    if (!qos_.contains(qos.name()) && !Names(fresh.qos(), qos.name())) *fresh.add_qos() = qos;
  }
  std::set<AssociationKey> keys;
  for (const pb::Association& association : additions.associations()) {
    TRY(Check(association, additions));
    if (associations_.contains(KeyOf(association)) || !keys.insert(KeyOf(association)).second) continue;
    *fresh.add_associations() = association;
  }
  for (pb::Account account : additions.accounts()) {
    TRY(CheckName(account.name()));
    if (!keys.contains({"", account.name(), ""}) || Names(fresh.accounts(), account.name())) continue;
    *fresh.add_accounts() = std::move(account);
  }
  for (const pb::User& user : additions.users()) {
    TRY(CheckName(user.name()));
    if (users_.contains(user.name()) || Names(fresh.users(), user.name())) continue;
    const auto membership = keys.lower_bound({user.name(), user.default_account(), ""});
    if (membership == keys.end() || std::get<0>(*membership) != user.name() ||
        std::get<1>(*membership) != user.default_account()) {
      return Mistake(fmt::format("The default account of {} must be one of their accounts", user.name()));
    }
    *fresh.add_users() = user;
  }
  return fresh;
}

void Directory::Store(pb::Directory& fresh) {
  for (pb::Qos& qos : *fresh.mutable_qos()) {
    qos.set_id(++last_qos_id_);
    qos_[qos.name()] = qos;
    journal_.Put(pb::Record::QOS, qos.name(), qos.SerializeAsString());
  }
  for (const pb::Account& account : fresh.accounts()) {
    accounts_[account.name()] = account;
    journal_.Put(pb::Record::ACCOUNT, account.name(), account.SerializeAsString());
  }
  for (const pb::User& user : fresh.users()) {
    users_[user.name()] = user;
    journal_.Put(pb::Record::USER, user.name(), user.SerializeAsString());
  }
  for (pb::Association& association : *fresh.mutable_associations()) {
    association.set_id(++last_association_id_);
    associations_[KeyOf(association)] = association;
    journal_.Put(pb::Record::ASSOCIATION, std::to_string(association.id()), association.SerializeAsString());
  }
}

const pb::User* Directory::FindUser(const std::string& name) const { return Find(users_, name); }

const pb::Association* Directory::FindAssociation(const std::string& user, const std::string& account,
                                                  const std::string& partition) const {
  const pb::Association* particular = Find(associations_, AssociationKey{user, account, partition});
  return particular != nullptr ? particular : Find(associations_, AssociationKey{user, account, ""});
}

std::vector<std::string> Directory::AccountsOf(const std::string& user) const {
  std::vector<std::string> accounts;
  for (auto at = associations_.lower_bound({user, "", ""}); at != associations_.end() && at->second.user() == user;
       ++at) {
    const pb::Association& association = at->second;
    accounts.push_back(association.account() +
                       (association.partition().empty() ? "" : " (in partition " + association.partition() + ")"));
  }
  return accounts;
}

const pb::Association* Directory::ParentOf(const pb::Association& association) const {
  return Find(associations_,
              AssociationKey{"", association.user().empty() ? association.parent() : association.account(), ""});
}

bool Directory::IsWithin(const std::string& account, const std::string& ancestor) const {
  for (const auto* at = Find(associations_, AssociationKey{"", account, ""}); at != nullptr; at = ParentOf(*at)) {
    if (at->account() == ancestor) return true;
  }
  return account == ancestor;
}

std::vector<std::string> Directory::AllowedQos(const pb::Association& association) const {
  std::vector<const pb::Association*> lineage;
  for (const auto* at = &association; at != nullptr; at = ParentOf(*at)) lineage.push_back(at);
  std::vector<std::string> allowed;
  for (auto at = lineage.rbegin(); at != lineage.rend(); ++at) allowed = InheritQos(std::move(allowed), **at);
  return allowed;
}

std::string Directory::DefaultQos(const pb::Association& association) const {
  for (const auto* at = &association; at != nullptr; at = ParentOf(*at)) {
    if (!at->default_qos().empty()) return at->default_qos();
  }
  const std::vector<std::string> allowed = AllowedQos(association);
  return allowed.size() == 1 ? allowed.front() : std::string(kNormalQos);
}

}  // namespace sluice
