// Two charts, one above the other: how many jobs waited at each time, and how long jobs waited.
#include <fmt/core.h>

#include <cmath>

#include "cli/simulate/figures.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr double kLeft = 70;
constexpr double kPlotWidth = 800;
constexpr double kHeight = 220;
constexpr std::size_t kPoints = 200;
constexpr std::string_view kColours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555"};

// Positions are from 0 to 1.
struct Tick {
  double at;
  std::string label;
};
using Curve = std::vector<double>;

std::string Label(double x, double y, std::string_view text, std::string_view attributes) {
  std::string plain = Printable(text);
  std::ranges::replace_if(
      plain, [](char c) { return static_cast<unsigned char>(c) > 127; }, '?');
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, attributes,
                     ReplaceAll(ReplaceAll(plain, "&", "&amp;"), "<", "&lt;")) +
         "\n";
}

std::string_view ColourOf(std::size_t curve) { return kColours[curve % std::size(kColours)]; }

std::string Chart(double top, std::string_view title, std::span<const Tick> across, std::span<const Tick> up,
                  std::span<const Curve> curves) {
  const double bottom = top + kHeight;
  std::string svg = Label(kLeft, top - 12, title, R"(font-weight="bold")");
  for (const Tick& tick : up) {
    svg += fmt::format(R"(<path d="M{} {:.1f}h{}" stroke="#ddd"/>)", kLeft, bottom - tick.at * kHeight, kPlotWidth);
    svg += Label(kLeft - 8, bottom - tick.at * kHeight + 4, tick.label, R"(text-anchor="end")");
  }
  for (const Tick& tick : across) {
    svg += fmt::format(R"(<path d="M{:.1f} {}v5" stroke="#888"/>)", kLeft + tick.at * kPlotWidth, bottom);
    svg += Label(kLeft + tick.at * kPlotWidth, bottom + 20, tick.label, R"(text-anchor="middle")");
  }
  for (std::size_t index = 0; const Curve& curve : curves) {
    svg += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="1.6" points=")", ColourOf(index++));
    for (double point = 0; const double value : curve)
      svg += fmt::format("{:.1f},{:.1f} ", kLeft + point++ / (kPoints - 1) * kPlotWidth, bottom - value * kHeight);
    svg += "\"/>\n";
  }
  return svg;
}

std::string QueueChart(double top, const Workload& workload, std::span<const Schedule> schedules) {
  const Time first = workload.jobs.front().submit;
  const Seconds slice = (workload.jobs.back().submit - first) / kPoints + Seconds{1};
  std::vector<Curve> curves;
  double most = 1;
  for (const Schedule& schedule : schedules) {
    Curve& curve = curves.emplace_back(kPoints);
    for (std::size_t position = 0; const Workload::Job& job : workload.jobs) {
      const Time start = job.submit + schedule.replayed.fates[position++].wait;
      for (auto point = (job.submit - first) / slice; std::cmp_less(point, kPoints) && first + point * slice < start;
           ++point) {
        const Seconds overlap =
            std::min(start, first + (point + 1) * slice) - std::max(job.submit, first + point * slice);
        curve[static_cast<std::size_t>(point)] +=
            static_cast<double>(overlap.count()) / static_cast<double>(slice.count());
      }
    }
    most = std::max(most, std::ranges::max(curve));
  }
  const double unit = std::pow(10, std::floor(std::log10(std::max(most / 4, 1.0))));
  const double step = std::ceil(most / 4 / unit) * unit;
  for (Curve& curve : curves)
    std::ranges::transform(curve, curve.begin(), [&](double jobs) { return jobs / (4 * step); });
  std::vector<Tick> across;
  std::vector<Tick> up;
  const bool is_brief = slice * kPoints < std::chrono::days{4};
  for (int quarter = 0; quarter <= 4; ++quarter) {
    const Time time = first + slice * static_cast<std::int64_t>(kPoints - 1) * quarter / 4;
    across.push_back({quarter / 4.0, FormatTime(time, is_brief ? "%a %H:%M:%S" : "%Y-%m-%d")});
    up.push_back({quarter / 4.0, fmt::format("{:.0f}", quarter * step)});
  }
  return Chart(top, "Jobs waiting", across, up, curves);
}

std::string WaitChart(double top, std::span<const Schedule> schedules) {
  constexpr std::pair<double, std::string_view> kMarks[] = {{1, "1 s"},    {60, "1 min"},     {600, "10 min"},
                                                            {3600, "1 h"}, {86'400, "1 day"}, {604'800, "1 week"}};
  constexpr double kLongest = 30 * 86'400;
  std::vector<Curve> curves;
  for (const Schedule& schedule : schedules) {
    std::vector<double> waits;
    for (const Fate& fate : schedule.replayed.fates) {
      if (fate.kind == Fate::Kind::kRan) waits.push_back(static_cast<double>(fate.wait.count()));
    }
    std::ranges::sort(waits);
    Curve& curve = curves.emplace_back();
    for (std::size_t point = 0; point < kPoints; ++point) {
      const auto started =
          std::ranges::upper_bound(waits, std::pow(kLongest, static_cast<double>(point) / (kPoints - 1))) -
          waits.begin();
      curve.push_back(static_cast<double>(started) / static_cast<double>(schedule.replayed.fates.size()));
    }
  }
  std::vector<Tick> across;
  std::vector<Tick> up;
  for (const auto& [seconds, label] : kMarks)
    across.push_back({std::log(seconds) / std::log(kLongest), std::string(label)});
  for (int quarter = 0; quarter <= 4; ++quarter) up.push_back({quarter / 4.0, fmt::format("{}%", 25 * quarter)});
  return Chart(top, "Jobs that started within this long", across, up, curves);
}

}  // namespace

std::string Plot(const Workload& workload, std::span<const Schedule> schedules) {
  constexpr double kLine = 18;
  const double top = 50 + kLine * static_cast<double>(schedules.size());
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 930 {}" font-family="sans-serif" font-size="13">)"
      R"(<rect width="100%" height="100%" fill="white"/>)",
      top + 2 * kHeight + 115);
  for (std::size_t index = 0; index < schedules.size(); ++index) {
    const Figures& figures = schedules[index].overall;
    svg += Label(kLeft, 24 + kLine * static_cast<double>(index),
                 fmt::format("{}: mean wait {:.0f} s, mean slowdown {:.1f}", schedules[index].name, figures.mean_wait,
                             figures.mean_bounded_slowdown),
                 fmt::format(R"(fill="{}" font-weight="bold")", ColourOf(index)));
  }
  return svg + QueueChart(top, workload, schedules) + WaitChart(top + kHeight + 75, schedules) + "</svg>\n";
}

}  // namespace sluice
