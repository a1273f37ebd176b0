// Who changed what, and when nodes were out of service.
#include "cli/listing/cell.h"
#include "cli/listing/field_table.h"
#include "cli/sacctmgr/actions.h"
#include "cli/sacctmgr/change_lines.h"
#include "model/hostlist.h"
#include "os/process.h"

namespace sluice {
namespace {

Status TakeWindow(Clauses& clauses, Time earliest, pb::Window& window) {
  window.set_since(ToUnix(TRY(clauses.TakeTime("Start", 4)).value_or(earliest)));
  if (const std::optional<Time> until = TRY(clauses.TakeTime("End", 2))) window.set_until(ToUnix(*until));
  return Ok{};
}

Result<Replies> AskForLog(const pb::Request& request) {
  OrRefusal<Replies> replies = AskForPages(request);
  if (!replies) return AsSacctmgrWordsIt(replies.error());
  return *std::move(replies);
}

struct Deed {
  const pb::Transaction* transaction;
  ChangeLine line;
};

}  // namespace

Status ShowTransactions(const SacctmgrOptions& options, Clauses& clauses) {
  using Logged = const Deed&;
  pb::Request request;
  TRY(TakeWindow(clauses, Time{}, *request.mutable_list_transactions()));
  const Names actions = LowerEach(clauses.TakeList("Actions", 4));
  const Names actors = clauses.TakeList("Actors", 4);
  const Names accounts = LowerEach(clauses.TakeList("Accounts,Acct", 3));
  const Names users = clauses.TakeList("Users", 1);
  const std::string format = clauses.Take("Format", 1).value_or("Time,Action,Actor,Where,Info");
  clauses.Take("Clusters", 1);
  TRY(clauses.CheckAllTaken(" Unknown condition: "));
  const Replies replies = TRY(AskForLog(request));
  std::vector<Deed> deeds;
  for (const pb::Reply* page : replies.pages) {
    for (const pb::Transaction& transaction : page->log().transactions()) {
      for (ChangeLine& line : DescribeChange(transaction.change())) {
        if (Allows(actions, Lower(line.action)) && Allows(actors, transaction.actor()) &&
            Allows(accounts, line.account) && Allows(users, line.user))
          deeds.push_back({&transaction, std::move(line)});
      }
    }
  }
  return PrintTable<Deed>(
      {{"Action", {"Action", 20}, [](Logged e) { return e.line.action; }},
       {"Account,Acct", {"Account", 10}, [](Logged e) { return e.line.account; }},
       {"Actor", {"Actor", 10}, [](Logged e) { return e.transaction->actor(); }},
       {"Cluster", {"Cluster", 10}, [&](Logged) { return replies.pages.front()->log().cluster(); }},
       {"Info", {"Info", 20}, [](Logged e) { return e.line.info; }},
       {"Time,TimeStamp", {"Time", 19}, [](Logged e) { return ShowTime(FromUnix(e.transaction->time())); }},
       {"User", {"User", 10}, [](Logged e) { return e.line.user; }},
       {"Where", {"Where", 20}, [](Logged e) { return e.line.where; }}},
      format, deeds, options.style);
}

Status ShowEvents(const SacctmgrOptions& options, Clauses& clauses) {
  using Logged = const pb::NodeEvent&;
  const auto state_of = [](Logged e) -> std::string { return e.node().empty() ? "" : e.drained() ? "DRAIN" : "DOWN"; };
  const auto kind_of = [](Logged e) -> std::string { return e.node().empty() ? "Cluster" : "Node"; };
  const auto end_of = [](Logged e) { return e.has_end_time() ? FromUnix(e.end_time()) : Now(); };
  pb::Request request;
  const Names states = LowerEach(clauses.TakeList("States", 4));
  TRY(TakeWindow(clauses, clauses.TakeFlag("All_Time", 5) ? Time{} : StartOfPeriod(Period::kDay, Now(), -1),
                 *request.mutable_list_events()));
  const Names kinds = LowerEach(clauses.TakeList("Events", 2));
  const Names nodes = TRY(ExpandHostList(clauses.Take("Nodes", 1).value_or("")));
  const Names reasons = clauses.TakeList("Reasons", 1);
  const Names users = clauses.TakeList("Users", 1);
  const std::string format = clauses.Take("Format", 1).value_or("Cluster,NodeName,TimeStart,TimeEnd,State,Reason,User");
  clauses.Take("Clusters", 1);
  TRY(clauses.CheckAllTaken(" Unknown condition: "));
  const Replies replies = TRY(AskForLog(request));
  std::vector<pb::NodeEvent> events;
  for (const pb::Reply* page : replies.pages) {
    std::ranges::copy_if(page->log().events(), std::back_inserter(events), [&](Logged e) {
      return Allows(kinds, Lower(kind_of(e))) && Allows(nodes, e.node()) && Allows(states, Lower(state_of(e))) &&
             Allows(reasons, e.reason()) && Allows(users, e.reason_user());
    });
  }
  std::ranges::stable_sort(events, {}, &pb::NodeEvent::start_time);
  return PrintTable<pb::NodeEvent>(
      {{"Cluster", {"Cluster", 10}, [&](Logged) { return replies.pages.front()->log().cluster(); }},
       {"Duration",
        {"Duration", 13},
        [&](Logged e) { return FormatDuration(end_of(e) - FromUnix(e.start_time()), DurationStyle::kPadded); }},
       {"TimeEnd,End", {"TimeEnd", 19}, [&](Logged e) { return e.has_end_time() ? ShowTime(end_of(e)) : "Unknown"; }},
       {"Event", {"Event", 7}, kind_of},
       {"NodeName", {"NodeName", -15}, [](Logged e) { return e.node(); }},
       {"Reason", {"Reason", 30}, [](Logged e) { return e.node().empty() ? "Cluster Registered TRES" : e.reason(); }},
       {"TimeStart,Start", {"TimeStart", 19}, [](Logged e) { return ShowTime(FromUnix(e.start_time())); }},
       {"State", {"State", 6}, state_of},
       {"TRES", {"TRES", 20}, [](Logged e) { return e.tres(); }},
       {"User", {"User", 10}, [](Logged e) { return e.reason_user(); }}},
      format, events, options.style);
}

}  // namespace sluice
