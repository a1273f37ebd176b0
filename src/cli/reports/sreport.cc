#include <fmt/format.h>
#include <pwd.h>

#include <map>
#include <set>

#include "cli/client.h"
#include "cli/clusters.h"
#include "cli/listing/cell.h"
#include "cli/listing/field_table.h"
#include "cli/reports/usage_rows.h"
#include "model/tres_list.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kSreportUsage =
    R"(Usage: sreport [OPTION...] REPORT [Start=TIME] [End=TIME] [format=FIELD[%WIDTH],...]
Sums up what jobs held, in whole hours: yesterday, unless told otherwise.

Reports:
  cluster Utilization
  cluster AccountUtilizationByUser [Accounts=NAMES] [Users=NAMES] [Tree]
  cluster UserUtilizationByAccount [Accounts=NAMES] [Users=NAMES]
  user TopUsage [Accounts=NAMES] [Users=NAMES] [TopCount=N] [Group])";

struct Report {
  std::string_view subject;
  std::string_view name;
  std::size_t shortest;
  std::string_view title;   // {} is TopCount.
  std::string_view labels;  // The default columns ahead of the figures.
  std::vector<UsageRow> (*rows)(const pb::DirectoryListing& listing, const UsageQuery& query);
};

constexpr Report kReports[] = {
    {"cluster", "AccountUtilizationByUser", 2, "Cluster/Account/User Utilization", "Cluster,Account,Login,Proper",
     AccountsByUser},
    {"cluster", "UserUtilizationByAccount", 2, "Cluster/User/Account Utilization", "Cluster,Login,Proper,Account",
     UsersByAccount},
    {"cluster", "Utilization", 2, "Cluster Utilization", "Cluster", WholeCluster},
    {"user", "TopUsage", 1, "Top {} Users", "Cluster,Login,Proper,Account", TopUsers},
};

struct Unit {
  std::string_view name;
  std::size_t shortest;
  std::string_view title;
  double seconds;  // 0 for none but the percentage.
  bool with_percentage;
};

constexpr Unit kUnits[] = {{"SecPer", 4, "Seconds", 1, true},    {"MinPer", 4, "Minutes", 60, true},
                           {"HourPer", 5, "Hours", 3600, true},  {"Seconds", 1, "Seconds", 1, false},
                           {"Minutes", 1, "Minutes", 60, false}, {"Hours", 1, "Hours", 3600, false},
                           {"Percent", 1, "", 0, true}};

std::string Figure(const Unit& unit, double seconds, double whole) {
  std::string percentage = fmt::format("{:.2f}%", whole > 0 ? 100 * seconds / whole : 0);
  if (unit.seconds == 0) return percentage;
  return fmt::format("{:.0f}{}", seconds / unit.seconds, unit.with_percentage ? "(" + percentage + ")" : "");
}

std::string UnitTitle(const Unit& unit, std::string_view resource) {
  if (unit.seconds == 0) return "Percentage of Total";
  return fmt::format("{} {}{}", resource, unit.title, unit.with_percentage ? "/Percentage of Total" : "");
}

std::string ProperName(const std::string& user) {
  const passwd* entry = getpwnam(user.c_str());
  return entry != nullptr ? std::string(Cut(entry->pw_gecos, ',').before) : "";
}

