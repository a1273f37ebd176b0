#include "cli/import/past_job.h"

#include <fmt/format.h>
#include <cmath>

#include "model/family.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/job.h"
#include "model/limits.h"
#include "model/sizes.h"
#include "model/step.h"
#include "model/text.h"
#include "model/tres_list.h"
#include "os/process.h"
#include "os/users.h"

namespace sluice {
namespace {

using SacctRow = const PrintedTable::Row&;

constexpr std::uint32_t kNobody = 65534;

std::uint32_t CountAt(SacctRow row, std::string_view column) {
  const Result<std::uint64_t> count = ParseGresCount(row[column]);  // Without --noconvert, 2048 is 2K.
  return count && *count <= std::numeric_limits<std::uint32_t>::max() ? static_cast<std::uint32_t>(*count) : 0;
}

// 0 for none.
Result<std::int64_t> TimeAt(SacctRow row, std::string_view column) {
  const std::string_view text = row[column];
  if (text.empty() || text == "Unknown" || text == "None") return 0;
  const Result<Time> time = ParsePastTime(text, Now());
  if (!time || text.size() < std::size("999999999"))
    return Error{fmt::format("its {} is not a whole date and time", column)};
  return ToUnix(*time);
}

// "01:02.345" or "1-02:03:04".
std::uint64_t MicrosecondsIn(std::string_view text) {
  const auto [whole, fraction] = Cut(text, '.');
  const Result<Seconds> seconds = ParseDuration(whole);
  return (seconds ? static_cast<std::uint64_t>(seconds->count()) * 1'000'000 : 0) +
         ParseNumber<std::uint64_t>(fraction.value_or("")).value_or(0) * 1000;
}

std::uint64_t BytesIn(std::string_view text) {
  const std::size_t unit = text.empty() ? std::string_view::npos : std::string_view("KMGTP").find(text.back());
  if (unit != std::string_view::npos) text.remove_suffix(1);
  const double bytes = std::ldexp(ParseNumber<double>(text).value_or(0),
                                  unit == std::string_view::npos ? 0 : 10 * static_cast<int>(unit + 1));
  return bytes > 0 && bytes < 0x1p62 ? static_cast<std::uint64_t>(bytes) : 0;
}

std::pair<std::uint32_t, std::uint32_t> ExitIn(std::string_view text) {
  const auto [code, signal] = Cut(text, ':');
  return {ParseNumber<std::uint32_t>(code).value_or(0), ParseNumber<std::uint32_t>(signal.value_or("")).value_or(0)};
}

Result<pb::Outcome> OutcomeAt(SacctRow row) {
  const auto [word, rest] = Cut(row["State"], ' ');
  const std::string_view name = word == "BOOT_FAIL"  ? "NODE_FAIL"
                                : word == "RESIZING" ? "REQUEUED"
                                : word == "REVOKED"  ? "CANCELLED"
                                                     : word;
  const auto known = std::ranges::find(JobStateNames(), name, &JobStateName::name);
  if (known == JobStateNames().end()) return Error{fmt::format("there is no state '{}'", Excerpt(word))};
  pb::Outcome outcome;
  outcome.set_state(known->state);
  outcome.set_end_time(TRY(TimeAt(row, "End")));
  outcome.set_exit_code(ExitIn(row["ExitCode"]).first);
  outcome.set_signal(ExitIn(row["ExitCode"]).second);
  if (const auto by = ParseNumber<std::uint32_t>(Cut(rest.value_or(""), ' ').after.value_or("")))
    outcome.set_cancelled_by(*by);
  if (!row["UserCPU,TotalCPU"].empty()) {
    outcome.mutable_usage()->set_user_cpu_microseconds(MicrosecondsIn(row["UserCPU,TotalCPU"]));
    if (!row["UserCPU"].empty()) outcome.mutable_usage()->set_system_cpu_microseconds(MicrosecondsIn(row["SystemCPU"]));
  }
  return outcome;
}

Status ReadIds(SacctRow row, pb::Job& job) {
  const std::string_view label = row["JobID,JobIDRaw"];
  const std::size_t mark = label.find_first_of("_+");
  const std::optional<std::uint32_t> first = ParseNumber<std::uint32_t>(label.substr(0, mark));
  const std::string_view member = mark == std::string_view::npos ? "" : label.substr(mark + 1);
  const std::optional<std::uint32_t> offset = member.empty() ? 0 : ParseNumber<std::uint32_t>(member);
  const bool is_task = !member.empty() && label[mark] == '_';
  std::optional<std::uint32_t> id = ParseNumber<std::uint32_t>(row["JobIDRaw"]);
  if (!id && is_task) return Error{"a task of an array needs the column JobIDRaw"};
  if (!id && first && offset) id = *first + *offset;
  if (!id || !first || (!is_task && !offset) || std::min(*id, *first) == 0 ||
      std::max({*id, *first, offset.value_or(0)}) > kMaxImportedId)
    return Error{"that is not a job's id"};
  job.set_id(*id);
  if (!member.empty())
    *job.mutable_family() = is_task ? TRY(ReadArrayTasks(*first, member)) : ComponentAt(*first, *offset);
  return Ok{};
}

// sacct may have left the numbers out.
void ReadOwner(SacctRow row, pb::Job& job) {
  static std::map<std::string, std::optional<SystemUser>> users;
  job.set_user(std::string(row["User,UID"]));
  job.set_group(std::string(row["Group,GID"]));
  const auto [user, is_new] = users.try_emplace(job.user());
  if (is_new && (row["UID"].empty() || row["GID"].empty())) user->second = FindUser(job.user());
  job.set_uid(ParseNumber<std::uint32_t>(row["UID"]).value_or(user->second ? user->second->uid : kNobody));
  job.set_gid(ParseNumber<std::uint32_t>(row["GID"]).value_or(user->second ? user->second->gid : kNobody));
}

// Slurm does not say how much of each node a job had, so it is taken to have had as much of each.
void Spread(const std::vector<std::string>& nodes, pb::Allocation& allocation) {
  const auto part = [&](std::string_view tres, std::size_t position) {
    return (CountIn(allocation.tres(), tres) + nodes.size() - 1 - position) / nodes.size();
  };
  for (std::size_t position = 0; const std::string& node : nodes) {
    pb::Share& share = *allocation.add_shares();
    share.set_node(node);
    share.set_cpus(static_cast<std::uint32_t>(part("cpu", position)));
    share.set_memory_megabytes(part("mem", position));
    if (const std::uint64_t gpus = part("gres/gpu", position++); gpus > 0) {
      share.add_gres()->set_name(std::string(kGpu));
      share.mutable_gres(0)->set_count(gpus);
    }
  }
}

std::string TresAt(SacctRow row, std::size_t nodes) {
  if (!row["AllocTRES"].empty()) return std::string(row["AllocTRES"]);
  return fmt::format("cpu={},node={}", CountAt(row, "NCPUS,AllocCPUS"), nodes);
}

Status ReadAllocation(SacctRow row, pb::Job& job) {
  const std::int64_t start = TRY(TimeAt(row, "Start"));
  if (start == 0 || row["NodeList"] == "None assigned") return Ok{};
  const std::vector<std::string> nodes = TRY(ExpandHostList(row["NodeList"].empty() ? "unknown" : row["NodeList"]));
  if (nodes.empty()) return Error{"it has no nodes"};
  pb::Allocation& allocation = *job.mutable_allocation();
  allocation.set_partition(job.request().partitions(0));
  allocation.set_start_time(std::min(start, job.outcome().end_time()));
  allocation.set_node_list(std::string(row["NodeList"]));
  allocation.set_tres(TresAt(row, nodes.size()));
  allocation.set_reservation(job.request().reservation());
  allocation.set_priority(CountAt(row, "Priority"));
  allocation.set_worst_step_exit_code(ExitIn(row["DerivedExitCode"]).first);
  allocation.set_worst_step_signal(ExitIn(row["DerivedExitCode"]).second);
  if (const Result<Seconds> paused = ParseDuration(row["Suspended"]); paused && paused->count() > 0)
    allocation.set_suspended_seconds(paused->count());
  Spread(nodes, allocation);
  job.mutable_size()->set_nodes(static_cast<std::uint32_t>(nodes.size()));
  job.mutable_size()->set_cpus(static_cast<std::uint32_t>(CountIn(allocation.tres(), "cpu")));
  return Ok{};
}

}  // namespace

Result<pb::Family> ReadArrayTasks(std::uint32_t array, std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const ArraySpec spec = TRY(ParseArraySpec(text));
  if (spec.tasks.last() > kMaxImportedId || (spec.tasks.step() > 1 && spec.tasks.size() > kMaxIndexRanges))
    return Error{"it has too many tasks"};
  IndexSet tasks = spec.tasks.step() == 1 ? spec.tasks : IndexSet();
  if (tasks.empty()) spec.tasks.ForEach([&](std::uint32_t task) { tasks.Add(IndexSet(task)); });
  pb::Family family;
  family.set_kind(tasks.size() == 1 ? pb::Family::TASK : pb::Family::FOLDED_TASKS);
  family.set_id(array);
  family.set_throttle(spec.throttle);
  *family.mutable_members() = tasks.Pack();
  return family;
}

pb::Family ComponentAt(std::uint32_t first, std::uint32_t offset) {
  pb::Family family;
  family.set_kind(pb::Family::COMPONENT);
  family.set_id(first);
  *family.mutable_members() = IndexSet(offset).Pack();
  return family;
}

Result<std::optional<pb::Job>> ReadPastJob(SacctRow row) {
  pb::Job job;
  *job.mutable_outcome() = TRY(OutcomeAt(row));
  job.set_state(job.outcome().state());
  if (!HasEnded(job.state())) return std::nullopt;
  if (job.outcome().end_time() == 0) return Error{"it has no time of ending"};
  TRY(ReadIds(row, job));
  ReadOwner(row, job);
  for (const char* column : {"End", "Start", "Submit"}) {
    if (const std::int64_t time = TRY(TimeAt(row, column)); time != 0)
      job.set_submit_time(std::min(time, job.outcome().end_time()));
  }
  if (const std::int64_t time = row.table->Has("Eligible") ? TRY(TimeAt(row, "Eligible")) : job.submit_time();
      time != 0)
    job.set_eligible_time(time);

  pb::JobRequest& request = *job.mutable_request();
  request.set_name(std::string(row["JobName"].substr(0, kMaxNameBytes)));
  request.set_account(Lower(row["Account"]));
  request.set_qos(Lower(row["QOS"]));
  for (const std::string_view name : Split(row["Partition"], ',')) request.add_partitions(std::string(name));
  if (!row["Reservation"].empty()) request.set_reservation(std::string(row["Reservation"]));
  if (!row["Constraints"].empty()) request.mutable_resources()->set_constraint(std::string(row["Constraints"]));
  const Result<TimeLimit> limit = ParseTimeLimit(row["Timelimit,TimelimitRaw"]);
  request.set_time_limit_minutes((limit ? *limit : TimeLimit::Unlimited()).minutes());
  job.mutable_imported()->set_requested_tres(std::string(row["ReqTRES"]));

  pb::JobSize& size = *job.mutable_size();
  size.set_time_limit_minutes(request.time_limit_minutes());
  size.set_nodes(std::max(CountAt(row, "NNodes"), 1U));
  size.set_cpus(static_cast<std::uint32_t>(CountIn(row["ReqTRES"], "cpu")));
  size.set_tasks(1);
  size.mutable_memory()->set_megabytes(CountIn(row["ReqTRES"], "mem") / size.nodes());
  TRY(ReadAllocation(row, job));

  pb::JobDetails& details = *job.mutable_amended();
  for (const auto& [column, text] :
       {std::pair("WorkDir", details.mutable_work_dir()), std::pair("Comment", details.mutable_comment()),
        std::pair("AdminComment", details.mutable_admin_comment()), std::pair("WCKey", details.mutable_wckey()),
        std::pair("SubmitLine", details.mutable_submit_line())})
    *text = row[column].substr(0, 4 * kKiB);
  return job;
}

Status AddPastStep(SacctRow row, pb::PastJob& past) {
  pb::Job& job = *past.mutable_job();
  const std::string_view name = Cut(Cut(row["JobID,JobIDRaw"], '.').after.value_or(""), '+').before;
  const std::optional<std::uint32_t> id = name == "extern" ? kExternStep : ParseStepName(name);
  if (!id) return Error{"that is not a step's id"};
  pb::Step step;
  pb::Outcome& outcome = *step.mutable_outcome() = TRY(OutcomeAt(row));
  if (!HasEnded(outcome.state())) outcome.set_state(pb::CANCELLED);
  if (outcome.end_time() == 0) outcome.set_end_time(job.outcome().end_time());
  step.set_id(*id);
  step.set_state(outcome.state());
  step.set_name(std::string(row["JobName"].empty() ? name : row["JobName"].substr(0, kMaxNameBytes)));
  step.set_start_time(std::min(TRY(TimeAt(row, "Start")), outcome.end_time()));
  step.set_node_list(std::string(row["NodeList"]));
  step.set_tasks(CountAt(row, "NTasks"));
  for (std::string& node : TRY(ExpandHostList(row["NodeList"])))
    step.add_shares()->mutable_share()->set_node(std::move(node));
  step.set_tres(TresAt(row, static_cast<std::size_t>(step.shares_size())));
  if (!step.shares().empty())
    step.mutable_shares(0)->mutable_share()->set_cpus(static_cast<std::uint32_t>(CountIn(step.tres(), "cpu")));
  if (const std::uint64_t peak = BytesIn(row["MaxRSS"]); peak > 0) {
    pb::Usage& usage = *outcome.mutable_usage();
    usage.set_peak_memory_bytes(peak);
    usage.set_peak_node(std::string(row["MaxRSSNode"]));
    usage.set_summed_memory_bytes(std::max(peak, BytesIn(row["AveRSS"]) * step.tasks()));
    pb::Usage& whole = *job.mutable_outcome()->mutable_usage();
    whole.set_peak_memory_bytes(std::max(whole.peak_memory_bytes(), peak));
    whole.set_summed_memory_bytes(std::max(whole.summed_memory_bytes(), usage.summed_memory_bytes()));
  }
  *past.add_steps() = std::move(step);
  return Ok{};
}

}  // namespace sluice
