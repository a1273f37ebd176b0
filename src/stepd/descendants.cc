#include "stepd/descendants.h"

#include <unistd.h>

#include <map>

#include "model/text.h"
#include "os/files.h"

namespace sluice {

std::vector<pid_t> OwnDescendants(const std::set<pid_t>& spared) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const std::string& name : ListFolder("/proc")) {
    const auto pid = ParseNumber<pid_t>(name);
    if (!pid || spared.contains(*pid)) continue;
    const Result<std::string> status = ReadFile("/proc/" + name + "/stat");
    if (!status) continue;
    // PID (NAME) STATE PARENT ... THREADS, where the name may hold anything.
    const std::vector<std::string_view> fields = Split(std::string_view(*status).substr(status->rfind(')') + 1), ' ');
    constexpr std::size_t kThreads = 18;
    if (fields.size() <= kThreads || (fields[1] == "Z" && fields[kThreads] == "1")) continue;
    children[ParseNumber<pid_t>(fields[2]).value_or(0)].push_back(*pid);
  }
  std::vector<pid_t> found = std::exchange(children[getpid()], {});
  for (std::size_t next = 0; next < found.size(); ++next) {
    const std::vector<pid_t> more = std::exchange(children[found[next]], {});
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

}  // namespace sluice
