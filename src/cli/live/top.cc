#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/live/overview.h"
#include "cli/steps/terminal.h"
#include "model/limits.h"
#include "model/reservation.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kTopUsage = R"(Usage: sluice top [OPTION...]
Shows the nodes, free GPUs, the queue of each partition and coming reservations, and keeps that up to date until you
press q. If its output is not a terminal, it prints them once.)";

struct NodeMark {
  char letter;
  int colour;
};
// In the order of NodeCondition. The letters alone tell them apart.
constexpr NodeMark kNodeMarks[] = {{'.', 32}, {'+', 36}, {'#', 34}, {'r', 35}, {'d', 33}, {'X', 31}};

class Screen {
 public:
  Screen(const Overview& overview, std::size_t columns, bool has_colour)
      : overview_(overview), columns_(columns), has_colour_(has_colour) {}

  // The map has what the rest leaves of `rows`.
  std::vector<std::string> Draw(std::size_t rows) {
    DrawTotals();
    DrawPartitions();
    DrawReservations();
    DrawMap(rows - std::min(rows, lines_.size() + 3));
    lines_.resize(std::min(lines_.size(), rows));
    return std::move(lines_);
  }

 private:
  std::string Painted(std::string_view text, int code) const {
    return has_colour_ ? fmt::format("\033[{}m{}\033[0m", code, text) : std::string(text);
  }
  void AddHeading(std::string_view text) {
    lines_.emplace_back();
    lines_.push_back(Painted(text, 1));
  }
  std::string Bar(const Stock& stock) const {
    constexpr std::uint64_t kWidth = 20;
    const auto cells = [&](std::uint64_t part) {
      return (part * kWidth + stock.total / 2) / std::max<std::uint64_t>(stock.total, 1);
    };
    const std::uint64_t used = std::min(cells(stock.used), kWidth);
    const std::uint64_t free = std::clamp(cells(stock.used + stock.free), used, kWidth) - used;
    return "[" + Painted(std::string(used, '#'), 34) + std::string(free, '.') +
           Painted(std::string(kWidth - used - free, 'x'), 31) + "]";
  }
  void AddStock(std::string_view name, const Stock& stock, std::uint64_t unit = 1) {
    lines_.push_back(
        fmt::format("{:14.14} {} {} free of {}", Printable(name), Bar(stock), stock.free / unit, stock.total / unit));
  }

  void DrawTotals() {
    const pb::QueueCounts& jobs = overview_.jobs;
    lines_.push_back(fmt::format("{}  {}  {} running, {} waiting", Painted(Printable(overview_.cluster.cluster()), 1),
                                 FormatTime(Now()), jobs.running(), jobs.waiting()));
    lines_.emplace_back();
    AddStock("CPUs", overview_.cpus);
    AddStock("Memory, GiB", overview_.megabytes, 1024);
    for (const auto& [type, stock] : overview_.gpus) AddStock(type == "gpu" ? "GPUs" : "GPUs, " + type, stock);
  }

  void DrawPartitions() {
    AddHeading(fmt::format("{:14} {:22} {:>6} {:>8} {:>8} {:>8}", "PARTITION", "CPUS", "NODES", "RUNNING", "WAITING",
                           "STATE"));
    for (const Overview::Partition& each : overview_.partitions) {
      lines_.push_back(fmt::format("{:14.14} {} {:6} {:8} {:8} {:>8}",
                                   Printable(each.name) + (each.is_default ? "*" : ""), Bar(each.cpus), each.nodes,
                                   each.jobs.running(), each.jobs.waiting(), each.state));
    }
  }

  void DrawReservations() {
    constexpr int kMost = 5;
    const auto& all = overview_.cluster.reservations();
    if (!all.empty()) AddHeading(fmt::format("{:14} {:19}  {:19} {:>6}", "RESERVATION", "FROM", "UNTIL", "NODES"));
    for (int index = 0; index < std::min(all.size(), kMost); ++index) {
      const pb::Reservation& each = all[index].reservation();
      lines_.push_back(fmt::format("{:14.14} {}  {} {:6}{}", Printable(each.name()),
                                   FormatTime(FromUnix(each.start_time())),
                                   FormatTime(FromUnix(each.start_time() + each.seconds())), all[index].nodes(),
                                   HasFlag(each, pb::Reservation::MAINT) ? "  maintenance" : ""));
    }
  }

