#include "core/accounts/directory_rules.h"

#include <fmt/core.h>

#include <set>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

class Inspection {
 public:
  Inspection(const Directory& directory, const std::string& cluster) : directory_(directory), cluster_(cluster) {
    const std::string root(kRootAccount);
    if (directory.FindAssociation({root, root, ""}) == nullptr || directory.FindQos(std::string(kNormalQos)) == nullptr)
      Fault("The account root, the user root and the QoS normal must stay");
    for (const auto& [name, qos] : directory.qos()) Inspect(qos);
    for (const auto& [key, association] : directory.associations()) Inspect(association);
    for (const auto& [name, account] : directory.accounts()) Inspect(account);
    for (const auto& [name, user] : directory.users()) Inspect(user);
  }

  const std::vector<Error>& faults() const { return faults_; }

 private:
  void Fault(std::string message, std::string hint = {}) { faults_.push_back({std::move(message), std::move(hint)}); }

  void InspectName(const std::string& name) {
    constexpr std::size_t kLongest = 255;
    if (name.empty() || name.size() > kLongest || name != Printable(name) ||
        name.find_first_of(",|'\"") != std::string::npos || Adjusts(name))
      Fault(fmt::format("'{}' cannot be a name", Excerpt(name)),
            "a name has no comma, bar or quotation mark, and no sign ahead of it");
  }

  void InspectText(const std::string& text) {
    if (text.size() > kMaxNameBytes || text != Printable(text))
      Fault(fmt::format("'{}' is longer than {} bytes, or has control characters", Excerpt(text), kMaxNameBytes));
  }

  void InspectLimits(const google::protobuf::RepeatedPtrField<pb::Limit>& limits, const std::string& owner) {
    constexpr int kMost = 256;
    if (limits.size() > kMost) return Fault(fmt::format("{} may have at most {} limits", owner, kMost));
    for (const pb::Limit& limit : limits) InspectText(limit.tres());
  }

  void InspectQosName(const std::string& name) {
    if (directory_.FindQos(name) == nullptr)
      Fault(fmt::format("You gave a bad qos '{}'", Excerpt(name)), "add it first, with sacctmgr add qos");
  }

  void Inspect(const pb::Qos& qos) {
    constexpr double kLargestFactor = 1e9;
    InspectName(qos.name());
    InspectText(qos.description());
    InspectLimits(qos.limits(), qos.name());
    for (const std::string& victim : qos.preempts()) InspectQosName(victim);
    for (const double factor : {qos.usage_factor(), qos.usage_threshold(), qos.limit_factor()}) {
      if (!(factor >= 0 && factor <= kLargestFactor))
        Fault(fmt::format("The factors of QoS {} must be from 0 to {:.0f}", qos.name(), kLargestFactor));
    }
  }

  void Inspect(const pb::Association& association) {
    const std::string name = Describe(association);
    InspectText(association.comment());
    InspectText(association.partition());
    InspectLimits(association.limits(), name);
    if (association.user().empty() ? !association.partition().empty()
                                   : directory_.FindUser(association.user()) == nullptr)
      return Fault("There is no user for the association of " + name);
    if (!InspectPlace(association)) return;
    for (const std::string& entry : association.qos()) {
      if (!entry.empty()) InspectQosName(QosNamedBy(entry));
    }
    if (association.default_qos().empty()) return;
    InspectQosName(association.default_qos());
    if (!Contains(directory_.AllowedQos(association), association.default_qos())) {
      Fault(fmt::format("The default qos '{}' is not one that {} may use", Excerpt(association.default_qos()), name),
            "name it in QOS= too, or change DefaultQOS");
    }
  }

  bool InspectPlace(const pb::Association& association) {
    const std::size_t before = faults_.size();
    const bool is_top = association.user().empty() && association.account() == kRootAccount;
    if (directory_.FindAccount(association.account()) == nullptr) {
      Fault(fmt::format("This account '{}' doesn't exist", Excerpt(association.account())),
            "add it first, with sacctmgr add account");
    } else if (is_top && (!association.parent().empty() || SharesOf(association) == kParentShares)) {
      Fault("The account root has no parent");
    } else if (!is_top && directory_.ParentOf(association) == nullptr) {
      Fault(fmt::format("No parent account '{}' on cluster '{}'", Excerpt(association.parent()), cluster_),
            "add the parent first");
    } else if (std::ssize(directory_.LineageOf(&association)) > kMaxAccountDepth) {
      Fault(fmt::format("That would put {} beneath itself, or more than {} deep", Describe(association),
                        kMaxAccountDepth));
    }
    return faults_.size() == before;
  }

  void Inspect(const pb::Account& account) {
    InspectName(account.name());
    InspectText(account.description());
    InspectText(account.organization());
    if (directory_.FindAssociation({"", account.name(), ""}) == nullptr)
      Fault(fmt::format("The account {} needs a place in the tree", Excerpt(account.name())));
    for (const std::string& user : account.coordinators()) {
      if (directory_.FindUser(user) == nullptr)
        Fault(fmt::format("This user '{}' doesn't exist", Excerpt(user)), "add them first, with sacctmgr add user");
    }
  }

  void Inspect(const pb::User& user) {
    InspectName(user.name());
    if (!pb::User::Level_IsValid(user.level())) Fault("There is no such admin level");
    if (std::ranges::count(directory_.AssociationsOf(user.name()), user.default_account(), &pb::Association::account) ==
        0) {
      Fault(fmt::format("The default account of {} must be one of their accounts", Excerpt(user.name())),
            fmt::format("choose another with: sacctmgr modify user {} set DefaultAccount=NAME", Excerpt(user.name())));
    }
  }

