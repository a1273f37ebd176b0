#include "stepd/job_user.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "model/job.h"
#include "model/limits.h"
#include "model/resource_limits.h"
#include "model/text.h"
#include "os/fd.h"
#include "os/process.h"
#include "os/users.h"

namespace sluice {

Status BecomeUser(const pb::Launch& launch) {
  const pb::Job& job = launch.job();
  const pb::JobDetails& details = launch.submission().details();
  umask(details.umask() & 0777);
  if (geteuid() != 0) {
    if (job.uid() == geteuid()) return Ok{};
    return Error{"this node's daemon does not run as root, so it can run only its own user's jobs"};
  }
  const std::vector<gid_t> groups(details.groups().begin(), details.groups().end());
  if (setgroups(groups.size(), groups.data()) != 0 || setgid(job.gid()) != 0 || setuid(job.uid()) != 0) {
    return SystemError("cannot become the user " + job.user());
  }
  return Ok{};
}

Environment LoginEnvironment() {
  constexpr int kListing = 3;
  constexpr unsigned kPatienceSeconds = 120;
  Environment environment = {{"PATH", "/usr/local/bin:/usr/bin:/bin"}};
  const std::optional<SystemUser> user = FindUser(getuid());
  if (!user) return environment;
  const std::string shell = user->shell.empty() ? "/bin/sh" : user->shell;
  environment.insert({{"HOME", user->home}, {"USER", user->name}, {"LOGNAME", user->name}, {"SHELL", shell}});

  // A file rather than a pipe, which whatever a profile leaves running would hold open.
  const Fd listing(memfd_create("environment", 0));
  const pid_t child = listing ? fork() : -1;
  if (child == 0) {
    const int nothing = open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
    dup2(listing.get(), kListing);
    std::ignore = chdir(user->home.c_str());
    alarm(kPatienceSeconds);
    // A leading dash makes it a login shell, and this way to redirect suits csh and fish too.
    const std::vector<std::string> command = {"-" + shell.substr(shell.rfind('/') + 1), "-c",
                                              fmt::format("/usr/bin/env -0 >/dev/fd/{}", kListing)};
    execve(shell.c_str(), CStrings(command).data(), CStrings(EntriesOf(environment)).data());
    _exit(1);
  }
  if (child < 0 || waitpid(child, nullptr, 0) < 0) return environment;
  const Result<std::string> packed = ReadAll(listing.get(), kMaxEnvironmentBytes);
  return packed && !packed->empty() ? UnpackEnvironment(*packed) : environment;
}

void ApplyLimits(const pb::JobDetails& details, const pb::NodeSettings& settings) {
  for (const pb::ResourceLimit& wanted : details.limits()) {
    const auto* row = std::ranges::find(kResourceLimits, wanted.name(), &ResourceLimitName::name);
    if (row == std::end(kResourceLimits)) continue;
    if (!details.limits_chosen() && !Contains(settings.propagated_limits(), wanted.name())) continue;
    rlimit limit{};
    getrlimit(row->resource, &limit);
    limit.rlim_cur = std::min<rlim_t>(wanted.soft(), limit.rlim_max);
    setrlimit(row->resource, &limit);
  }
}

bool PinTo(const std::set<std::uint32_t>& cpus) {
  std::array<cpu_set_t, 8> mask{};  // Room for as many as the kernel allows.
  for (const std::uint32_t cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  return sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

std::string SettleFolders(const std::string& work_dir, Environment& environment) {
  std::string complaints;
  environment["PWD"] = work_dir;
  if (chdir(work_dir.c_str()) != 0) {
    complaints += ErrorLine(SystemError("couldn't chdir to `" + work_dir + "'").message + ": going to /tmp instead");
    std::ignore = chdir((environment["PWD"] = "/tmp").c_str());
  }
  std::string& scratch = environment["TMPDIR"];
  if (!scratch.empty() && mkdir(scratch.c_str(), 0700) != 0 && access(scratch.c_str(), W_OK | X_OK) != 0) {
    complaints += ErrorLine(SystemError("cannot use TMPDIR " + std::exchange(scratch, {})).message +
                            "; it is set to /tmp instead");
  }
  if (scratch.empty()) scratch = "/tmp";
  return complaints;
}

std::string CancellationLine(std::string_view what, std::string_view node, std::string_view why) {
  return fmt::format("*** {} ON {} CANCELLED AT {}{}{} ***", what, node, FormatTime(Now()), why.empty() ? "" : " ",
                     why);
}

std::string DescribeMemoryLimit(const Tenancy& tenancy, Megabytes limit) {
  const pb::Confinement& confinement = tenancy.spec.settings().confinement();
  return confinement.memory() || confinement.swap()
             ? fmt::format("it reached its memory limit of {} on {}", FormatMegabytes(limit), tenancy.share().node())
             : fmt::format("{} ran out of memory, where it had asked for {}", tenancy.share().node(),
                           FormatMegabytes(limit));
}

std::string OutOfMemoryLine(std::uint64_t kills, std::string_view step, std::string_view cause) {
  return fmt::format("Detected {} oom_kill event{} in StepId={}: {}. Ask for more with --mem.", kills,
                     kills == 1 ? "" : "s", step, cause);
}

std::string ErrorLine(std::string_view message) { return fmt::format("slurmstepd: error: {}\n", message); }

void TellJob(const pb::Launch& launch, std::string_view message) {
  const pid_t child = fork();
  if (child == 0) {
    closefrom(STDIN_FILENO);
    if (BecomeUser(launch)) {
      const std::string path = StreamPathsOf(launch.job(), launch.submission().details()).error;
      std::ignore = WriteAll(open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY), ErrorLine(message));
    }
    _exit(0);
  }
  if (child < 0) return;
  if (!EndsWithin(child, std::chrono::seconds{2})) kill(child, SIGKILL);
  waitpid(child, nullptr, WNOHANG);
}

}  // namespace sluice
