#include "cli/listing/statistics_fields.h"

#include <fmt/format.h>

#include "cli/json/shape.h"

namespace sluice {
namespace {

using Figures = const pb::Statistics&;
using OfRequests = const pb::RequestCount&;

std::uint64_t MeanOf(const pb::Durations& durations) {
  return durations.total_microseconds() / std::max<std::uint64_t>(durations.count(), 1);
}

Cell CyclesAMinute(Figures s) {
  return NumberCell(s.scheduling().count() * 60 /
                    static_cast<std::uint64_t>(std::max<std::int64_t>(s.time() - s.since(), 60)));
}

Cell NoneHere(Figures /*statistics*/) { return 0; }

// A line of the text, in Slurm's words since exporters match them. One with no getter is a heading.
struct StatisticsField {
  std::string_view label;
  JsonField<pb::Statistics> json = {};
  Cell (*get)(Figures statistics) = nullptr;
};

constexpr JsonForm kCount = JsonForm::kInteger;

constexpr StatisticsField kStatisticsFields[] = {
    {"Server thread count:  ", {"server_thread_count", kCount}, [](Figures s) { return NumberCell(s.workers()); }},
    {"Agent queue size:     ", {"agent_queue_size", kCount}, NoneHere},
    {"Agent count:          ", {"agent_count", kCount}, NoneHere},
    {"Agent thread count:   ", {"agent_thread_count", kCount}, NoneHere},
    {"DBD Agent queue size: ", {"dbd_agent_queue_size", kCount}, NoneHere},
    {""},
    {"Jobs submitted: ", {"jobs_submitted", kCount}, [](Figures s) { return NumberCell(s.submitted()); }},
    {"Jobs started:   ", {"jobs_started", kCount}, [](Figures s) { return NumberCell(s.started()); }},
    {"Jobs completed: ", {"jobs_completed", kCount}, [](Figures s) { return NumberCell(s.completed()); }},
    {"Jobs canceled:  ", {"jobs_canceled", kCount}, [](Figures s) { return NumberCell(s.cancelled()); }},
    {"Jobs failed:    ", {"jobs_failed", kCount}, [](Figures s) { return NumberCell(s.failed()); }},
    {""},
    {"Jobs pending:   ", {"jobs_pending", kCount}, [](Figures s) { return NumberCell(s.waiting()); }},
    {"Jobs running:   ", {"jobs_running", kCount}, [](Figures s) { return NumberCell(s.running()); }},
    {"\nMain schedule statistics (microseconds):"},
    {"\tLast cycle:   ",
     {"schedule_cycle_last", kCount},
     [](Figures s) { return NumberCell(s.scheduling().last_microseconds()); }},
    {"\tMax cycle:    ",
     {"schedule_cycle_max", kCount},
     [](Figures s) { return NumberCell(s.scheduling().longest_microseconds()); }},
    {"\tTotal cycles: ",
     {"schedule_cycle_total", kCount},
     [](Figures s) { return NumberCell(s.scheduling().count()); }},
    {"\tMean cycle:   ", {"schedule_cycle_mean", kCount}, [](Figures s) { return NumberCell(MeanOf(s.scheduling())); }},
    {"\tCycles per minute: ", {"schedule_cycle_per_minute", kCount}, CyclesAMinute},
    {"\tLast queue length: ", {"schedule_queue_length", kCount}, [](Figures s) { return NumberCell(s.waiting()); }},
    {"\nBackfilling stats"},
    {"\tTotal backfilled jobs (since last slurm start): ",
     {"bf_backfilled_jobs", kCount},
     [](Figures s) { return NumberCell(s.backfilled_since_start()); }},
    {"\tTotal backfilled jobs (since last stats cycle start): ",
     {"bf_last_backfilled_jobs", kCount},
     [](Figures s) { return NumberCell(s.backfilled()); }},
    {"\nStore statistics (microseconds):"},
    {"\tLast commit:   ", {}, [](Figures s) { return NumberCell(s.commits().last_microseconds()); }},
    {"\tMax commit:    ", {}, [](Figures s) { return NumberCell(s.commits().longest_microseconds()); }},
    {"\tTotal commits: ", {}, [](Figures s) { return NumberCell(s.commits().count()); }},
    {"\tMean commit:   ", {}, [](Figures s) { return NumberCell(MeanOf(s.commits())); }},
};

constexpr JsonField<pb::RequestCount> kRequestCountJson[] = {
    {"kind.type_id,user.user_id", kCount, [](OfRequests c) { return NumberCell(c.id()); }},
    {"kind.message_type,user.user", JsonForm::kText, [](OfRequests c) -> Cell { return c.name(); }},
    {"kind.count,user.count", kCount, [](OfRequests c) { return NumberCell(c.durations().count()); }},
    {"kind.total_time,user.total_time", kCount,
     [](OfRequests c) { return NumberCell(c.durations().total_microseconds()); }},
    {"kind.average_time,user.average_time", JsonForm::kOrZero,
     [](OfRequests c) { return NumberCell(MeanOf(c.durations())); }},
    {"kind.queued,kind.dropped,kind.cycle_last,kind.cycle_max", kCount},
};

constexpr JsonField<pb::Statistics> kStatisticsJson[] = {
    {"req_time,job_states_ts", JsonForm::kOrZero, [](Figures s) -> Cell { return s.time(); }},
    {"req_time_start", JsonForm::kOrZero, [](Figures s) -> Cell { return s.since(); }},
    {"schedule_cycle_sum", kCount, [](Figures s) { return NumberCell(s.scheduling().total_microseconds()); }},
    {"rpcs_by_message_type",
     [](Figures s, JsonWriter& json) {
       JsonShape<pb::RequestCount>(kRequestCountJson, "kind.").WriteList(s.by_kind(), json);
     }},
    {"rpcs_by_user",
     [](Figures s, JsonWriter& json) {
       JsonShape<pb::RequestCount>(kRequestCountJson, "user.").WriteList(s.by_user(), json);
     }},
    {"gettimeofday_latency,schedule_cycle_mean_depth,schedule_cycle_depth,schedule_exit.end_job_queue,"
     "schedule_exit.default_queue_depth,schedule_exit.max_job_start,schedule_exit.max_rpc_cnt,"
     "schedule_exit.max_sched_time,schedule_exit.licenses,bf_backfilled_het_jobs,bf_cycle_counter,bf_cycle_mean,"
     "bf_depth_mean,bf_depth_mean_try,bf_cycle_sum,bf_cycle_last,bf_cycle_max,bf_exit.end_job_queue,"
     "bf_exit.bf_max_job_start,bf_exit.bf_max_job_test,bf_exit.bf_max_time,bf_exit.bf_node_space_size,"
     "bf_exit.state_changed,bf_last_depth,bf_last_depth_try,bf_depth_sum,bf_depth_try_sum,bf_queue_len,"
     "bf_queue_len_mean,bf_queue_len_sum,bf_table_size,bf_table_size_sum,bf_table_size_mean",
     kCount},
    {"bf_when_last_cycle", JsonForm::kOrZero},
    {"bf_active", JsonForm::kBoolean},
    {"pending_rpcs,pending_rpcs_by_hostlist", JsonForm::kList},
};

std::string FormatRequestCount(OfRequests count, int name_width, int id_width) {
  return fmt::format("\t{:{}}({:{}}) count:{:<6} ave_time:{:<6} total_time:{}\n", Printable(count.name()), name_width,
                     count.id(), id_width, count.durations().count(), MeanOf(count.durations()),
                     count.durations().total_microseconds());
}

}  // namespace

std::string FormatStatistics(const pb::Statistics& statistics) {
  const auto moment = [](std::int64_t seconds) {
    return fmt::format("{} ({})", FormatTime(FromUnix(seconds), "%a %b %d %H:%M:%S %Y"), seconds);
  };
  std::string text = fmt::format("{0:*<55}\nsdiag output at {1}\nData since      {2}\n{0:*<55}\n", "",
                                 moment(statistics.time()), moment(statistics.since()));
  for (const StatisticsField& field : kStatisticsFields)
    text += fmt::format("{}{}\n", field.label, field.get != nullptr ? TextOf(field.get(statistics)) : "");
  text += "\nRemote Procedure Call statistics by message type\n";
  for (OfRequests count : statistics.by_kind()) text += FormatRequestCount(count, 40, 5);
  text += "\nRemote Procedure Call statistics by user\n";
  for (OfRequests count : statistics.by_user()) text += FormatRequestCount(count, 16, 8);
  return text;
}

void WriteStatistics(const pb::Statistics& statistics, JsonWriter& json) {
  JsonShape<pb::Statistics>(kStatisticsFields, kStatisticsJson).Write(statistics, json.Key("statistics"));
}

}  // namespace sluice
