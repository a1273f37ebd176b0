#include "cli/sacctmgr/flat_file.h"

#include <fmt/format.h>

#include <set>

#include "cli/sacctmgr/entries.h"
#include "cli/sacctmgr/settings.h"

namespace sluice {
namespace {

std::string Quoted(const std::string& text) { return Contains(text, '\'') ? '"' + text + '"' : '\'' + text + '\''; }

std::string Written(const Settings& settings) {
  constexpr std::string_view kTexts =
      "AdminLevel,Comment,Coordinator,DefaultAccount,DefaultQOS,Description,Flags,Organization,"
      "Partition,Preempt,PreemptExemptTime,PreemptMode,QOS";
  std::string text;
  for (const auto& [name, value] : settings) {
    if (name.ends_with("Wall")) {
      text +=
          fmt::format(":{}={}", name == "MaxWall" ? "MaxWallDurationPerJob" : name, ParseDuration(value)->count() / 60);
    } else {
      text += fmt::format(":{}={}", name, Contains(Split(kTexts, ','), name) ? Quoted(value) : value);
    }
  }
  return text;
}

std::string LineFor(const Draft& draft, const pb::Association& association) {
  Settings settings = SettingsOf(association);
  settings.emplace("Fairshare", "1");
  if (Contains(association.qos(), "")) settings["QOS"] = ",";
  if (association.user().empty()) {
    return (association.parent().empty() ? "Cluster - " + Quoted(draft.original.cluster())
                                         : "Account - " + Quoted(association.account()) +
                                               Written(SettingsOf(draft.accounts.at(association.account())))) +
           Written(settings) + "\n";
  }
  const pb::User& user = draft.users.at(association.user());
  std::string line = "User - " + Quoted(user.name());
  if (!association.partition().empty()) line += Written({{"Partition", association.partition()}});
  Settings of_user = SettingsOf(user);
  line += Written({*of_user.find("DefaultAccount")});
  of_user.erase("DefaultAccount");
  Names coordinated;
  for (const auto& [name, account] : draft.accounts) {
    if (Contains(account.coordinators(), user.name())) coordinated.push_back(name);
  }
  if (!coordinated.empty()) of_user["Coordinator"] = Join(coordinated);
  return line + Written(of_user) + Written(settings) + "\n";
}

// At the colons, but for those within quotation marks, a time, or a name such as gres/gpu:a40.
Result<Names> SplitFields(std::string_view text) {
  Names fields(1);
  char quote = 0;
  for (std::size_t at = 0; at < text.size() && (quote != 0 || text[at] != '#'); ++at) {
    const char c = text[at];
    std::string& field = fields.back();
    const bool in_name = Contains(field.substr(std::min(field.find_last_of(",="), field.size())), '/');
    const bool in_time = !field.empty() && IsDigit(field.back()) && at + 1 < text.size() && IsDigit(text[at + 1]);
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = c == quote ? '\0' : c;
    } else if (quote == 0 && c == ':' && (text[at - 1] == '\'' || text[at - 1] == '"' || (!in_name && !in_time))) {
      fields.emplace_back();
    } else {
      field += c;
    }
  }
  if (quote != 0) return Error{"a quotation mark is not closed"};
  for (std::string& field : fields) field = std::string(Trim(field));
  fields.erase(std::remove(fields.begin() + 1, fields.end(), ""), fields.end());
  return fields;
}

// What a line leaves out stays as it is.
class Loader {
 public:
  Loader(Draft& draft, bool any_cluster) : draft_(draft), any_cluster_(any_cluster) {
    for (const pb::Association& association : draft.original.directory().associations()) {
      if (association.has_shares()) had_shares_.insert(KeyOf(association));
    }
  }

  Status Read(std::string_view line) {
    if (line.empty() || line.starts_with('#')) return Ok{};
    if (line.find("\xE2\x80\x98") != std::string_view::npos || line.find("\xE2\x80\x9C") != std::string_view::npos)
      return Error{"it has curly quotation marks", "write plain ones"};
    const auto [kind, rest] = Cut(line, '-');
    if (!rest) return Error{"expected KIND - NAME[:KEY=VALUE...]"};
    const Names fields = TRY(SplitFields(" " + std::string(*rest)));
    Clauses clauses(Words(fields).subspan(1));
    TRY(Read(Lower(Trim(kind)), fields.front(), clauses));
    for (const std::string_view limit : Split(kUnsupportedLimits, ',')) {
      if (clauses.Take(limit, limit.size())) left_out_.emplace(limit);
    }
    return clauses.CheckAllTaken("Unknown option: ");
  }

  const std::set<std::string>& left_out() const { return left_out_; }

  // A user may coordinate an account that comes later in the file.
  Status Finish() {
    for (const auto& [account, user] : coordinators_) {
      if (!draft_.accounts.contains(account))
        return Error{fmt::format(" {} is to coordinate '{}', which is no account", user, Excerpt(account))};
      if (!Contains(draft_.accounts[account].coordinators(), user)) draft_.accounts[account].add_coordinators(user);
    }
    return Ok{};
  }