std::vector<TableField<UsageRow>> Fields(const pb::DirectoryListing& listing, const Unit& unit, bool tree) {
  using Row = const UsageRow&;
  const auto capacity = [&listing](Row e) { return AmountIn(listing.report().capacity_seconds(), e.tres); };
  const auto unused = [=](Row e) { return std::max(capacity(e) - e.seconds, 0.0); };
  // A node that is draining may still run jobs.
  const auto down = [=, &listing](Row e) {
    return std::min(AmountIn(listing.report().down_seconds(), e.tres), unused(e));
  };
  const auto figure = [&](std::string names, std::string_view header, const std::function<double(Row)>& seconds) {
    return TableField<UsageRow>{std::move(names),
                                {header, unit.with_percentage && unit.seconds > 0 ? 17 : 8},
                                [=](Row e) { return Figure(unit, seconds(e), capacity(e)); },
                                {},
                                true};
  };
  const auto used = [](Row e) { return e.seconds; };
  const auto nothing = [](Row) { return 0.0; };
  return {{"Accounts",
           {"Account", tree ? -20 : 15},
           [=](Row e) { return std::string(tree ? e.depth : 0, ' ') + e.account; }},
          figure("Allocated", "Allocated", used),
          {"Cluster", {"Cluster", 9}, [&](Row) { return listing.cluster(); }},
          figure("Down", "Down", down),
          figure("Energy", "Energy", nothing),
          figure("Idle", "Idle", [=](Row e) { return unused(e) - down(e); }),
          {"Login", {"Login", 9}, [](Row e) { return e.user; }},
          figure("Overcommitted", "Over Comm", nothing),
          figure("Planned,Reserved", "Planned", nothing),
          figure("PlannedDown", "PLND Down", nothing),
          {"Proper,ProperName", {"Proper Name", 15}, [](Row e) { return ProperName(e.user); }},
          figure("Reported", "Reported", capacity),
          {"TRESName", {"TRES Name", 14}, [](Row e) { return e.tres; }},
          figure("Used", "Used", used)};
}

Time StartOfHour(Time time) {
  const auto part = [&](std::string_view format) { return ParseNumber<int>(FormatTime(time, format)).value_or(0); };
  return time - Seconds{60 * part("%M") + part("%S")};
}

Result<pb::Window> TakeWindow(Clauses& clauses) {
  const Time since = StartOfHour(TRY(clauses.TakeTime("Start", 1)).value_or(StartOfPeriod(Period::kDay, Now(), -1)));
  const Time until = TRY(clauses.TakeTime("End", 1)).value_or(StartOfPeriod(Period::kDay, Now()));
  if (until < since)
    return Error{fmt::format("The start ({}) is after the end ({})", FormatTime(since), FormatTime(until)),
                 "the end is the last midnight, unless you add End=now"};
  pb::Window window;
  window.set_since(ToUnix(since));
  window.set_until(ToUnix(std::max(StartOfHour(until + Seconds{3599}), since + std::chrono::hours{1})));
  return window;
}

Result<UsageQuery> TakeQuery(Clauses& clauses) {
  UsageQuery query{.accounts = LowerEach(clauses.TakeList("Accounts,Acct", 1)),
                   .users = clauses.TakeList("Users", 1),
                   .group = clauses.TakeFlag("Group", 1)};
  const std::optional<std::size_t> top = ParseNumber<std::size_t>(clauses.Take("TopCount", 2).value_or("10"));
  if (!top) return Error{"TopCount must be a whole number"};
  query.top = *top;
  return query;
}

Result<Names> ChooseTres(const std::string& list, const pb::DirectoryListing& listing) {
  Names known = {"cpu", "mem", "node", "billing"};
  for (const std::string& gres : listing.tres()) known.push_back(Lower(gres));
  if (EqualsIgnoreCase(list, "ALL")) return known;
  const Names chosen = SplitList(list).empty() ? Names{"cpu"} : SplitList(Lower(list));
  for (const std::string& name : chosen) {
    if (!Contains(known, name))
      return Error{"No valid TRES given: " + Excerpt(name), "those tracked here are " + Join(known, ", ")};
  }
  return chosen;
}

// Usage outlives its account, and the log of transactions still knows where in the tree that was.
Status RestoreDeletedAccounts(const pb::Window& window, pb::DirectoryListing& listing) {
  std::set<std::string> present;
  for (const pb::Account& account : listing.directory().accounts()) present.insert(account.name());
  const auto is_placed = [&](const pb::RollUp& usage) {
    return usage.account().empty() || present.contains(usage.account());
  };
  if (std::ranges::all_of(listing.report().usage(), is_placed)) return Ok{};
  pb::Request request;
  request.mutable_list_transactions()->set_since(window.since() - 3600);  // Usage is kept by UTC's hours.
  const OrRefusal<Replies> log = AskForPages(request);
  if (!log) return ToError(log.error());
  std::map<std::string, pb::Association> last_places;
  for (const pb::Reply* page : log->pages) {
    for (const pb::Transaction& transaction : page->log().transactions()) {
      for (const pb::Association& place : transaction.change().before().associations()) {
        if (place.user().empty() && !present.contains(place.account())) last_places[place.account()] = place;
      }
    }
  }
  for (const auto& [name, place] : last_places) {
    listing.mutable_directory()->add_accounts()->set_name(name);
    *listing.mutable_directory()->add_associations() = place;
  }
  return Ok{};
}

