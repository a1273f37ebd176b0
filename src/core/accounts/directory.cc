#include "core/accounts/directory.h"

#include <set>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

template <class Record>
using Records = google::protobuf::RepeatedPtrField<Record>;

template <class Map, class Key>
const typename Map::mapped_type* Find(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

template <class Key, class Record>
void Load(std::map<Key, Record>& table, const pb::StoredState& stored, pb::Record::Kind kind) {
  for (const Record& record : RecordsOf<Record>(stored, kind)) table[KeyOf(record)] = record;
}

template <class Key, class Record>
void CopyNew(const std::map<Key, Record>& table, const Records<Record>& records, Records<Record>& fresh) {
  std::set<Key> seen;
  for (const Record& record : records) {
    if (!table.contains(KeyOf(record)) && seen.insert(KeyOf(record)).second) *fresh.Add() = record;
  }
}

// False if `before` is not what the table has, or something in `after` that should be new is not.
template <class Key, class Record>
bool Replace(std::map<Key, Record>& table, const Records<Record>& before, const Records<Record>& after) {
  for (const Record& record : before) {
    const auto old = table.extract(KeyOf(record));
    if (!old || old.mapped().SerializeAsString() != record.SerializeAsString()) return false;
  }
  return std::ranges::all_of(after, [&](const Record& record) { return table.emplace(KeyOf(record), record).second; });
}

template <class Key, class Record>
void GiveIds(const std::map<Key, Record>& table, Records<Record>& records, std::uint32_t& last_id) {
  for (Record& record : records) {
    const Record* old = Find(table, KeyOf(record));
    record.set_id(old != nullptr ? old->id() : ++last_id);
  }
}

std::string StoreKeyOf(const auto& record) { return record.name(); }
std::string StoreKeyOf(const pb::Association& association) { return std::to_string(association.id()); }

template <class Record>
void Store(pb::Record::Kind kind, const Records<Record>& before, const Records<Record>& after, Journal& journal) {
  for (const Record& record : before) journal.Erase(kind, StoreKeyOf(record));
  for (const Record& record : after) journal.Put(kind, StoreKeyOf(record), record.SerializeAsString());
}

}  // namespace

Directory::Directory(const pb::StoredState& stored) {
  Load(accounts_, stored, pb::Record::ACCOUNT);
  Load(users_, stored, pb::Record::USER);
  Load(associations_, stored, pb::Record::ASSOCIATION);
  Load(qos_, stored, pb::Record::QOS);
  for (const pb::Counters& counters : RecordsOf<pb::Counters>(stored, pb::Record::COUNTERS)) {
    last_association_id_ = counters.last_association_id();
    last_qos_id_ = counters.last_qos_id();
  }
  for (const auto& [key, each] : associations_) last_association_id_ = std::max(last_association_id_, each.id());
  for (const auto& [name, each] : qos_) last_qos_id_ = std::max(last_qos_id_, each.id());
}

pb::DirectoryChange Directory::Founding() {
  const std::string root(kRootAccount);
  pb::DirectoryChange change;
  pb::Directory& founding = *change.mutable_after();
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
  return change;
}

pb::Directory Directory::WhatIsNew(const pb::Directory& records) const {
  pb::Directory fresh;
  CopyNew(accounts_, records.accounts(), *fresh.mutable_accounts());
  CopyNew(users_, records.users(), *fresh.mutable_users());
  CopyNew(associations_, records.associations(), *fresh.mutable_associations());
  CopyNew(qos_, records.qos(), *fresh.mutable_qos());
  return fresh;
}

OrRefusal<Directory> Directory::With(pb::DirectoryChange& change) const {
  Directory next = *this;
  const pb::Directory& before = change.before();
  pb::Directory& after = *change.mutable_after();
  GiveIds(associations_, *after.mutable_associations(), next.last_association_id_);
  GiveIds(qos_, *after.mutable_qos(), next.last_qos_id_);
  if (Replace(next.accounts_, before.accounts(), after.accounts()) &&
      Replace(next.users_, before.users(), after.users()) &&
      Replace(next.associations_, before.associations(), after.associations()) &&
      Replace(next.qos_, before.qos(), after.qos()))
    return next;
  return Refuse(Refusal::OUT_OF_DATE, "nothing was changed; look at them again");
}

void Directory::Save(const pb::DirectoryChange& change, Journal& journal, pb::Counters& counters) const {
  Store(pb::Record::ACCOUNT, change.before().accounts(), change.after().accounts(), journal);
  Store(pb::Record::USER, change.before().users(), change.after().users(), journal);
  Store(pb::Record::ASSOCIATION, change.before().associations(), change.after().associations(), journal);
  Store(pb::Record::QOS, change.before().qos(), change.after().qos(), journal);
  counters.set_last_association_id(last_association_id_);
  counters.set_last_qos_id(last_qos_id_);
}

const pb::Account* Directory::FindAccount(const std::string& name) const { return Find(accounts_, name); }
const pb::User* Directory::FindUser(const std::string& name) const { return Find(users_, name); }
const pb::Qos* Directory::FindQos(const std::string& name) const { return Find(qos_, name); }
const pb::Association* Directory::FindAssociation(const AssociationKey& key) const { return Find(associations_, key); }

const pb::Association* Directory::AssociationFor(const std::string& user, const std::string& account,
                                                 const std::string& partition) const {
  const pb::Association* particular = FindAssociation({user, account, partition});
  return particular != nullptr ? particular : FindAssociation({user, account, ""});
}

std::vector<const pb::Association*> Directory::AssociationsOf(const std::string& user) const {
  std::vector<const pb::Association*> found;
  for (auto at = associations_.lower_bound({user, "", ""}); at != associations_.end() && at->second.user() == user;
       ++at)
    found.push_back(&at->second);
  return found;
}

const pb::Association* Directory::ParentOf(const pb::Association& association) const {
  return FindAssociation({"", ParentNameOf(association), ""});
}

std::vector<const pb::Association*> Directory::LineageOf(const pb::Association* association) const {
  std::vector<const pb::Association*> lineage;
  for (; association != nullptr && std::ssize(lineage) <= kMaxAccountDepth; association = ParentOf(*association))
    lineage.push_back(association);
  return lineage;
}

bool Directory::IsWithin(const std::string& account, const std::string& ancestor) const {
  return account == ancestor ||
         std::ranges::count(LineageOf(FindAssociation({"", account, ""})), ancestor, &pb::Association::account) > 0;
}

bool Directory::Coordinates(const std::string& user, const std::string& account) const {
  return std::ranges::any_of(LineageOf(FindAssociation({"", account, ""})), [&](const pb::Association* above) {
    return Contains(accounts_.at(above->account()).coordinators(), user);
  });
}

std::vector<std::string> Directory::AllowedQos(const pb::Association& association) const {
  const std::vector<const pb::Association*> lineage = LineageOf(&association);
  std::vector<std::string> allowed;
  for (auto at = lineage.rbegin(); at != lineage.rend(); ++at) allowed = InheritQos(std::move(allowed), **at);
  return allowed;
}

std::string Directory::DefaultQos(const pb::Association& association) const {
  for (const pb::Association* at : LineageOf(&association)) {
    if (!at->default_qos().empty()) return at->default_qos();
  }
  const std::vector<std::string> allowed = AllowedQos(association);
  return allowed.size() == 1 ? allowed.front() : std::string(kNormalQos);
}

std::uint32_t Directory::PriorityOf(const pb::Association& association) const {
  for (const pb::Association* at : LineageOf(&association)) {
    if (at->has_priority()) return at->priority();
  }
  return 0;
}

}  // namespace sluice
