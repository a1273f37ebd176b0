#include "cli/sacctmgr/change_lines.h"

#include <fmt/core.h>

#include "cli/sacctmgr/settings.h"
#include "model/accounts.h"

namespace sluice {
namespace {

template <class Record>
using RecordList = google::protobuf::RepeatedPtrField<Record>;

ChangeLine LineOn(const pb::Account& account) { return {"Accounts", account.name(), "", account.name()}; }
ChangeLine LineOn(const pb::User& user) { return {"Users", user.name(), "", "", user.name()}; }
ChangeLine LineOn(const pb::Qos& qos) { return {"QOS", qos.name(), ""}; }
ChangeLine LineOn(const pb::Association& of) { return {"Associations", Describe(of), "", of.account(), of.user()}; }

template <class Record>
std::string Differences(const Record& before, const Record& after) {
  Settings old = SettingsOf(before);
  Settings fresh = SettingsOf(after);
  if constexpr (std::is_same_v<Record, pb::Association>) {
    old["Parent"] = before.parent();
    fresh["Parent"] = after.parent();
  }
  for (const auto& [name, value] : old) fresh.try_emplace(name);
  Names items;
  for (const auto& [name, value] : fresh) {
    if (value == old[name]) continue;
    items.push_back(fmt::format("{}={}{}", name, value.empty() ? "-1" : value,
                                old[name].empty() ? "" : " (was " + old[name] + ")"));
  }
  return Join(items, ", ");
}

void AddCoordinatorLines(const pb::Account& with, const pb::Account& without, const std::string& verb,
                         std::vector<ChangeLine>& lines) {
  for (const std::string& user : with.coordinators()) {
    if (!Contains(without.coordinators(), user))
      lines.push_back({verb + " Account Coord", with.name(), user, with.name(), user});
  }
}

template <class Record>
void AddLines(const RecordList<Record>& before, const RecordList<Record>& after, std::vector<ChangeLine>& lines) {
  const auto add = [&](const std::string& verb, const Record& record, std::string info) {
    ChangeLine& line = lines.emplace_back(LineOn(record));
    line.action = verb + " " + line.action;
    line.info = std::move(info);
  };
  std::map<std::remove_cvref_t<decltype(KeyOf(Record()))>, Record> old;
  for (const Record& record : before) old[KeyOf(record)] = record;
  for (const Record& record : after) {
    const auto was = old.extract(KeyOf(record));
    const Record earlier = was ? was.mapped() : Record();
    if (std::string info = Differences(earlier, record); !was || !info.empty())
      add(was ? "Modify" : "Add", record, std::move(info));
    if constexpr (std::is_same_v<Record, pb::Account>) {
      AddCoordinatorLines(record, earlier, "Add", lines);
      AddCoordinatorLines(earlier, record, "Remove", lines);
    }
  }
  for (const auto& [key, record] : old) add("Remove", record, "");
}

template <class Record>
void AddResets(const RecordList<Record>& cleared, std::vector<ChangeLine>& lines) {
  for (const Record& record : cleared) {
    ChangeLine& line = lines.emplace_back(LineOn(record));
    line.action.insert(0, "Modify ");
    line.info = "RawUsage=0";
  }
}

}  // namespace

std::vector<ChangeLine> DescribeChange(const pb::DirectoryChange& change) {
  std::vector<ChangeLine> lines;
  AddLines(change.before().qos(), change.after().qos(), lines);
  AddLines(change.before().accounts(), change.after().accounts(), lines);
  AddLines(change.before().users(), change.after().users(), lines);
  AddLines(change.before().associations(), change.after().associations(), lines);
  AddResets(change.cleared().qos(), lines);
  AddResets(change.cleared().associations(), lines);
  return lines;
}

}  // namespace sluice
