// QoS, accounts and users, and what they have used.
#include <fmt/format.h>
#include <sys/stat.h>

#include <cmath>

#include "cli/client.h"
#include "cli/import/parts.h"
#include "cli/import/printed_table.h"
#include "cli/import/shown_records.h"
#include "cli/sacctmgr/flat_file.h"
#include "cli/sacctmgr/settings.h"
#include "model/tres_list.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

using SecondsByTres = std::map<std::string, double>;

// One setting at a time, so that one which Sluice lacks costs only itself.
void ReadQosRow(const PrintedTable& table, const PrintedTable::Row& row, Draft& draft, Carrier& carrier) {
  const std::string name = Lower(row["Name"]);
  pb::Qos& qos = draft.qos[name];
  qos.set_name(name);
  if (qos.description().empty()) qos.set_description(name);
  for (std::size_t column = 0; const std::string& heading : table.headings()) {
    const std::string& cell = row.cells[column++];
    if (cell.empty() || heading == "Name" || heading == "ID") continue;
    const bool is_default = (heading == "Priority" && cell == "0" && !qos.has_priority()) ||
                            (heading == "GraceTime" && cell == "00:00:00" && !qos.has_grace_seconds()) ||
                            (heading == "UsageFactor" && cell == "1.000000" && !qos.has_usage_factor());
    for (const std::string& value : is_default ? Names() : heading == "Flags" ? SplitList(cell) : Names{cell}) {
      const std::string word[] = {fmt::format("{}{}={}", heading, heading == "Flags" ? "+" : "", value)};
      Clauses clauses(word);
      const Status set = Edits<pb::Qos>(clauses).ApplyTo(qos);
      if (!set || !clauses.empty())
        carrier.LeaveOut(fmt::format("{} of QoS {}", heading, name),
                         set ? "Sluice has no such setting" : std::string(Trim(set.error().message)));
    }
  }
}

Status ReadQosTable(const std::string& path, Draft& draft, Carrier& carrier) {
  PrintedTable table = TRY(PrintedTable::Open(path));
  if (!table.Has("Name")) return Error{path + " has no column Name", "it should be what `sacctmgr -P show qos` prints"};
  while (const std::optional<PrintedTable::Row> row = TRY(table.Next())) {
    // Associations name it, so the import cannot go on without it.
    if (!row->fault.empty()) return Error{fmt::format("{}:{}: {}", path, row->line, row->fault)};
    ReadQosRow(table, *row, draft, carrier);
  }
  return Ok{};
}

std::size_t RecordsIn(const pb::Directory& directory) {
  return static_cast<std::size_t>(directory.accounts_size() + directory.users_size() + directory.associations_size() +
                                  directory.qos_size());
}

// "cpu=12,mem=400", or as scontrol has it, "cpu=6000(12),mem=N(400)". They are in minutes.
SecondsByTres SecondsIn(std::string_view list, double raw_usage) {
  SecondsByTres seconds;
  for (const std::string& item : SplitList(list)) {
    const auto [name, value] = Cut(item, '=');
    const std::string_view used = Cut(Cut(value.value_or(""), '(').after.value_or(value.value_or("")), ')').before;
    seconds[std::string(name)] = 60 * static_cast<double>(ParseNumber<std::uint64_t>(used).value_or(0));
  }
  seconds["billing"] = seconds[std::string(kUsageTres)] = raw_usage;
  return seconds;
}

std::optional<double> RawUsageIn(std::string_view text) {
  const std::optional<double> number = ParseNumber<double>(Trim(text));
  return number && std::isfinite(*number) && *number >= 0 ? number : std::nullopt;
}

Status QueueUsage(pb::PastUsage usage, const SecondsByTres& seconds, const std::string& label, Carrier& carrier) {
  for (const auto& [name, amount] : seconds) {
    if (amount > 0) AddAmount(*usage.mutable_seconds(), name, amount);
  }
  *carrier.piece().add_usage() = std::move(usage);
  return carrier.Queue(label);
}

