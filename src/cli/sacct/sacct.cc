#include <fmt/core.h>
#include <grp.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/json_output.h"
#include "cli/listing/array_rows.h"
#include "cli/sacct/fields.h"
#include "cli/sacct/history_json.h"
#include "model/job.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kUsage = R"(Usage: sacct [OPTION...]
Lists jobs and their steps, from the queue and the history. Unless told otherwise: your own, since midnight.)";
constexpr std::string_view kDefaultFormat = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
constexpr std::string_view kBriefFormat = "JobID,State,ExitCode";
constexpr std::string_view kLongFormat =
    "JobID,JobIDRaw,JobName,Partition,MaxRSS,MaxRSSNode,AveRSS,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,ReqMem,"
    "ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInTot";

struct Range {
  Status Read(const std::string& text) {
    const auto [first, last] = Cut(text, '-');
    const auto from = ParseNumber<std::uint32_t>(first);
    const auto to = last ? ParseNumber<std::uint32_t>(*last) : from;
    if (!from || !to) return Error{fmt::format("'{}' is not a count", Excerpt(text)), "write N or MIN-MAX"};
    *this = {*from, *to};
    return Ok{};
  }
  bool Has(std::uint32_t count) const { return least <= count && count <= most; }

  std::uint32_t least = 0;
  std::uint32_t most = std::numeric_limits<std::uint32_t>::max();
};

struct Options {
  bool Admits(const JobView& view) const {
    const pb::Job& job = view.job();
    return (gids.empty() || Contains(gids, job.gid())) && cpus.Has(job.size().cpus()) &&
           nodes.Has(job.size().nodes()) && minutes.Has(job.size().time_limit_minutes()) &&
           (wckeys.empty() || Contains(wckeys, view.details().wckey())) &&
           (associations.empty() || Contains(associations, std::to_string(job.allocation().association())));
  }

  pb::ListJobs list;
  StepPicks steps;
  std::vector<std::uint32_t> gids;
  Range cpus;
  Range nodes;
  Range minutes;
  std::vector<std::string> associations;
  std::vector<std::string> wckeys;
  std::optional<Time> since;
  std::optional<Time> until;
  std::string format;
  std::string cluster;
  AccountingStyle style;
  bool all_users = false;
  bool all_attempts = false;
  bool by_task = false;
  bool json = false;
  bool only_jobs = false;
  bool script = false;
  bool list_fields = false;
};

Status AddGroups(std::vector<std::uint32_t>& gids, const std::string& list) {
  for (const std::string& name : SplitList(list)) {
    const group* found = getgrnam(name.c_str());
    const auto gid = found != nullptr ? found->gr_gid : ParseNumber<std::uint32_t>(name);
    if (!gid) return Error{"Invalid group id: " + Excerpt(name), "this host has no group of that name"};
    gids.push_back(*gid);
  }
  return Ok{};
}

Option::Handler MinutesInto(std::uint32_t& minutes) {
  return [&minutes](const std::string& text) -> Status {
    minutes = TRY(ParseTimeLimit(text)).minutes();
    return Ok{};
  };
}

Option::Handler ListInto(std::vector<std::string>& list) {
  return [&list](const std::string& text) -> Status {
    list = SplitList(text);
    return Ok{};
  };
}