  // If there are too many nodes, a mark stands for several, and shows the worst off of them.
  void DrawMap(std::size_t rows) {
    const auto& nodes = overview_.cluster.nodes();
    if (nodes.empty()) return;
    const std::size_t each =
        (static_cast<std::size_t>(nodes.size()) - 1) / (std::max<std::size_t>(rows, 1) * columns_) + 1;
    AddHeading(each == 1 ? "NODES" : fmt::format("NODES, {} to a mark", each));
    std::vector<std::string> legend;
    for (std::size_t condition = 0; condition < std::size(kNodeMarks); ++condition)
      legend.push_back(
          fmt::format("{} {} {}", Mark(condition), overview_.nodes.at(condition), kNodeConditionNames.at(condition)));
    lines_.push_back(Join(legend, "  "));
    NodeCondition worst{};
    for (std::size_t count = 0; const pb::NodeInfo& node : nodes) {
      if (count % (each * columns_) == 0) lines_.emplace_back();
      worst = std::max(worst, ConditionOf(node));
      if (++count % each == 0 || std::cmp_equal(count, nodes.size()))
        lines_.back() += Mark(static_cast<std::size_t>(std::exchange(worst, {})));
    }
  }
  std::string Mark(std::size_t condition) const {
    return Painted({&kNodeMarks[condition].letter, 1}, kNodeMarks[condition].colour);
  }

  const Overview& overview_;
  const std::size_t columns_;
  const bool has_colour_;
  std::vector<std::string> lines_;
};

bool QuitsWithin(Seconds time) {
  constexpr std::string_view kQuitKeys = "qQ\x03\x04";
  pollfd input{STDIN_FILENO, POLLIN, 0};
  char key = 0;
  if (poll(&input, 1, static_cast<int>(std::chrono::milliseconds(time).count())) <= 0) return false;
  return read(STDIN_FILENO, &key, 1) != 1 || Contains(kQuitKeys, key);
}

// A controller that is out of reach is shown, and waited out.
void KeepDrawing(OrRefusal<Overview> overview, Seconds interval) {
  const RawTerminal raw;
  for (;; overview = AskForOverview()) {
    const pb::WindowSize size = TerminalSize();
    const std::vector<std::string> lines =
        overview ? Screen(*overview, size.columns() > 1 ? size.columns() - 1 : 79, !GetVariable("NO_COLOR"))
                       .Draw(size.rows() > 1 ? size.rows() - 1 : 23)
                 : std::vector{Explain(ToError(overview.error()))};
    // Lines are cut at the edge rather than wrapped.
    Print("\033[H\033[?7l" + Join(lines, "\033[K\r\n") + "\033[K\r\n\033[J\033[?7h");
    std::fflush(stdout);
    if (QuitsWithin(interval)) return;
  }
}

Status Top(Words words) {
  bool once = false;
  std::string delay = "2";
  TRY(ReadOptions({.usage = kTopUsage,
                   .options = {{{"delay", 'd', "SECONDS", "Between updates (2)."}, &delay},
                               {{"once", '1', "", "Print it once."}, &once}},
                   .speaks_as_slurm = false},
                  words));
  const std::uint16_t seconds = ParseNumber<std::uint16_t>(delay).value_or(0);
  if (seconds == 0) return Error{"--delay takes a whole number of seconds, from 1"};
  OrRefusal<Overview> overview = AskForOverview();
  if (!overview) return ToError(overview.error());
  if (once || isatty(STDOUT_FILENO) == 0 || isatty(STDIN_FILENO) == 0) {
    constexpr std::size_t kColumns = 80;
    Print(Join(Screen(*overview, kColumns, false).Draw(kMaxHosts), "\n") + "\n");
  } else {
    KeepDrawing(std::move(overview), Seconds{seconds});
  }
  return Ok{};
}

}  // namespace

int RunTop(Words words) {
  const Status done = Top(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
