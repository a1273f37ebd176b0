#include "cli/submit/option_values.h"

#include <fmt/format.h>
#include <unistd.h>

#include "model/binding.h"
#include "model/gres.h"
#include "model/index_set.h"
#include "model/limits.h"
#include "model/mail_types.h"
#include "model/resource_limits.h"
#include "model/signals.h"
#include "model/sizes.h"
#include "model/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/users.h"

namespace sluice {
namespace {

Error OneOf(std::string_view choices) { return {fmt::format("write one of: {}", ReplaceAll(choices, ",", ", "))}; }

bool IsOneOf(std::string_view word, std::string_view choices) { return Contains(Split(choices, ','), word); }

}  // namespace

Result<std::uint32_t> ParseCount(std::string_view text, std::uint32_t least) {
  const auto count = ParseNumber<std::uint32_t>(Trim(text));
  if (!count || *count < least || *count > kMaxCount)
    return Error{fmt::format("write a whole number from {} to {}", least, kMaxCount)};
  return *count;
}

Result<std::uint32_t> ParseNodeCount(std::string_view text) {
  constexpr std::uint64_t kKilo = 1024;
  if (!text.ends_with('k') && !text.ends_with('K')) return ParseCount(text);
  return ParseCount(std::to_string(kKilo * TRY(ParseCount(text.substr(0, text.size() - 1)))));
}

std::string ExpandHome(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const auto [name, rest] = Cut(std::string_view(path).substr(1), '/');
  std::optional<std::string> home = name.empty() ? GetVariable("HOME") : std::nullopt;
  if (const auto user = home ? std::nullopt : name.empty() ? FindUser(getuid()) : FindUser(std::string(name)))
    home = user->home;
  return home ? *home + path.substr(1 + name.size()) : path;
}

Result<std::string> ReadHosts(const std::string& text) {
  if (!Contains(text, '/')) return text;
  const std::string contents = TRY(ReadFile(text, kMaxRequestBytes));
  std::string_view rest = contents;
  Consume(rest, kByteOrderMark);
  std::vector<std::string_view> hosts;
  for (const std::string_view line : Split(rest, '\n')) {
    if (const std::string_view host = Trim(Cut(line, '#').before); !host.empty()) hosts.push_back(host);
  }
  return Join(hosts);
}

Status SetMemory(JobOptions& options, const std::string& value, pb::Memory::Per per) {
  constexpr Megabytes kSuspiciouslyFew = 100;
  const Megabytes size = TRY(ParseMegabytes(value));
  if (size > 0 && size < kSuspiciouslyFew && IsDigit(Trim(value).back())) {
    options.Hint(fmt::format("a size of {0} means {0} megabytes; for gigabytes write {0}G", size));
  }
  options.resources().mutable_memory()->set_megabytes(size);
  options.resources().mutable_memory()->set_per(per);
  return Ok{};
}

Status ReadBegin(JobOptions& options, const std::string& value) {
  options.request.set_begin_time(ToUnix(TRY(ParseTime(value, Now()))));
  return Ok{};
}

Status ReadCpuBind(JobOptions& options, const std::string& value) {
  TRY(ParseCpuBind(value));
  options.launch.set_cpu_bind(value);
  return Ok{};
}

Status ReadDeadline(JobOptions& options, const std::string& value) {
  options.request.set_deadline(std::max<std::int64_t>(ToUnix(TRY(ParseTime(value, Now()))), 1));
  return Ok{};
}

// Only the first level, which is over nodes, has an effect.
Status ReadDistribution(JobOptions& options, const std::string& value) {
  constexpr std::string_view kWays = "block,cyclic,fcyclic,plane=SIZE,arbitrary,*";
  std::string lower = Lower(value);
  if (lower == "plane") lower += "=" + GetVariable("SLURM_DIST_PLANESIZE").value_or("");
  const auto [levels, packing] = Cut(lower, ',');
  for (std::string_view level : Split(levels, ':')) {
    if (Consume(level, "plane=") ? !ParseCount(level) : !IsOneOf(level, kWays)) return OneOf(kWays);
  }
  if (packing && !IsOneOf(*packing, "pack,nopack")) return OneOf("pack,nopack");
  const auto [way, plane] = Cut(Cut(levels, ':').before, '=');
  options.arbitrary = way == "arbitrary";
  options.step.mutable_distribution()->set_plane(plane ? TRY(ParseCount(*plane)) : way == "cyclic" ? 1 : 0);
  options.step.mutable_distribution()->set_pack(packing == "pack");
  options.variables["SLURM_DISTRIBUTION"] = plane ? "plane" : lower;
  if (plane) options.variables["SLURM_DIST_PLANESIZE"] = *plane;
  return Ok{};
}

Status ReadExclusive(JobOptions& options, const std::string& value) {
  const std::string lower = Lower(value);
  if (IsOneOf(lower, "mcs,topo")) return Error{fmt::format("--exclusive={} is not supported", lower)};
  if (!IsOneOf(lower, ",exclusive,user,oversubscribe")) return Error{"write --exclusive alone, or --exclusive=user"};
  options.resources().set_sharing(lower == "user" ? pb::Resources::EXCLUSIVE_TO_USER : pb::Resources::EXCLUSIVE);
  options.resources().set_oversubscribe(lower == "oversubscribe");
  if (lower == "oversubscribe") options.resources().clear_sharing();
  return Ok{};
}

Status ReadGpuBind(JobOptions& options, const std::string& value) {
  TRY(ParseGpuBind(value));
  options.launch.set_gpu_bind(options.variables["SLURM_GPU_BIND"] = value);
  return Ok{};
}

Status ReadGresFlags(JobOptions& options, const std::string& value) {
  constexpr std::string_view kFlags = "enforce-binding,disable-binding";
  if (!IsOneOf(Lower(value), kFlags)) return OneOf(kFlags);
  options.resources().set_enforce_binding(Lower(value) == "enforce-binding");
  return Ok{};
}

Status ReadHetGroups(JobOptions& options, const std::string& value) {
  const IndexSet offsets = TRY(IndexSet::Parse(value));
  if (offsets.last() >= kMaxComponents) return Error{fmt::format("a job has at most {} components", kMaxComponents)};
  options.het_groups.clear();
  offsets.ForEach([&](std::uint32_t offset) { options.het_groups.push_back(offset); });
  return Ok{};
}

Status ReadHint(JobOptions& options, const std::string& value) {
  constexpr std::string_view kHints = "nomultithread,multithread,compute_bound,memory_bound";
  for (const std::string& hint : SplitList(Lower(value))) {
    if (!IsOneOf(hint, kHints)) return OneOf(kHints);
    hint == "multithread" ? options.resources().clear_threads_per_core() : options.resources().set_threads_per_core(1);
  }
  options.variables["SLURM_HINT"] = value;
  return Ok{};
}

Status ReadKillCommand(JobOptions& options, const std::string& value) {
  options.kill_command = ParseSignal(value.empty() ? "TERM" : value);
  return options.kill_command ? Status() : Error{"write a signal's number, or a name such as HUP"};
}

Status ReadKillOnInvalid(JobOptions& options, const std::string& value) {
  if (!IsOneOf(Lower(value), "yes,no")) return OneOf("yes,no");
  options.request.set_cancel_if_dependency_fails(Lower(value) == "yes");
  return Ok{};
}

Status ReadMailTypes(JobOptions& options, const std::string& value) {
  constexpr std::string_view kAll = "INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT";
  std::vector<std::string_view> names;
  for (const MailTypeName& row : MailTypeNames()) names.push_back(row.name);
  const std::string every_type = Join(names);
  const auto [last, first_use] = options.last_in_group.try_emplace("mail", options.source, "");
  std::vector<std::string> wanted(options.details.mail_types().begin(), options.details.mail_types().end());
  if (std::exchange(last->second.first, options.source) != options.source) wanted.clear();

  std::vector<std::string> unknown;
  const std::vector<std::string> words = SplitList(Upper(value));
  for (const std::string& word : words) {
    if (word == "NONE") wanted.clear();
    for (const std::string& type : SplitList(word == "ALL" ? kAll : word)) wanted.push_back(type);
    if (!IsOneOf(word, "ALL,NONE," + every_type)) unknown.push_back(Excerpt(word));
  }
  if (unknown.size() == words.size()) return OneOf("ALL,NONE," + every_type);
  if (!unknown.empty())
    options.Hint(fmt::format("--mail-type has no {}; the usual ones are BEGIN, END, FAIL and ALL", Join(unknown)));
  options.details.clear_mail_types();
  for (const std::string& type : SplitList(every_type)) {
    if (Contains(wanted, type)) options.details.add_mail_types(type);
  }
  return Ok{};
}

Status ReadMemBind(JobOptions& options, const std::string& value) {
  TRY(ParseMemBind(value));
  options.launch.set_mem_bind(options.variables["SLURM_MEM_BIND"] = value);
  return Ok{};
}

Status ReadPriority(JobOptions& options, const std::string& value) {
  constexpr std::uint32_t kTop = 4'294'967'293;
  const std::optional<std::uint32_t> priority =
      EqualsIgnoreCase(value, "TOP") ? kTop : ParseNumber<std::uint32_t>(value);
  if (!priority) return Error{"write a whole number, or TOP"};
  options.request.set_priority(*priority);
  return Ok{};
}

Status ReadNice(JobOptions& options, const std::string& value) {
  const std::optional<std::int32_t> nice = value.empty() ? 100 : ParseNumber<std::int32_t>(value);
  if (!nice) return Error{"write a whole number; a larger one means a lower priority"};
  options.request.set_nice(*nice);
  return Ok{};
}

Status ReadNodeCount(JobOptions& options, const std::string& value) {
  const auto [first, last] = Cut(value, '-');
  const Result<std::uint32_t> least = ParseNodeCount(first);
  const Result<std::uint32_t> most = ParseNodeCount(last.value_or(first));
  if (!least || !most)
    return Error{fmt::format("\"{}\" is not a valid node count", Excerpt(value)),
                 "write a number, or a range such as 2-4"};
  if (*most < *least) {
    return Error{fmt::format("Maximum node count {} is less than minimum node count {}", *most, *least),
                 fmt::format("write --nodes={}-{}", *most, *least)};
  }
  options.resources().set_min_nodes(*least);
  options.resources().set_max_nodes(*most);
  return Ok{};
}

Status ReadNodeShape(JobOptions& options, const std::string& value) {
  constexpr void (pb::Resources::*kSetters[])(std::uint32_t) = {
      &pb::Resources::set_sockets_per_node, &pb::Resources::set_cores_per_socket, &pb::Resources::set_threads_per_core};
  const std::vector<std::string_view> counts = Split(value, ':');
  if (counts.size() > std::size(kSetters)) return Error{"write SOCKETS[:CORES[:THREADS]]"};
  for (std::size_t level = 0; level < counts.size(); ++level) {
    if (counts[level] != "*") (options.resources().*kSetters[level])(TRY(ParseCount(counts[level])));
  }
  return Ok{};
}

Status ReadOpenMode(JobOptions& options, const std::string& value) {
  if (!Abbreviates(value, "append") && !Abbreviates(value, "truncate")) return OneOf("append,truncate");
  options.details.set_open_mode(Abbreviates(value, "append") ? pb::JobDetails::APPEND : pb::JobDetails::TRUNCATE);
  options.variables["SLURM_OPEN_MODE"] = Lower(value.substr(0, 1));
  return Ok{};
}

Status ReadPropagate(JobOptions& options, const std::string& value) {
  options.details.set_limits_chosen(true);
  options.details.clear_limits();
  for (const std::string& name : TRY(ParseResourceLimitNames(value.empty() ? "ALL" : value)))
    options.details.add_limits()->set_name(name);
  return Ok{};
}

Status ReadTime(JobOptions& options, const std::string& value) {
  const TimeLimit limit = TRY(ParseTimeLimit(value));
  options.request.set_time_limit_minutes(limit.minutes());
  if (Split(value, ':').size() == 2 && !Contains(value, '-') && limit.minutes() < 5) {
    options.Hint(
        fmt::format("a time of {0} is minutes and seconds; for hours and minutes write {0}:00", Excerpt(value)));
  }
  return Ok{};
}

Status ReadTresBind(JobOptions& options, const std::string& value) {
  std::string_view way = value;
  return Consume(way, "gres/gpu:") ? ReadGpuBind(options, std::string(way)) : Error{"only gres/gpu can be bound"};
}

Status ReadTresPerTask(JobOptions& options, const std::string& value) {
  std::vector<std::string> gpus;
  for (const Gres& tres : TRY(ParseGresList(value))) {
    if (tres.name == "cpu") {
      options.resources().set_cpus_per_task(TRY(ParseCount(std::to_string(tres.count))));
    } else if (tres.name == kGpu) {
      gpus.push_back(FormatGres(tres.name, tres.type, tres.count).substr(kGpu.size() + 1));
    } else {
      return Error{"only cpu and gres/gpu can be asked for by task"};
    }
  }
  if (!gpus.empty()) options.resources().set_gpus_per_task(Join(gpus));
  return Ok{};
}

Status ReadWarning(JobOptions& options, const std::string& value) {
  const auto [before, after] = Cut(value, ':');
  const std::string letters = after ? Upper(before) : "";
  const auto [name, seconds] = Cut(after.value_or(before), '@');
  const std::optional<int> signal = ParseSignal(name);
  const std::optional<std::uint16_t> ahead = ParseNumber<std::uint16_t>(seconds.value_or("60"));
  if (!signal || !ahead || letters.find_first_not_of("BR") != std::string::npos) {
    return Error{"write [B:]SIGNAL[@SECONDS], such as B:USR1@120"};
  }
  pb::Warning& warning = *options.request.mutable_warning();
  warning.set_signal(*signal);
  warning.set_seconds_ahead(*ahead);
  warning.set_to_script(Contains(letters, 'B'));
  return Ok{};
}

}  // namespace sluice
