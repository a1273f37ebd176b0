#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/listing/progress_bar.h"
#include "cli/simulate/figures.h"
#include "cli/simulate/recorded.h"
#include "cli/simulate/swf.h"
#include "config/load.h"
#include "config/scheduling_keys.h"
#include "os/fd.h"
#include "os/locations.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kUsage = R"(Usage: sluice simulate --swf FILE [OPTION...]
       sluice simulate --since TIME [OPTION...]
Replays a trace, or this cluster's own history, through the real scheduler on a fake clock. It changes nothing.
With several policies or configurations, it shows them side by side.)";

struct Options {
  std::string trace;
  std::uint32_t processors = 0;
  std::optional<Time> since;
  std::optional<Time> until;
  std::vector<std::string> policies;
  std::vector<std::string> configs;
  std::string plot;
  bool json = false;
};

struct Variant {
  std::string name;
  Config config;
};

Status SetPolicy(SchedulingPolicy& policy, const std::string& name) {
  policy.fill_gaps = name != "fcfs";
  if (!policy.fill_gaps) return Ok{};
  const Result<SchedulingPolicy::Backfill> backfill = ParseBackfill(name);
  if (!backfill)
    return Error{"there is no policy " + Excerpt(name), "the policies are default, easy, predict and fcfs"};
  policy.backfill = *backfill;
  return Ok{};
}

Result<Options> ReadSimulateOptions(Words words) {
  Options options;
  using Text = const std::string&;
  const auto add_policies = [&](Text list) -> Status {
    for (const std::string& name : SplitList(Lower(list))) {
      SchedulingPolicy trial;
      TRY(SetPolicy(trial, options.policies.emplace_back(name)));
    }
    return Ok{};
  };
  const auto add_config = [&](Text path) -> Status {
    options.configs.push_back(path);
    return Ok{};
  };
  const auto set_processors = [&](Text count) -> Status {
    options.processors = TRY(ParsePositive(count));
    return Ok{};
  };
  TRY(ReadOptions(
      {.usage = kUsage,
       .options =
           {{{"config", 0, "FILE", "Use this slurm.conf. It may be given again."}, add_config},
            {{"json", 0, "", "Print the figures for a program."}, &options.json},
            {{"plot", 0, "FILE", "Draw the queue and the waits into this SVG file."}, &options.plot},
            {{"policy", 0, "LIST", "default, easy, predict or fcfs, in place of the configuration's."}, add_policies},
            {{"processors", 0, "COUNT", "The size of the trace's machine, in place of its header's."}, set_processors},
            {{"since", 0, "TIME", "Replay this cluster's jobs from then on."}, PastTimeInto(options.since)},
            {{"swf", 0, "FILE", "Replay this trace: Standard Workload Format, plain or gzip."}, &options.trace},
            {{"until", 0, "TIME", "And up to then (now)."}, PastTimeInto(options.until)}},
       .speaks_as_slurm = false},
      words));
  if (options.trace.empty() == !options.since || (options.until && !options.since))
    return Error{"there must be one workload", "give either --swf FILE or --since TIME"};
  if (FindName("png,pdf,jpg,jpeg", options.plot.substr(options.plot.rfind('.') + 1)))
    return Error{"a plot can only be SVG", "give its file a name that ends in .svg"};
  return options;
}

// Each configuration under each policy. `own` is the workload's, for when no configuration is named.
Result<std::vector<Variant>> VariantsOf(const Options& options, const std::function<Result<Config>()>& own) {
  std::vector<Variant> sites;
  for (const std::string& path : options.configs) sites.push_back({path, TRY(LoadConfig(path))});
  if (sites.empty()) sites.push_back({options.since ? "replayed" : "default", TRY(own())});
  if (options.policies.empty()) return sites;
  std::vector<Variant> variants;
  for (const Variant& site : sites) {
    for (const std::string& policy : options.policies) {
      variants.push_back({sites.size() > 1 ? site.name + " " + policy : policy, site.config});
      TRY(SetPolicy(variants.back().config.scheduling, policy));
    }
  }
  return variants;
}

Result<Config> OwnSite() {
  const std::string socket = FindCommandSocket().value_or("");
  Result<Config> config =
      LoadConfig(GetVariable("SLURM_CONF").value_or(socket.substr(0, socket.rfind('/')) + "/slurm.conf"));
  if (config && !config->nodes.empty()) return config;
  return Error{"this host does not have the cluster's slurm.conf", "name it with --config"};
}

Schedule Run(const Variant& variant, const Workload& workload) {
  ProgressBar bar(variant.name, workload.jobs.size());
  std::uint64_t cpus = 0;
  for (const NodeConfig& node : variant.config.nodes) cpus += node.cpus;
  return {variant.name, workload, Replay(variant.config, workload, [&](std::size_t done) { bar.Show(done); }), cpus};
}

Status Simulate(Words words) {
  const Options options = TRY(ReadSimulateOptions(words));
  const Fd plot(options.plot.empty() ? -1 : open(options.plot.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!options.plot.empty() && !plot) return SystemError(options.plot);
  Trace trace = options.since ? Trace{} : TRY(ReadTrace(options.trace, options.processors));
  Recorded recorded = options.since ? TRY(AskForHistory({*options.since, options.until.value_or(Now())})) : Recorded{};
  const Workload& workload = options.since ? recorded.workload : trace.workload;
  if (trace.dropped > 0 && !options.json)
    PrintRemark(fmt::format("{} jobs are left out: they lack a size, a run time or a limit, or exceed the machine",
                            trace.dropped));

  std::vector<Schedule> schedules;
  for (const Variant& variant :
       TRY(VariantsOf(options, [&] { return options.since ? OwnSite() : MachineFor(trace); }))) {
    const Schedule& schedule = schedules.emplace_back(Run(variant, workload));
    if (schedule.refused > 0)
      PrintRemark(fmt::format("{} refuses {} jobs, the first with: {}", schedule.name, schedule.refused,
                              schedule.replayed.first_refusal));
  }
  if (options.since) schedules.emplace_back("as it ran", workload, std::move(recorded.as_it_ran), recorded.cpus);
  options.json ? PrintAsJson(schedules, trace.dropped) : PrintTables(schedules);
  if (!plot) return Ok{};
  std::ignore = ftruncate(plot.get(), 0);  // It may be a pipe.
  return WriteAll(plot.get(), Plot(workload, schedules)) ? Status() : SystemError(options.plot);
}

}  // namespace

int RunSimulate(Words words) {
  const Status done = Simulate(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
