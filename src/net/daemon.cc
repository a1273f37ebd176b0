#include "net/daemon.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "os/command_line.h"

namespace sluice {

void RunDaemon(const std::function<Status()>& serve) {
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