 private:
  Status Read(const std::string& kind, const std::string& name, Clauses& clauses) {
    if (kind == "qos") return ReadQos(Lower(name), clauses);
    if (kind == "cluster") {
      if (!any_cluster_ && Lower(name) != draft_.original.cluster())
        return Error{"the file is of cluster " + Excerpt(name),
                     "to load it here, add Cluster=" + draft_.original.cluster()};
      return ReadAssociation({"", std::string(kRootAccount), ""}, clauses);
    }
    if (kind == "parent") {
      parent_ = Lower(name);
      return draft_.accounts.contains(parent_) ? Status()
                                               : Error{"You need to add this parent (" + Excerpt(name) +
                                                       ") as a child before you can add children to it."};
    }
    if (kind != "account" && kind != "user")
      return Error{"a line must begin with QOS, Cluster, Parent, Account or User"};
    if (parent_.empty()) return Error{"a Parent line must come first"};
    return kind == "user" ? ReadUser(name, clauses) : ReadAccount(Lower(name), clauses);
  }

  Status ReadQos(const std::string& name, Clauses& clauses) {
    pb::Qos& qos = draft_.qos[name];
    qos.set_name(name);
    if (qos.description().empty()) qos.set_description(name);
    return Edits<pb::Qos>(clauses).ApplyTo(qos);
  }

  Status ReadAccount(const std::string& name, Clauses& clauses) {
    const auto [account, is_new] = draft_.accounts.try_emplace(name);
    if (is_new) {
      account->second.set_name(name);
      account->second.set_description(name);
      account->second.set_organization(parent_ == kRootAccount ? name : parent_);
    }
    TRY(ReadAssociation({"", name, ""}, clauses));
    draft_.associations[{"", name, ""}].set_parent(parent_);
    return Edits<pb::Account>(clauses).ApplyTo(account->second);
  }

  Status ReadUser(const std::string& name, Clauses& clauses) {
    pb::User& user = draft_.users[name];
    user.set_name(name);
    if (user.default_account().empty()) user.set_default_account(parent_);
    TRY(Edits<pb::User>(clauses).ApplyTo(user));
    for (const std::string& account : LowerEach(clauses.TakeList("Coordinator", 4)))
      coordinators_.emplace_back(account, name);
    if (clauses.Take("DefaultWCKey,WCKeys", 8)) left_out_.emplace("WCKeys");
    return ReadAssociation({name, parent_, clauses.Take("Partition", 4).value_or("")}, clauses);
  }

  Status ReadAssociation(const AssociationKey& key, Clauses& clauses) {
    pb::Association& association = draft_.associations[key];
    association.set_user(std::get<0>(key));
    association.set_account(std::get<1>(key));
    association.set_partition(std::get<2>(key));
    TRY(Edits<pb::Association>(clauses).ApplyTo(association));
    // A dump has Fairshare=1 whether it was set or not.
    if (!had_shares_.contains(key) && association.shares() == 1) association.clear_shares();
    return Ok{};
  }

  Draft& draft_;
  const bool any_cluster_;
  std::set<AssociationKey> had_shares_;
  std::string parent_;
  std::vector<std::pair<std::string, std::string>> coordinators_;
  std::set<std::string> left_out_;
};

}  // namespace

std::string FlatFileOf(const Draft& draft) {
  std::string text =
      "# The QoS, accounts and users of a cluster, for `sacctmgr load`.\n"
      "# Each Account and User belongs to the Parent above it, which must itself have come earlier.\n";
  std::map<std::uint32_t, const pb::Qos*> by_id;
  for (const auto& [name, qos] : draft.qos) by_id[qos.id()] = &qos;
  for (const auto& [id, qos] : by_id) text += "QOS - " + Quoted(qos->name()) + Written(SettingsOf(*qos)) + "\n";
  const std::vector<Entry> entries = AssociationEntries(draft.original, Inherited::kNo);
  std::map<std::string, std::string> members;
  for (const Entry& entry : entries) members[ParentNameOf(entry.association)] += LineFor(draft, entry.association);
  text += members[""];
  for (const Entry& entry : entries) {
    if (const std::string& name = entry.account.name(); entry.association.user().empty() && members.contains(name))
      text += "Parent - " + Quoted(name) + "\n" + members[name];
  }
  return text;
}

Status LoadFlatFile(std::string_view contents, bool any_cluster, Draft& draft,
                    const std::function<void(const std::string&)>& left_out) {
  if (Contains(contents, '\0')) return Error{" The file is not plain text", "save it as UTF-8"};
  const std::string spaced = ReplaceAll(contents, kNoBreakSpace, " ");
  std::string_view text = spaced;
  Consume(text, kByteOrderMark);
  Loader loader(draft, any_cluster);
  for (int number = 1; const std::string_view line : Split(text, '\n')) {
    if (const Status read = loader.Read(Trim(line)); !read)
      return Error{fmt::format(" Problem with line({}): {}", number, Trim(read.error().message)), read.error().hint};
    ++number;
  }
  for (const std::string& what : loader.left_out())
    left_out ? left_out(what) : PrintHint(what + " is not supported, so it is left out");
  return loader.Finish();
}

}  // namespace sluice