std::vector<Option> OptionsFor(Options& options) {
  using ListedText = const std::string&;
  pb::JobFilter& filter = *options.list.mutable_filter();
  const auto add_format = [&](std::string_view fields) -> Status {
    options.format.append(fields).append(",");
    return Ok{};
  };
  const auto users = [&](ListedText list) { return Worded("Invalid user id: ", AddUsers(filter, list)); };
  const auto groups = [&](ListedText list) { return AddGroups(options.gids, list); };
  const auto accounts = [&](ListedText list) { return SetNames(*filter.mutable_accounts(), Lower(list)); };
  std::vector<Option> rows = {
      {{"accounts", 'A', "LIST", "Jobs of these accounts."}, accounts},
      Ignored({"allclusters", 'L'}),
      {{"allocations", 'X', "", "Leave out the steps."}, &options.only_jobs},
      {{"allusers", 'a', "", "Everyone's jobs."}, &options.all_users},
      {{"array", 0, "", "Give each task that has not started its own row."}, &options.by_task},
      {{"associations", 'x', "IDS", "Jobs that ran under these associations."}, ListInto(options.associations)},
      {{"batch-script", 'B', "", "Print the scripts of the jobs that -j names."}, &options.script},
      {{"brief", 'b', "", "Show the id, state and exit code."}, [=](ListedText) { return add_format(kBriefFormat); }},
      ClustersOption(options.cluster),
      {{"duplicates", 'D', "", "Show every attempt of a job that was requeued."}, &options.all_attempts},
      {{"endtime", 'E', "TIME", "Jobs that were eligible by this time."}, PastTimeInto(options.until)},
      {{"expand-patterns", 0, "", "Expand %j and the like in StdOut and StdErr."}, &options.style.expand_patterns},
      {{"fields", 0, "FIELDS"}, add_format},
      {{"format", 'o', "FIELDS", "The columns, each as NAME[%[-]WIDTH]."}, add_format},
      {{"gid", 'g', "LIST", "Jobs of these groups."}, groups},
      {{"group", 0, "LIST"}, groups},
      {{"helpformat", 'e', "", "List the fields."}, &options.list_fields},
      {{"jobs", 'j', "LIST", "These jobs, or JOB.STEP, whenever they ran."},
       [&](ListedText list) { return Worded("Bad job/step specified: ", options.steps.Add(filter, list)); }},
      JsonOption(options.json),
      Ignored({"local"}),
      {{"long", 'l', "", "Show what was asked for and used."}, [=](ListedText) { return add_format(kLongFormat); }},
      {{"name", 0, "LIST", "Jobs with these names."},
       [&](ListedText list) { return SetNames(*filter.mutable_names(), list); }},
      {{"ncpus", 'I', "MIN[-MAX]", "Jobs with so many CPUs."},
       [&](ListedText range) { return options.cpus.Read(range); }},
      {{"nnodes", 'i', "MIN[-MAX]", "Jobs with so many nodes."},
       [&](ListedText range) { return options.nodes.Read(range); }},
      {{"nodelist", 'N', "NODES", "Jobs that ran on these nodes."},
       [&](ListedText list) { return SetNodes(filter, list); }},
      {{"partition", 'r', "LIST", "Jobs in these partitions."},
       [&](ListedText list) { return SetNames(*filter.mutable_partitions(), list); }},
      {{"qos", 'q', "LIST", "Jobs with these QoS."},
       [&](ListedText list) { return SetNames(*filter.mutable_qos(), Lower(list)); }},
      {{"starttime", 'S', "TIME", "Jobs that had not ended by this time."}, PastTimeInto(options.since)},
      {{"state", 's', "LIST", "Jobs that were in these states: now, or between -S and -E."},
       [&](ListedText list) { return Worded("Invalid job state specified: ", AddStates(filter, list)); }},
      {{"timelimit-max", 'K', "TIME", "Jobs with at most this time limit."}, MinutesInto(options.minutes.most)},
      {{"timelimit-min", 'k', "TIME", "Jobs with this time limit; with -K, with at least it."},
       MinutesInto(options.minutes.least)},
      {{"truncate", 'T', "", "Show only the part of each job that is between -S and -E."}, &options.style.truncated},
      {{"uid", 'u', "LIST", "Jobs of these users."}, users},
      {{"user", 0, "LIST"}, users},
      Ignored({"verbose", 'v'}),
      {{"wckeys", 'W', "LIST", "Jobs with these WCKeys."}, ListInto(options.wckeys)},
      YamlOption()};
  std::ranges::move(options.style.Options(), std::back_inserter(rows));
  return rows;
}

Status SettleWindow(Options& options) {
  const pb::JobFilter& filter = options.list.filter();
  const bool by_state_alone = !filter.states().empty() && filter.ids().empty();
  const Time since = options.since.value_or(!filter.ids().empty() ? Time{}
                                            : by_state_alone      ? Now()
                                                                  : StartOfPeriod(Period::kDay, Now()));
  if (by_state_alone && !options.until) options.until = since;
  if (options.until && since > *options.until) {
    return Error{fmt::format("Start time ({}) requested is after end time ({}).", FormatTime(since),
                             FormatTime(*options.until))};
  }
  pb::Window& window = *options.list.mutable_window();
  window.set_since(ToUnix(since));
  if (options.until) window.set_until(ToUnix(*options.until));
  window.set_all_attempts(options.all_attempts);
  return Ok{};
}

OrRefusal<std::string> AskForScript(const JobView& job) {
  pb::Request request;
  request.set_get_script(job.job().id());
  return TRY(Ask(request)).script();
}

