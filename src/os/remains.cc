#include "os/remains.h"

#include <fmt/core.h>

#include "model/text.h"
#include "os/files.h"

namespace sluice {

// The command line would say more than the name, but to read it can hang along with the process.
std::optional<pb::StuckProcess> InspectProcess(pid_t pid) {
  // PID (NAME) STATE ... THREADS 0 START, where the name may hold anything.
  constexpr std::size_t kThreads = 18;
  constexpr std::size_t kStart = 20;
  const Result<std::string> status = ReadFile(fmt::format("/proc/{}/stat", pid));
  if (!status) return std::nullopt;
  const std::size_t name_start = status->find('(') + 1;
  const std::size_t name_end = status->rfind(')');
  const std::vector<std::string_view> fields = Split(std::string_view(*status).substr(name_end + 1), ' ');
  if (fields.size() <= kStart || (fields[1] == "Z" && fields[kThreads] == "1")) return std::nullopt;
  pb::StuckProcess process;
  process.set_pid(pid);
  process.set_command(status->substr(name_start, name_end - name_start));
  process.set_state(std::string(fields[1]));
  process.set_start_ticks(ParseNumber<std::uint64_t>(fields[kStart]).value_or(0));
  return process;
}

std::string BootId() {
  const Result<std::string> id = ReadFile("/proc/sys/kernel/random/boot_id");
  return id ? std::string(Trim(*id)) : "";
}

std::string DescribeRemains(const pb::Remains& remains) {
  const pb::StuckProcess& first = remains.processes(0);
  const int others = remains.processes_size() - 1;
  return fmt::format("Kill task failed: process {} ({}, state {}){} of job {} would not die", first.pid(),
                     Printable(first.command()), first.state(), others > 0 ? fmt::format(" and {} more", others) : "",
                     remains.id().job());
}

}  // namespace sluice
