#include "cli/simulate/figures.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/listing/json.h"
#include "model/text.h"

namespace sluice {
namespace {

double InSeconds(Seconds time) { return static_cast<double>(time.count()); }

// Until Close, the means are sums.
void Count(Figures& figures, const Fate& fate) {
  constexpr Seconds kShortestRun{10};
  ++figures.jobs;
  figures.mean_wait += InSeconds(fate.wait);
  figures.max_wait = std::max(figures.max_wait, fate.wait);
  figures.mean_bounded_slowdown +=
      std::max(1.0, InSeconds(fate.wait + fate.run) / InSeconds(std::max(fate.run, kShortestRun)));
  figures.utilisation += InSeconds(fate.run) * fate.cpus;
}

void Close(Figures& figures, double capacity) {
  const auto jobs = static_cast<double>(std::max<std::size_t>(figures.jobs, 1));
  figures.mean_wait /= jobs;
  figures.mean_bounded_slowdown /= jobs;
  figures.utilisation /= std::max(capacity, 1.0);
}

std::string Length(double seconds) { return FormatDuration(Seconds{std::llround(seconds)}, DurationStyle::kPadded); }

struct Measure {
  std::string_view name;
  std::string (*text)(const Figures& figures);
};

constexpr Measure kMeasures[] = {
    {"Jobs", [](const Figures& of) { return std::to_string(of.jobs); }},
    {"Mean wait", [](const Figures& of) { return Length(of.mean_wait); }},
    {"Longest wait", [](const Figures& of) { return Length(InSeconds(of.max_wait)); }},
    {"Mean slowdown", [](const Figures& of) { return fmt::format("{:.2f}", of.mean_bounded_slowdown); }},
    {"Utilisation", [](const Figures& of) { return fmt::format("{:.1f}%", 100 * of.utilisation); }},
};

Json ToJson(const Figures& of) {
  return {{"jobs", of.jobs},
          {"mean_wait", of.mean_wait},
          {"max_wait", of.max_wait.count()},
          {"mean_bounded_slowdown", of.mean_bounded_slowdown},
          {"utilisation", of.utilisation}};
}

Json ToJson(const Schedule& schedule) {
  Json json = {{"policy", schedule.name}};
  json.update(ToJson(schedule.overall));
  json["refused"] = schedule.refused;
  json["never_ran"] = schedule.never_ran;
  json["accounts"] = Json::object();
  for (const auto& [account, figures] : schedule.by_account) json["accounts"][account] = ToJson(figures);
  return json;
}

}  // namespace

Schedule::Schedule(std::string label, const Workload& workload, Replayed outcome, std::uint64_t cpus)
    : name(std::move(label)), replayed(std::move(outcome)) {
  Time last_end = workload.jobs.front().submit;
  for (std::size_t position = 0; const Workload::Job& job : workload.jobs) {
    const Fate& fate = replayed.fates[position++];
    refused += fate.kind == Fate::Kind::kRefused ? 1 : 0;
    never_ran += fate.kind == Fate::Kind::kNeverRan ? 1 : 0;
    if (fate.kind != Fate::Kind::kRan) continue;
    Count(overall, fate);
    Count(by_account[job.request.account()], fate);
    last_end = std::max(last_end, job.submit + fate.wait + fate.run);
  }
  const double capacity = InSeconds(last_end - workload.jobs.front().submit) * static_cast<double>(cpus);
  Close(overall, capacity);
  for (auto& [account, figures] : by_account) Close(figures, capacity);
}

void PrintTables(std::span<const Schedule> schedules) {
  constexpr std::size_t kAccountsShown = 10;
  const auto print = [&](std::string_view label, const std::function<std::string(const Schedule&)>& cell) {
    std::string line = fmt::format("{:16}", label);
    for (const Schedule& each : schedules)
      line += fmt::format("  {:>{}}", cell(each), std::max<std::size_t>(each.name.size(), 12));
    Print(Printable(line) + "\n");
  };
  const auto print_block = [&](std::string_view title, const std::function<Figures(const Schedule&)>& figures) {
    print(title, &Schedule::name);
    for (const Measure& measure : kMeasures)
      print(fmt::format("  {}", measure.name), [&](const Schedule& each) { return measure.text(figures(each)); });
  };
  print_block("All jobs", &Schedule::overall);
  if (std::ranges::any_of(schedules, &Schedule::refused))
    print("  Refused", [](const Schedule& each) { return std::to_string(each.refused); });
  if (std::ranges::any_of(schedules, &Schedule::never_ran))
    print("  Never ran", [](const Schedule& each) { return std::to_string(each.never_ran); });

  std::multimap<double, std::string, std::greater<>> largest;
  for (const auto& [account, figures] : schedules.front().by_account) largest.emplace(figures.utilisation, account);
  for (std::size_t shown = 0; const auto& entry : largest) {
    if (largest.size() == 1 || shown++ == kAccountsShown) break;
    Print("\n");
    print_block(entry.second, [&](const Schedule& each) {
      return each.by_account.contains(entry.second) ? each.by_account.at(entry.second) : Figures{};
    });
  }
  if (largest.size() > kAccountsShown)
    Print(fmt::format("\nThese are the {} largest of {} accounts; --json has them all.\n", kAccountsShown,
                      largest.size()));
}

void PrintAsJson(std::span<const Schedule> schedules, std::size_t left_out) {
  Json json = ToJson(schedules.front());
  json["left_out"] = left_out;
  for (const Schedule& other : schedules.subspan(1)) json["compared_with"].push_back(ToJson(other));
  PrintJson(json);
}

}  // namespace sluice