// An account's row has all that is beneath it. What is left is its own: that of members who have gone.
Status ImportShares(const std::string& path, const Draft& draft, Carrier& carrier) {
  PrintedTable table = TRY(PrintedTable::Open(path));
  if (!table.Has("Account") || !table.Has("User") || !table.Has("RawUsage"))
    return Error{path + " lacks Account, User or RawUsage", "it should be what `sshare -a -P -l -m` prints"};
  std::map<AssociationKey, SecondsByTres> own;
  while (const std::optional<PrintedTable::Row> row = TRY(table.Next())) {
    const std::optional<double> raw = RawUsageIn((*row)["RawUsage"]);
    const std::string account = Lower(Trim((*row)["Account"]));
    const std::string user(Trim((*row)["User"]));
    if (!row->fault.empty() || !raw) {
      carrier.LeaveOut(fmt::format("usage:{}", row->line),
                       row->fault.empty() ? "its RawUsage is no number" : row->fault);
      continue;
    }
    AssociationKey key{user, account, (*row)["Partition"]};
    if (const auto next = draft.associations.lower_bound(key);
        !table.Has("Partition") && next != draft.associations.end() && next->second.user() == user &&
        next->second.account() == account)
      key = next->first;
    const auto known = draft.associations.find(key);
    if (known == draft.associations.end()) {
      carrier.LeaveOut(fmt::format("usage of {} {}", account, user),
                       "there is no such association; it stays with the account above");
      continue;
    }
    for (const auto& [name, seconds] : SecondsIn((*row)["GrpTRESRaw"], *raw)) {
      own[key][name] += seconds;
      if (const std::string& parent = ParentNameOf(known->second); !parent.empty())
        own[{"", parent, ""}][name] -= seconds;
    }
  }
  for (const auto& [key, seconds] : own) {
    pb::PastUsage usage;
    std::tie(*usage.mutable_user(), *usage.mutable_account(), *usage.mutable_partition()) = key;
    TRY(QueueUsage(usage, seconds, "usage of " + Describe(draft.associations.at(key)), carrier));
  }
  if (!table.Has("GrpTRESRaw"))
    carrier.Remark("The usage has no GrpTRESRaw, so of the budgets only those for billing go on from Slurm's.");
  return Ok{};
}

Status ImportQosUsage(const std::string& path, Carrier& carrier) {
  const std::string text = TRY(ReadFile(path));
  for (const ShownRecord& record : ReadShownRecords(text, "QOS=")) {
    pb::PastUsage usage;
    usage.set_qos(Lower(Cut(record["QOS"], '(').before));
    TRY(QueueUsage(usage, SecondsIn(record["GrpTRESMins"], RawUsageIn(record["UsageRaw"]).value_or(0)),
                   "usage of QoS " + usage.qos(), carrier));
  }
  return Ok{};
}

}  // namespace

Status ImportDirectory(const SlurmExport& files, Draft& draft, Carrier& carrier) {
  if (files.qos.empty() && files.accounts.empty()) return Ok{};
  carrier.Begin("Accounts, users, QoS");
  if (!files.qos.empty()) TRY(ReadQosTable(files.qos, draft, carrier));
  if (!files.accounts.empty()) {
    const auto left_out = [&](const std::string& what) { carrier.LeaveOut(what, "Sluice has no such setting"); };
    const Status loaded = LoadFlatFile(TRY(ReadFile(files.accounts, kMaxMessageBytes)), true, draft, left_out);
    if (!loaded) return Error{files.accounts + ":" + loaded.error().message, loaded.error().hint};
  }
  pb::Request request;
  const pb::DirectoryChange change = *request.mutable_change_accounts()->mutable_change() = draft.Change();
  request.mutable_change_accounts()->set_dry_run(carrier.dry_run());
  if (const OrRefusal<pb::Reply> reply = Ask(request, OnlyOnce()); !reply) return AsSacctmgrWordsIt(reply.error());
  const std::size_t changed = RecordsIn(change.after());
  carrier.Count(changed,
                draft.accounts.size() + draft.users.size() + draft.associations.size() + draft.qos.size() - changed);
  if (carrier.dry_run() && changed > 0) carrier.Rehearse(change);
  return Ok{};
}

Status ImportUsage(const SlurmExport& files, const Draft& draft, Carrier& carrier) {
  if (files.usage.empty() && files.qos_usage.empty()) return Ok{};
  carrier.Begin("Usage");
  struct stat written {};
  stat((files.usage.empty() ? files.qos_usage : files.usage).c_str(), &written);
  const std::string stated = files.usage_time.empty() ? "" : TRY(ReadFile(files.usage_time, kKiB));
  carrier.piece().set_usage_time(files.usage_time.empty() ? written.st_mtime
                                                          : ToUnix(TRY(ParsePastTime(Trim(stated), Now()))));
  if (!files.usage.empty()) TRY(ImportShares(files.usage, draft, carrier));
  if (!files.qos_usage.empty()) TRY(ImportQosUsage(files.qos_usage, carrier));
  return carrier.Send();
}

}  // namespace sluice
