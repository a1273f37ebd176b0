#include <fmt/core.h>

#include <fstream>

#include "cli/simulate/figures.h"
#include "cli/simulate/swf.h"
#include "model/text.h"
#include "support/site.h"

namespace sluice {
namespace {

struct Row {
  int submit, run, size, limit;
};

std::string SwfOf(const std::vector<Row>& rows, int processors) {
  std::string text = fmt::format("; Version: 2.2\n; MaxProcs: {}\n", processors);
  for (int number = 0; const Row& row : rows)
    text += fmt::format("{} {} -1 {} {} -1 -1 {} {} -1 1 3 4 -1 -1 -1 -1 -1\n", ++number, row.submit, row.run, row.size,
                        row.size, row.limit);
  return text;
}

Result<Trace> Read(const std::string& text) {
  const TemporaryFolder folder;
  std::ofstream(folder.path + "/trace") << text;
  return ReadTrace(folder.path + "/trace", 0);
}

Schedule Replayed(const std::string& text, SchedulingPolicy::Backfill backfill) {
  Trace trace = *Read(text);
  Config config = *MachineFor(trace);
  config.scheduling.backfill = backfill;
  return {"", trace.workload, Replay(config, trace.workload, [](std::size_t) {}), config.partitions[0].cpus};
}

// As the textbook has it. The rows are in order of submission.
std::vector<int> EasyWaits(const std::vector<Row>& rows, int processors) {
  std::vector<int> waits(rows.size(), -1);
  for (int now = 0; Contains(waits, -1); now += 60) {
    int free = processors;
    std::map<int, int> ends;
    const auto hold = [&](std::size_t job) {
      free -= rows[job].size;
      ends[rows[job].submit + waits[job] + rows[job].limit] += rows[job].size;
    };
    for (std::size_t job = 0; job < rows.size(); ++job) {
      if (waits[job] >= 0 && rows[job].submit + waits[job] + rows[job].run > now) hold(job);
    }
    std::optional<int> shadow;
    int spare = 0;
    for (std::size_t job = 0; job < rows.size() && rows[job].submit <= now; ++job) {
      const Row& row = rows[job];
      if (waits[job] >= 0) continue;
      if (!shadow && row.size > free) {
        spare = free - row.size;
        for (auto end = ends.begin(); spare < 0; ++end)
          std::tie(shadow, spare) = std::pair(end->first, spare + end->second);
      } else if (const bool outlasts = shadow && now + row.limit > *shadow;
                 row.size <= free && (!outlasts || row.size <= spare)) {
        spare -= outlasts ? row.size : 0;
        waits[job] = now - row.submit;
        hold(job);
      }
    }
  }
  return waits;
}

TEST(Simulate, EasyIsTheTextbooksToTheSecond) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    const auto minutes = [&](unsigned below) { return 60 * static_cast<int>(dice.Below(below)); };
    std::vector<Row> rows;
    for (int submit = 0; rows.size() < 60; submit += minutes(6)) {
      const int run = 60 + minutes(30);
      rows.push_back({submit, run, 1 + static_cast<int>(dice.Below(dice.Below(2) == 0 ? 16 : 4)), run + minutes(30)});
    }
    std::vector<int> waits;
    for (const Fate& fate : Replayed(SwfOf(rows, 16), SchedulingPolicy::Backfill::kEasy).replayed.fates)
      waits.push_back(static_cast<int>(fate.wait.count()));
    ASSERT_EQ(waits, EasyWaits(rows, 16)) << "seed " << seed;
  }
}

TEST(Simulate, WorksOutTheFiguresAsTheyAreDefined) {
  // The first is killed at its limit, the second counts as ten seconds long, and the last two are dropped.
  const std::string text = SwfOf({{0, 900, 4, 600}, {100, 5, 2, 60}, {100, 0, 1, 60}, {100, 5, 5, 60}}, 4);
  EXPECT_EQ(Read(text)->dropped, 2);
  const Figures figures = Replayed(text, SchedulingPolicy::Backfill::kDefault).overall;
  EXPECT_EQ(figures.jobs, 2);
  EXPECT_EQ(figures.max_wait, 500s);
  EXPECT_DOUBLE_EQ(figures.mean_wait, 250);
  EXPECT_DOUBLE_EQ(figures.mean_bounded_slowdown, (1 + 50.5) / 2);
  EXPECT_DOUBLE_EQ(figures.utilisation, (600.0 * 4 + 5 * 2) / (4 * 605));
}

TEST(Simulate, SpreadsALargeMachineOverSeveralNodes) {
  const std::string text = SwfOf({{0, 60, 4999, 60}, {0, 60, 2, 60}}, 5000);
  EXPECT_EQ(Replayed(text, SchedulingPolicy::Backfill::kDefault).overall.max_wait, 60s);
}

TEST(Simulate, ReadsATraceHoweverItWasSavedAndNamesABadLine) {
  const std::string clean = SwfOf({{0, 60, 1, 60}, {7, 30, 2, 120}}, 4);
  for (const std::string& text :
       {"\xEF\xBB\xBF" + ReplaceAll(clean, "\n", "\r\n"), ReplaceAll(clean, " ", "\t") + "\n\n",
        ReplaceAll(clean, " 30 ", " 30.00 "), clean.substr(0, clean.size() - 1)}) {
    const Result<Trace> trace = Read(text);
    ASSERT_TRUE(trace) << ErrorOf(trace);
    EXPECT_EQ(trace->workload.jobs.at(1).run, 30s);
  }
  EXPECT_THAT(ErrorOf(Read(clean + "3 9 -1\n")), HasSubstr("trace:5: it has 3 fields"));
  EXPECT_THAT(ErrorOf(Read(ReplaceAll(clean, " 30 ", " 3o "))), HasSubstr("trace:4: field 4, '3o', is not a number"));
  EXPECT_THAT(ErrorOf(Read(ReplaceAll(clean, "MaxProcs", "Note"))), HasSubstr("does not say how large"));
  for (Dice dice(1); const int round : {1, 2, 3, 4, 5, 6, 7, 8}) {
    const Result<Trace> trace = Read(clean + dice.Jumble({" 1", " -1", " 1e99", " nan", "\n", ";", " 4"}, 40U * round));
    EXPECT_TRUE(trace ? trace->workload.jobs.size() >= 2 : trace.error().message.find("trace:") != std::string::npos);
  }
}

}  // namespace
}  // namespace sluice