  const Directory& directory_;
  const std::string& cluster_;
  std::vector<Error> faults_;
};

Refusal Denied(std::string why) { return Refuse(Refusal::ACCESS_DENIED, std::move(why)); }

// What someone with no admin level may do: choose their default account, and look after the accounts they coordinate.
class PlainRights {
 public:
  PlainRights(const Directory& before, const Directory& after, const std::string& user)
      : before_(before), after_(after), user_(user) {}

  OrRefusal<> Check(const pb::Directory& records) const {
    for (const pb::Association& association : records.associations()) TRY(CheckAssociation(KeyOf(association)));
    for (const pb::Account& account : records.accounts()) TRY(CheckCoordinates(account.name()));
    for (const pb::User& user : records.users()) TRY(CheckUser(user.name()));
    return Ok{};
  }

 private:
  // An account that the change adds is judged by the nearest above it that was there before.
  OrRefusal<> CheckCoordinates(const std::string& account) const {
    std::string known = account;
    for (const pb::Association* above : after_.LineageOf(after_.FindAssociation({"", account, ""}))) {
      if (known = above->account(); before_.FindAccount(known) != nullptr) break;
    }
    if (before_.Coordinates(user_, known)) return Ok{};
    return Denied(known.empty() ? "only an admin or an operator may do this"
                                : "only an admin, an operator or a coordinator of " + known + " may do this");
  }

  OrRefusal<> CheckAssociation(const AssociationKey& key) const {
    const pb::Association* old = before_.FindAssociation(key);
    const pb::Association* fresh = after_.FindAssociation(key);
    if (old != nullptr) TRY(CheckCoordinates(ParentNameOf(*old)));
    if (fresh == nullptr) return Ok{};
    TRY(CheckCoordinates(ParentNameOf(*fresh)));
    const pb::Association& parent = *after_.ParentOf(*fresh);
    for (const pb::Limit& limit : fresh->limits()) {
      const auto is_same = [&](const pb::Limit& was) { return AreAlike(was, limit) && was.value() >= limit.value(); };
      if ((old == nullptr || std::ranges::none_of(old->limits(), is_same)) && Exceeds(limit, parent))
        return Denied("a coordinator may not set a limit above that of the account over it");
    }
    for (const std::string& qos : after_.AllowedQos(*fresh)) {
      if (!Contains(after_.AllowedQos(parent), qos) && (old == nullptr || !Contains(before_.AllowedQos(*old), qos)))
        return Denied(fmt::format("account {} does not have the QoS {} to pass on", parent.account(), qos));
    }
    if (fresh->priority() > std::max(after_.PriorityOf(parent), old != nullptr ? old->priority() : 0))
      return Denied("a coordinator may not set a priority above that of the account over it");
    return Ok{};
  }

  bool Exceeds(const pb::Limit& limit, const pb::Association& parent) const {
    for (const pb::Association* above : after_.LineageOf(&parent)) {
      for (const pb::Limit& theirs : above->limits()) {
        if (AreAlike(theirs, limit)) return limit.value() > theirs.value();
      }
    }
    return false;
  }

  // To add or delete a user is to do so with all their associations, which have been checked.
  OrRefusal<> CheckUser(const std::string& name) const {
    const pb::User* old = before_.FindUser(name);
    const pb::User* fresh = after_.FindUser(name);
    if (old == nullptr || fresh == nullptr || name == user_) return Ok{};
    TRY(CheckCoordinates(old->default_account()));
    return CheckCoordinates(fresh->default_account());
  }

  const Directory& before_;
  const Directory& after_;
  const std::string& user_;
};

}  // namespace

OrRefusal<> CheckSense(const Directory& before, const Directory& after, const std::string& cluster) {
  const Inspection inspection(after, cluster);
  if (inspection.faults().empty()) return Ok{};
  const Inspection earlier(before, cluster);
  std::set<std::string> known;
  for (const Error& fault : earlier.faults()) known.insert(fault.message);
  for (const Error& fault : inspection.faults()) {
    if (!known.contains(fault.message)) return Refuse(Refusal::OTHER, fault.hint, fault.message);
  }
  return Ok{};
}

OrRefusal<> CheckRights(const Directory& before, const Directory& after, const pb::DirectoryChange& change,
                        const std::string& user, pb::User::Level level) {
  if (level == pb::User::ADMINISTRATOR) return Ok{};
  const auto changes_level = [&](const pb::User& named) {
    const auto level_in = [&](const Directory& directory) {
      const pb::User* found = directory.FindUser(named.name());
      return found != nullptr ? found->level() : pb::User::NONE;
    };
    return level_in(before) != level_in(after);
  };
  for (const pb::User& old : change.before().users()) {
    if (changes_level(old) && after.FindUser(old.name()) == nullptr)
      return Denied("only root, SlurmUser or an admin may delete " + old.name() + ", who is an operator or an admin");
  }
  for (const pb::Directory* records : {&change.before(), &change.after(), &change.cleared()}) {
    if (!records->qos().empty() || std::ranges::any_of(records->users(), changes_level))
      return Denied("only root, SlurmUser or an admin may change a QoS or an admin level");
  }
  if (level == pb::User::OPERATOR) return Ok{};
  if (change.cleared().ByteSizeLong() > 0) return Denied("only an admin or an operator may reset usage");
  const PlainRights rights(before, after, user);
  TRY(rights.Check(change.before()));
  return rights.Check(change.after());
}

}  // namespace sluice
