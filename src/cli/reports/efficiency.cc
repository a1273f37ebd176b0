#include "model/efficiency.h"

#include <fmt/format.h>

#include <map>

#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/listing/field_table.h"
#include "model/job.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kEfficiencyUsage = R"(Usage: sluice efficiency [OPTION...]
Sums up what seff says of the jobs that ended in the last seven days, with the most waste first.
Wasted is a job's hours of billing, times the part that it left unused: of its GPUs where they were measured, and else
of the better used of its CPUs and its memory.)";

struct Ratio {
  void Add(double more_used, double more_given) {
    used += std::min(more_used, more_given);
    given += more_given;
  }
  std::string Text() const { return given > 0 ? fmt::format("{:.0f}%", 100 * used / given) : "-"; }

  double used = 0;
  double given = 0;
};

struct Sum {
  void Add(const pb::Job& job) {
    const Efficiency use(job);
    ++jobs;
    cpu.Add(use.cpu_seconds, use.cpus * use.seconds);
    memory.Add(use.peak_bytes * use.seconds, use.memory_bytes * use.seconds);
    if (use.gpu_busy) gpu.Add(*use.gpu_busy * use.gpus * use.seconds, use.gpus * use.seconds);
    if (!LimitOf(job).unlimited()) time.Add(use.seconds, static_cast<double>(LimitOf(job).duration().count()));
    gpu_seconds += use.gpus * use.seconds;
    wasted_seconds += (1 - use.Overall()) * use.billing * use.seconds;
  }

  std::string name;
  std::uint64_t jobs = 0;
  Ratio cpu;
  Ratio memory;
  Ratio gpu;
  Ratio time;
  double gpu_seconds = 0;
  double wasted_seconds = 0;
};
using EfficiencyRow = const Sum&;

std::string Hours(double seconds) { return fmt::format("{:.1f}", seconds / 3600); }

Status SumUp(Words words) {
  using Text = const std::string&;
  pb::ListJobs list;
  pb::JobFilter& filter = *list.mutable_filter();
  TableStyle style;
  std::string by = "user";
  std::optional<Time> since = Now() - std::chrono::days{7};
  std::optional<Time> until = Now();
  std::vector<Option> options = {
      {{"accounts", 'A', "LIST", "Jobs of these accounts."},
       [&](Text names) { return SetNames(*filter.mutable_accounts(), Lower(names)); }},
      {{"by", 0, "user|account", "What to give each row to (user)."}, &by},
      {{"endtime", 'E', "TIME", "Jobs that ended by this time."}, PastTimeInto(until)},
      {{"partition", 'r', "LIST", "Jobs in these partitions."},
       [&](Text names) { return SetNames(*filter.mutable_partitions(), names); }},
      {{"starttime", 'S', "TIME", "Jobs that ended at this time or later."}, PastTimeInto(since)},
      {{"user", 'u', "LIST", "Jobs of these users."},
       [&](Text names) { return Worded("Invalid user: ", AddUsers(filter, names)); }}};
  std::ranges::move(style.Options(), std::back_inserter(options));
  TRY(ReadOptions({.usage = kEfficiencyUsage, .options = options, .speaks_as_slurm = false}, words));
  const bool by_user = NamesOneOf(by, "users", 1);
  if (!by_user && !NamesOneOf(by, "accounts", 1))
    return Error{"there is no --by=" + Excerpt(by), "write user or account"};
  if (*since > *until) return Error{"the start is after the end"};
  list.mutable_window()->set_since(ToUnix(*since));
  list.mutable_window()->set_until(ToUnix(*until));
  list.mutable_window()->set_all_attempts(true);
  list.set_parts(pb::SHARES);

  std::map<std::string, Sum> sums;
  const OrRefusal<> listed = ForEachGroupOfJobs(list, [&](const std::vector<JobView>& jobs) {
    for (const JobView& view : jobs) {
      const pb::Job& job = view.job();
      if (HasEnded(job.state()) && job.outcome().has_usage() && job.outcome().end_time() <= ToUnix(*until))
        sums[by_user ? job.user() : job.request().account()].Add(job);
    }
  });
  if (!listed) return ToError(listed.error());
  std::vector<Sum> rows;
  for (const auto& [name, sum] : sums) rows.emplace_back(sum).name = name;
  std::ranges::stable_sort(rows, std::greater{}, &Sum::wasted_seconds);
  return PrintTable<Sum>(
      {{"Name", {by_user ? "User" : "Account", -10}, [](EfficiencyRow e) { return e.name; }, {}, true},
       {"Jobs", {"Jobs", 6}, [](EfficiencyRow e) { return std::to_string(e.jobs); }, {}, true},
       {"CPUHours", {"CPUHours", 9}, [](EfficiencyRow e) { return Hours(e.cpu.given); }, {}, true},
       {"CPU", {"CPU", 5}, [](EfficiencyRow e) { return e.cpu.Text(); }},
       {"Memory", {"Memory", 6}, [](EfficiencyRow e) { return e.memory.Text(); }},
       {"Time", {"Time", 5}, [](EfficiencyRow e) { return e.time.Text(); }},
       {"GPUHours", {"GPUHours", 9}, [](EfficiencyRow e) { return Hours(e.gpu_seconds); }, {}, true},
       {"GPU", {"GPU", 5}, [](EfficiencyRow e) { return e.gpu.Text(); }},
       {"Wasted", {"Wasted", 9}, [](EfficiencyRow e) { return Hours(e.wasted_seconds); }, {}, true}},
      "Name,Jobs,CPUHours,CPU,Memory,Time,GPUHours,GPU,Wasted", rows, style);
}

}  // namespace

int RunEfficiency(Words words) {
  const Status done = SumUp(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