Result<const Report*> FindReport(Words words) {
  constexpr std::string_view kHint = "sreport --help lists the reports";
  if (words.empty()) return Error{"no report is named", std::string(kHint)};
  if (!NamesOneOf(words.front(), "cluster,job,reservation,user", 1))
    return Error{"invalid keyword: " + Excerpt(words.front()), std::string(kHint)};
  if (NamesOneOf(words.front(), "job,reservation", 1))
    return Error{fmt::format("sreport {} is not supported", words.front()), std::string(kHint)};
  const std::string name = words.size() > 1 ? words[1] : "";
  for (const Report& report : kReports) {
    if (Abbreviates(words.front(), report.subject) && Abbreviates(name, report.name, report.shortest)) return &report;
  }
  if (NamesOneOf(name, "AccountUtilizationByQOS,UserUtilizationByWCKey,WCKeyUtilizationByUser", 2))
    return Error{fmt::format("sreport {} {} is not supported", words.front(), name), std::string(kHint)};
  return Error{"Not valid report " + Excerpt(name), std::string(kHint)};
}

Status Sreport(Words words) {
  TableStyle style;
  std::string unit_name = "Minutes";
  std::string tres;
  std::string cluster;
  std::vector<Option> options = {
      Ignored({"all_clusters", 'a'}),
      ClustersOption(cluster),
      Ignored({"local"}),
      Ignored({"quiet", 'Q'}),
      {{"time", 't', "UNIT", "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer."}, &unit_name},
      {{"tres", 'T', "LIST", "These resources, or ALL, in place of CPUs.", "SREPORT_TRES"}, &tres},
      Ignored({"verbose", 'v'})};
  std::ranges::move(style.Options(), std::back_inserter(options));
  const Names operands = TRY(ReadCommandLine({kSreportUsage, options}, words));
  const Report& report = *TRY(FindReport(operands));
  const Unit* unit =
      std::ranges::find_if(kUnits, [&](const Unit& row) { return Abbreviates(unit_name, row.name, row.shortest); });
  if (unit == std::end(kUnits)) return Error{"unknown time format " + Excerpt(unit_name), "--help lists the units"};

  Clauses clauses(Words(operands).subspan(2));
  pb::Request request;
  const pb::Window window = *request.mutable_report_usage() = TRY(TakeWindow(clauses));
  UsageQuery query = TRY(TakeQuery(clauses));
  const bool tree = clauses.TakeFlag("Tree", 4);
  if (const auto named = clauses.Take("Clusters", 1)) TRY(FindCluster(*named));
  const bool is_whole = report.rows == WholeCluster;
  const std::string format = clauses.Take("Format", 1)
                                 .value_or(fmt::format("{},{}{}", report.labels, tres.empty() ? "" : "TRESName,",
                                                       is_whole ? "Allocated,Down,PlannedDown,Idle,Planned,Reported"
                                                       : tres.empty() ? "Used,Energy"
                                                                      : "Used"));
  TRY(clauses.CheckAllTaken(" Unknown condition: "));
  OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return ToError(reply.error());
  if (!is_whole) TRY(RestoreDeletedAccounts(window, *reply->mutable_accounts()));
  query.tres = TRY(ChooseTres(tres, reply->accounts()));
  const auto table = TRY(FieldTable<UsageRow>::Choose(Fields(reply->accounts(), *unit, tree), format));

  if (!style.no_header) {
    Print(fmt::format("{0:-<80}\n{1} {2} - {3}{4}\nUsage reported in {5}\n{0:-<80}\n", "",
                      fmt::format(fmt::runtime(report.title), query.top), ShowTime(FromUnix(window.since())),
                      ShowTime(FromUnix(window.until() - 1)),
                      is_whole ? "" : fmt::format(" ({} secs)", window.until() - window.since()),
                      UnitTitle(*unit, tres.empty() ? "CPU" : "TRES")));
  }
  table.Print(report.rows(reply->accounts(), query), style);
  return Ok{};
}

}  // namespace

int RunSreport(Words words) {
  const Status done = Sreport(words);
  return done ? 0 : Complain(done.error());
}

}  // namespace sluice