// As it would have been shown at the window's end, had it begun no earlier than the window's start.
pb::JobRow Truncated(pb::JobRow row, std::int64_t since, std::int64_t until) {
  const auto cut_end = [&](auto& record) {
    if (record.has_outcome() && record.outcome().end_time() <= until) return;
    record.clear_outcome();
    record.set_state(pb::RUNNING);
  };
  auto& steps = *row.mutable_steps();
  const auto is_outside = [&](const pb::Step& step) {
    return step.start_time() > until || (HasEnded(step.state()) && step.outcome().end_time() < since);
  };
  steps.erase(std::remove_if(steps.begin(), steps.end(), is_outside), steps.end());
  for (pb::Step& step : steps) {
    step.set_start_time(std::max(step.start_time(), since));
    cut_end(step);
  }
  pb::Job& job = *row.mutable_job();
  cut_end(job);
  if (job.allocation().start_time() > until) job.clear_allocation();
  if (job.has_allocation()) job.mutable_allocation()->set_start_time(std::max(job.allocation().start_time(), since));
  if (!job.has_allocation() && !job.has_outcome()) job.set_state(pb::PENDING);
  return row;
}

// In the order in which they are shown. `begin` is called once the controller has accepted the request.
OrRefusal<> ForEachJob(const Options& options, const std::function<OrRefusal<>(const JobView& job)>& visit,
                       std::function<void()> begin = {}) {
  OrRefusal<> visited;
  TRY(ForEachGroupOfJobs(options.list, [&](std::vector<JobView>& jobs) {
    if (begin) std::exchange(begin, {})();
    std::erase_if(jobs, [&](const JobView& view) { return !options.Admits(view); });
    if (options.by_task) {
      for (const JobView& job : std::exchange(jobs, {}))
        ForEachTask(job, [&](const JobView& task) { jobs.push_back(task); });
    }
    std::ranges::sort(jobs, {}, [](const JobView& view) { return std::pair(view.Rank(), view.job().attempt()); });
    for (JobView job : jobs) {
      std::optional<pb::JobRow> truncated;
      if (options.style.truncated) {
        job.now = std::min(job.now, options.until.value_or(job.now));
        job.row = &truncated.emplace(Truncated(*job.row, options.list.window().since(), ToUnix(job.now)));
      }
      if (visited) visited = visit(job);
    }
  }));
  return visited;
}

OrRefusal<> PrintScripts(const Options& options) {
  return ForEachJob(options, [](const JobView& job) -> OrRefusal<> {
    const std::string script = TRY(AskForScript(job));
    Print(fmt::format("Batch Script for {}\n{:-<80}\n{}", job.job().id(), "", script.empty() ? "NONE\n" : script));
    return Ok{};
  });
}

OrRefusal<> PrintRows(const Options& options, AccountingTable& table) {
  const auto print = [&](const JobView& job) -> OrRefusal<> {
    if (options.only_jobs || options.steps.HasWhole(job.job())) table.PrintRow(job, nullptr);
    for (const pb::Step* step : options.steps.StepsOf(job)) table.PrintRow(job, step);
    return Ok{};
  };
  return ForEachJob(options, print, [&] { table.PrintHeader(); });
}

OrRefusal<> WriteJobs(const Options& options, JsonWriter& json) {
  return json.Key("jobs").List([&] {
    return ForEachJob(options, [&](const JobView& job) -> OrRefusal<> {
      const std::string script = options.script ? TRY(AskForScript(job)) : "";
      WriteAccountedJob(job, options.steps.StepsOf(job), script, json);
      return Ok{};
    });
  });
}

Status Sacct(Words words) {
  Options options;
  TRY(ReadOptions({kUsage, OptionsFor(options)}, words));
  if (options.list_fields) {
    Print(AccountingTable::DescribeFields());
    return Ok{};
  }
  pb::JobFilter& filter = *options.list.mutable_filter();
  if (options.script && filter.ids().empty()) return Error{"--batch-script needs --jobs"};
  if (options.all_users) filter.clear_uids();
  if (!options.all_users && getuid() != 0 && filter.uids().empty() && filter.ids().empty()) filter.add_uids(getuid());
  TRY(SettleWindow(options));
  if (options.format.empty()) options.format = GetVariable("SACCT_FORMAT").value_or(std::string(kDefaultFormat));
  AccountingTable table = TRY(AccountingTable::FromFormat(options.format, options.style));
  options.list.set_parts((options.json ? kPartsOfAccountedJob : table.parts()) |
                         (options.only_jobs ? pb::BASICS : pb::ALL_STEPS) |
                         (options.wckeys.empty() ? pb::BASICS : pb::DETAILS));
  if (options.minutes.least > 0 && options.minutes.most == Range().most) options.minutes.most = options.minutes.least;

  const OrRefusal<> listed = options.json     ? PrintJsonDocument(std::bind_front(WriteJobs, std::cref(options)))
                             : options.script ? PrintScripts(options)
                                              : PrintRows(options, table);
  if (!listed) return ToError(listed.error());
  return Ok{};
}

}  // namespace

int RunSacct(Words words) {
  const Status done = Sacct(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
