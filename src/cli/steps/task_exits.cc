#include "cli/steps/task_exits.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "model/hostlist.h"

namespace sluice {
namespace {

std::string CauseOf(const pb::TaskExit& exit) {
  const int status = exit.status();
  if (exit.out_of_memory()) return "Out Of Memory";
  if (!WIFSIGNALED(status)) return fmt::format("Exited with exit code {}", WEXITSTATUS(status));
  return fmt::format("{}{}", strsignal(WTERMSIG(status)), WCOREDUMP(status) != 0 ? " (core dumped)" : "");
}

}  // namespace

int ShellStatus(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void TaskExits::Add(const std::string& node, const pb::TaskExit& exit) {
  ++count_;
  if (exit.status() == 0) return;
  news_[{node, CauseOf(exit)}].push_back(exit.rank());
  const int status = exit.out_of_memory() ? W_EXITCODE(1, 0) : exit.status();
  if (ShellStatus(status) > ShellStatus(worst_)) worst_ = status;
}

void TaskExits::Settle(int status) {
  if (!settled_) settled_ = status;
}

std::vector<std::string> TaskExits::TakeNews() {
  std::vector<std::string> lines;
  for (auto& [key, ranks] : std::exchange(news_, {})) {
    std::ranges::sort(ranks);
    lines.push_back(
        fmt::format("{}: task{} {}: {}", key.first, ranks.size() > 1 ? "s" : "", FoldNumbers(ranks), key.second));
  }
  return lines;
}

}  // namespace sluice
