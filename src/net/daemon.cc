#include "net/daemon.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {

namespace {

constexpr const char* kRestartedVariable = "SLUICE_RESTARTED";

}  // namespace

bool WasRestarted() { return GetVariable(kRestartedVariable).has_value(); }

void Restart(std::string_view why) {
  spdlog::warn("starting anew: {}", why);
  const Result<std::string> line = ReadFile("/proc/self/cmdline");
  if (!line) Die(line.error());
  std::vector<std::string> words;
  for (const std::string_view word : Split(*line, '\0')) words.emplace_back(word);
  words.pop_back();
  Environment environment = CurrentEnvironment();
  environment[kRestartedVariable] = "1";
  const std::vector<std::string> entries = EntriesOf(environment);
  const std::string program = SiblingProgram(program_invocation_short_name);
  execve(program.c_str(), CStrings(words).data(), CStrings(entries).data());
  Die(SystemError(program));
}

void RunDaemon(const std::function<Status()>& serve) {
  if (WasRestarted()) closefrom(STDERR_FILENO + 1);  // Asio's sockets outlive an exec.
  spdlog::set_default_logger(spdlog::stderr_logger_mt("sluice"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
  umask(022);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int stop : {SIGTERM, SIGINT}) std::signal(stop, [](int) { _exit(0); });
  try {
    const Status served = serve();
    if (!served) Die(served.error());
    std::fflush(stdout);
    _exit(0);
  } catch (const std::exception& failure) {
    Die({failure.what()});
  }
}

void Die(const Error& error) { _exit(Fail(error)); }

}  // namespace sluice
