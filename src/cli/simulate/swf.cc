#include "cli/simulate/swf.h"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <cmath>
#include <memory>
#include <numeric>

#include "config/load.h"
#include "model/text.h"
#include "os/fd.h"

namespace sluice {
namespace {

constexpr std::size_t kMaxLines = 20'000'000;
constexpr std::size_t kMaxLineLength = 4 * kKiB;
constexpr double kLargestValue = 4e9;
constexpr Time kDefaultOrigin = FromUnix(1'000'000'000);

// Counted from 0, where the format counts from 1.
enum Field { kNumber, kSubmit, kRun = 3, kGiven, kAsked = 7, kLimit, kUser = 11, kGroup, kFields };
using Row = std::array<std::int64_t, kFields>;

Result<Row> ReadRow(std::string_view line) {
  Row row;
  row.fill(-1);
  for (std::size_t field = 0; field < row.size(); ++field) {
    ConsumeAny(line, kBlanks);
    if (line.empty() && field > kLimit) break;
    if (line.empty()) return Error{fmt::format("it has {} fields, and a job has 18", field)};
    const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
    const std::optional<double> value = ParseNumber<double>(word);
    if (!value || std::isnan(*value))
      return Error{fmt::format("field {}, '{}', is not a number", field + 1, Excerpt(word))};
    row[field] = std::llround(std::clamp(*value, -1.0, kLargestValue));
    line.remove_prefix(word.size());
  }
  return row;
}

Status ForEachLine(const std::string& path, const std::function<Status(std::string_view)>& take) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) return SystemError(path);
  std::array<char, kMaxLineLength> buffer{};
  for (std::size_t number = 1; gzgets(file.get(), buffer.data(), static_cast<int>(buffer.size())) != nullptr;
       ++number) {
    std::string_view line = buffer.data();
    Status taken;
    if (number > kMaxLines) return Error{fmt::format("{} has more than {} lines", path, kMaxLines)};
    if (!line.ends_with('\n') && gzeof(file.get()) == 0) {
      taken = Error{"it is too long, or is not plain text"};
    } else {
      Consume(line, kByteOrderMark);
      taken = take(Trim(ReplaceAll(line, kNoBreakSpace, " ")));
    }
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (!taken && status == Z_OK) return Error{fmt::format("{}:{}: {}", path, number, taken.error().message)};
  }
  int status = Z_OK;
  const char* message = gzerror(file.get(), &status);
  return status == Z_OK ? Status() : Error{message};
}

std::int64_t SizeOf(const Row& row) { return row[kAsked] > 0 ? row[kAsked] : row[kGiven]; }

Workload::Job JobOf(const Row& row, Time origin) {
  Workload::Job job{origin + Seconds{row[kSubmit]}, Seconds{std::min(row[kRun], row[kLimit])}};
  job.owner.uid = static_cast<std::uint32_t>(std::max<std::int64_t>(row[kUser], 0) + 1);
  job.owner.user = fmt::format("user{}", row[kUser]);
  job.request.set_account(row[kGroup] < 0 ? "unknown" : fmt::format("group{}", row[kGroup]));
  job.request.set_time_limit_minutes(static_cast<std::uint32_t>((row[kLimit] + 59) / 60));
  job.request.mutable_resources()->set_tasks(static_cast<std::uint32_t>(SizeOf(row)));
  return job;
}

}  // namespace

Result<Trace> ReadTrace(const std::string& path, std::uint32_t processors) {
  std::map<std::string, std::uint32_t> header;
  std::vector<Row> rows;
  const auto take = [&](std::string_view line) -> Status {
    if (line.empty() || line.starts_with('#')) return Ok{};
    if (!Consume(line, ";")) {
      rows.push_back(TRY(ReadRow(line)));
      return Ok{};
    }
    const auto [key, rest] = Cut(line, ':');
    std::string_view value = Trim(rest.value_or(""));
    if (const auto number = ParseNumber<std::uint32_t>(ConsumeAny(value, kDigits)); number && rows.empty())
      header.emplace(Lower(Trim(key)), *number);
    return Ok{};
  };
  TRY(ForEachLine(path, take));
  Trace trace{.processors =
                  processors > 0 ? processors : header[header.contains("maxprocs") ? "maxprocs" : "maxnodes"]};
  if (trace.processors == 0 || trace.processors > kMaxCount)
    return Error{path + " does not say how large its machine is",
                 "give it a line '; MaxProcs: N', or use --processors"};
  trace.dropped = std::erase_if(rows, [&](const Row& row) {
    return row[kSubmit] < 0 || row[kRun] <= 0 || row[kLimit] <= 0 || SizeOf(row) < 1 || SizeOf(row) > trace.processors;
  });
  if (rows.empty()) return Error{path + " has no job with a size, a run time and a limit"};
  std::ranges::stable_sort(rows, {}, [](const Row& row) { return std::pair(row[kSubmit], row[kNumber]); });
  const Time origin = header["unixstarttime"] > 0 ? FromUnix(header["unixstarttime"]) : kDefaultOrigin;
  for (const Row& row : rows) trace.workload.jobs.push_back(JobOf(row, origin));
  return trace;
}

// The fewer its nodes are, the more exactly it is one pool of processors.
Result<Config> MachineFor(Trace& trace) {
  std::uint32_t unit = trace.processors;
  for (const Workload::Job& job : trace.workload.jobs) unit = std::gcd(unit, job.request.resources().tasks());
  for (Workload::Job& job : trace.workload.jobs)
    job.request.mutable_resources()->set_tasks(job.request.resources().tasks() / unit);
  std::string text = fmt::format(
      "PriorityType=priority/basic\nSelectTypeParameters=CR_Core\nMaxTasksPerNode={}\nMaxJobCount={}\n"
      "PartitionName=all Nodes=ALL Default=YES\n",
      kMaxCoresPerNode, kMaxLines);
  for (std::uint32_t left = trace.processors / unit, node = 0; left > 0; left -= std::min(left, kMaxCoresPerNode))
    text += fmt::format("NodeName=n{} CPUs={}\n", node++, std::min(left, kMaxCoresPerNode));
  return LoadConfig("", [&](const std::string& path) { return path.empty() ? std::optional(text) : std::nullopt; });
}

}  // namespace sluice
