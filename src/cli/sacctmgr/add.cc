#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <map>

#include "cli/sacctmgr/actions.h"
#include "cli/sacctmgr/clauses.h"
#include "cli/sacctmgr/limits.h"
#include "model/accounts.h"
#include "model/text.h"
#include "model/times.h"
#include "os/command_line.h"

namespace sluice {
namespace {

using Names = std::vector<std::string>;

// What is to be added, and how it is described before it is.
struct Proposal {
  pb::Directory additions;
  std::string summary;                          // Of the accounts, users or QoS themselves.
  std::map<std::string, std::string> settings;  // Of their associations, or their limits.
  bool has_limits = false;
};

Result<std::optional<std::uint32_t>> TakeNumber(Clauses& clauses, std::string_view keys, Proposal& proposal) {
  const std::optional<std::string> text = clauses.Take(keys, 4);
  if (!text || text == "-1") return std::nullopt;
  const auto number = ParseNumber<std::uint32_t>(*text);
  if (!number)
    return Error{fmt::format(" Invalid value for {} ({})", Cut(keys, ',').before, Excerpt(*text)),
                 "write a whole number"};
  proposal.settings[std::string(Cut(keys, ',').before)] = *text;
  return number;
}

Status TakeLimits(Clauses& clauses, bool for_qos, Limits& limits, Proposal& proposal) {
  for (const LimitField& field : LimitFields()) {
    if (field.only_for_qos && !for_qos) continue;
    const auto text = clauses.Take(fmt::format("{},{}", field.header, field.other_names), std::string_view::npos);
    if (!text) continue;
    const Status set = field.Set(limits, *text);
    if (!set) return Error{fmt::format(" Invalid {}: {}", field.header, set.error().message), set.error().hint};
    proposal.settings[std::string(Cut(field.other_names, ',').before)] = field.Show(limits);
    proposal.has_limits = true;
  }
  return Ok{};
}

Result<pb::Association> TakeAssociationSettings(Clauses& clauses, Proposal& proposal) {
  pb::Association association;
  if (const auto shares = TRY(TakeNumber(clauses, "Fairshare,Shares", proposal))) association.set_shares(*shares);
  if (const auto priority = TRY(TakeNumber(clauses, "Priority", proposal))) association.set_priority(*priority);
  for (const std::string& qos : LowerEach(clauses.TakeList("QosLevel", 1))) association.add_qos(qos);
  association.set_default_qos(Lower(clauses.Take("DefaultQOS", 8).value_or("")));
  if (!association.qos().empty()) proposal.settings["QOS"] = Join(association.qos());
  if (!association.default_qos().empty()) proposal.settings["DefQOS"] = association.default_qos();
  TRY(TakeLimits(clauses, false, *association.mutable_limits(), proposal));
  return association;
}

Result<Proposal> ProposeAccounts(Clauses& clauses) {
  Proposal proposal;
  pb::Association association = TRY(TakeAssociationSettings(clauses, proposal));
  const std::optional<std::string> description = clauses.Take("Description", 1);
  const std::optional<std::string> organization = clauses.Take("Organization", 1);
  const std::optional<std::string> parent = clauses.Take("Parent", 3);
  association.set_parent(Lower(parent.value_or(std::string(kRootAccount))));
  if (parent) proposal.settings["Parent"] = association.parent();
  for (const std::string& name : LowerEach(clauses.TakeNames("Names,Accounts,Acct"))) {
    pb::Account& account = *proposal.additions.add_accounts();
    account.set_name(name);
    account.set_description(Lower(description.value_or(name)));
    account.set_organization(
        Lower(organization.value_or(association.parent() == kRootAccount ? name : association.parent())));
    association.set_account(name);
    *proposal.additions.add_associations() = association;
  }
  if (proposal.additions.accounts().empty())
    return Error{" Need name of account to add.", "write sacctmgr add account NAME"};
  proposal.summary = fmt::format(" Settings\n  Description     = {}\n  Organization    = {}\n",
                                 description ? Lower(*description) : "Account Name",
                                 organization ? Lower(*organization) : "Parent/Account Name");
  return proposal;
}

Result<pb::User::Level> ParseLevel(const std::string& text) {
  if (Abbreviates(text, "None")) return pb::User::NONE;
  if (Abbreviates(text, "Operator")) return pb::User::OPERATOR;
  if (Abbreviates(text, "Administrator")) return pb::User::ADMINISTRATOR;
  return Error{" Invalid AdminLevel: " + Excerpt(text), "write None, Operator or Admin"};
}

Result<Proposal> ProposeUsers(Clauses& clauses) {
  Proposal proposal;
  pb::Association association = TRY(TakeAssociationSettings(clauses, proposal));
  Names accounts = LowerEach(clauses.TakeList("Accounts,Acct", 2));
  const std::string default_account =
      Lower(clauses.Take("DefaultAccount", 8).value_or(accounts.empty() ? "" : accounts.front()));
  if (default_account.empty()) return Error{" Need name of account or wckey to add.", "write Account=NAME"};
  if (accounts.empty()) accounts.push_back(default_account);
  const pb::User::Level level = TRY(ParseLevel(clauses.Take("AdminLevel", 2).value_or("None")));
  Names partitions = clauses.TakeList("Partitions", 3);
  if (partitions.empty()) partitions.emplace_back();

  for (const std::string& name : clauses.TakeNames("Names,Users")) {
    pb::User& user = *proposal.additions.add_users();
    user.set_name(name);
    user.set_default_account(default_account);
    user.set_level(level);
    association.set_user(name);
    for (const std::string& account : accounts) {
      association.set_account(account);
      for (const std::string& partition : partitions)
        (*proposal.additions.add_associations() = association).set_partition(partition);
    }
  }
  if (proposal.additions.users().empty())
    return Error{" Need name of user to add.", "write sacctmgr add user NAME Account=NAME"};
  proposal.summary = fmt::format(" Settings\n  Default Account = {}\n", default_account);
  return proposal;
}

Status TakeFlags(Clauses& clauses, pb::Qos& qos) {
  const std::vector<std::string_view> known = Split(
      "DenyOnLimit,EnforceUsageThreshold,NoDecay,NoReserve,OverPartQOS,PartitionMaxNodes,PartitionMinNodes,"
      "PartitionTimeLimit,"
      "Relative,RequiresReservation,UsageFactorSafe",
      ',');
  for (const std::string& word : clauses.TakeList("Flags", 2)) {
    const auto flag = std::ranges::find_if(known, [&](std::string_view name) { return EqualsIgnoreCase(word, name); });
    if (flag == known.end()) return Error{" Unknown QOS flag: " + Excerpt(word), "the flags are " + Join(known, ", ")};
    qos.add_flags(std::string(*flag));
  }
  return Ok{};
}

Result<Proposal> ProposeQos(Clauses& clauses) {
  Proposal proposal;
  pb::Qos qos;
  if (const auto priority = TRY(TakeNumber(clauses, "Priority", proposal))) qos.set_priority(*priority);
  if (const auto grace = TRY(TakeNumber(clauses, "GraceTime", proposal))) qos.set_grace_seconds(*grace);
  for (const std::string& victim : LowerEach(clauses.TakeList("Preempt", 7))) qos.add_preempts(victim);
  qos.set_preempt_mode(Lower(clauses.Take("PreemptMode", 8).value_or("")));
  if (const auto text = clauses.Take("UsageFactor", 6)) {
    const std::optional<double> factor = ParseNumber<double>(*text);
    if (!(factor >= 0))
      return Error{fmt::format(" Invalid value for UsageFactor ({})", Excerpt(*text)), "write a number such as 0.5"};
    qos.set_usage_factor(*factor);
    proposal.settings["UsageFactor"] = fmt::format("{:f}", *factor);
  }
  TRY(TakeFlags(clauses, qos));
  TRY(TakeLimits(clauses, true, *qos.mutable_limits(), proposal));
  if (!qos.flags().empty()) proposal.settings["Flags"] = Join(qos.flags());
  if (!qos.preempts().empty()) proposal.settings["Preempt"] = Join(qos.preempts());

  const std::optional<std::string> description = clauses.Take("Description", 1);
  for (const std::string& name : LowerEach(clauses.TakeNames("Names"))) {
    qos.set_name(name);
    qos.set_description(Lower(description.value_or(name)));
    *proposal.additions.add_qos() = qos;
  }
  if (proposal.additions.qos().empty()) return Error{" Need name of QOS to add.", "write sacctmgr add qos NAME"};
  proposal.summary = fmt::format(" Settings\n  Description    = {}\n", proposal.additions.qos(0).description());
  return proposal;
}

std::string Describe(const Proposal& proposal, const pb::DirectoryListing& fresh) {
  const pb::Directory& added = fresh.directory();
  std::string text;
  const auto list = [&](std::string_view kind, const auto& items) {
    if (items.empty()) return;
    text += fmt::format(" Adding {}(s)\n", kind);
    for (const auto& item : items) text += fmt::format("  {}\n", item.name());
    text += proposal.summary;
  };
  list("Account", added.accounts());
  list("User", added.users());
  list("QOS", added.qos());
  if (!added.associations().empty()) text += " Associations =\n";
  for (const pb::Association& association : added.associations()) {
    text += fmt::format("  C = {:10} A = {:20}", fresh.cluster(), association.account());
    if (!association.user().empty()) text += fmt::format(" U = {:9}", association.user());
    text += association.partition().empty() ? "\n" : fmt::format(" P = {}\n", association.partition());
  }
  if (!proposal.settings.empty() && added.qos().empty())
    text += added.accounts().empty() ? " Non Default Settings\n" : " Settings\n";
  for (const auto& [name, value] : proposal.settings)
    text += fmt::format("  {:{}} = {}\n", name, added.qos().empty() ? 13 : 24, value);
  return text;
}

bool Confirm() {
  Print("Would you like to commit changes? (You have 30 seconds to decide)\n(N/y): ");
  std::fflush(stdout);
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  std::string answer;
  for (char c = 0; poll(&input, 1, 30'000) > 0 && read(STDIN_FILENO, &c, 1) == 1 && c != '\n' && answer.size() < 80;)
    answer += c;
  if (isatty(STDIN_FILENO) == 0) Print("\n");
  return Abbreviates(Trim(answer), "yes");
}

constexpr std::pair<std::string_view, Result<Proposal> (*)(Clauses&)> kEntities[] = {
    {"Accounts,Acct", ProposeAccounts}, {"QOS", ProposeQos}, {"Users", ProposeUsers}};

}  // namespace

Status AddEntities(const SacctmgrOptions& options, Words words) {
  const auto* entity = std::ranges::find_if(
      kEntities, [&](const auto& row) { return !words.empty() && NamesOneOf(words.front(), row.first, 1); });
  if (entity == std::end(kEntities))
    return Error{"No valid entity in add command", "what can be added: account, qos, user"};
  Clauses clauses(words.subspan(1));
  const Names clusters = LowerEach(clauses.TakeList("Clusters", 1));
  const Proposal proposal = TRY(entity->second(clauses));
  TRY(clauses.CheckAllTaken(" Unknown option: "));

  pb::Request request;
  *request.mutable_add_accounts()->mutable_additions() = proposal.additions;
  request.mutable_add_accounts()->set_dry_run(true);
  const pb::DirectoryListing fresh = TRY(AskAboutAccounts(request));
  if (!clusters.empty() && !Contains(clusters, fresh.cluster())) {
    return Error{fmt::format(" This cluster '{}' doesn't exist.", Excerpt(clusters.front())),
                 "this one is called " + fresh.cluster()};
  }
  if (fresh.directory().ByteSizeLong() == 0) {
    if (proposal.additions.accounts().empty()) return Error{" Nothing new added."};
    return Error{fmt::format(" Already existing account {} on cluster {}", proposal.additions.accounts(0).name(),
                             fresh.cluster())};
  }
  if (!options.quiet || !options.immediate) Print(Describe(proposal, fresh));
  if (proposal.has_limits && isatty(STDERR_FILENO) != 0) PrintHint("limits are stored and shown, but not enforced");
  if (!options.immediate && !Confirm()) {
    Print(" Changes Discarded\n");
    return Ok{};
  }
  request.mutable_add_accounts()->set_dry_run(false);
  TRY(AskAboutAccounts(request));
  return Ok{};
}

}  // namespace sluice
