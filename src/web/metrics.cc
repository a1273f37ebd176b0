// Metrics for Prometheus. Their labels come from slurm.conf or from fixed lists, and never from jobs or users.
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "cli/live/overview.h"
#include "model/durations.h"
#include "model/limits.h"
#include "web/routes.h"

namespace sluice {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class MetricSheet {
 public:
  // The values that follow are of this one.
  void Begin(const std::string& name, MetricType type, const std::string& help) {
    families_.push_back({"sluice_" + name, help, type, {}});
  }
  void Add(auto value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.gauge.value = metric.counter.value = static_cast<double>(value);
  }
  void AddStock(const Stock& stock, const Labels& labels = {}, std::uint64_t unit = 1) {
    const std::uint64_t unavailable = stock.total - std::min(stock.total, stock.used + stock.free);
    for (const auto& [state, count] :
         {std::pair("used", stock.used), {"free", stock.free}, {"unavailable", unavailable}})
      Add(count * unit, With(labels, state));
  }
  void AddQueue(const pb::QueueCounts& jobs, const Labels& labels = {}) {
    Add(jobs.running(), With(labels, "running"));
    Add(jobs.waiting() - jobs.blocked(), With(labels, "waiting"));
    Add(jobs.blocked(), With(labels, "blocked"));
  }
  void AddHistogram(const std::string& name, const pb::Durations& durations, const std::string& help) {
    Begin(name, MetricType::Histogram, help);
    prometheus::ClientMetric::Histogram& histogram = families_.back().metric.emplace_back().histogram;
    histogram.sample_count = durations.count();
    histogram.sample_sum = static_cast<double>(durations.total_microseconds()) / 1e6;
    std::uint64_t so_far = 0;
    for (int bucket = 0; const double bound : kDurationBounds) {
      if (bucket < durations.buckets_size()) so_far += durations.buckets(bucket++);
      histogram.bucket.push_back({so_far, bound});
    }
    histogram.bucket.push_back({durations.count(), std::numeric_limits<double>::infinity()});
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  static Labels With(Labels labels, const char* state) {
    labels.push_back({"state", state});
    return labels;
  }

  std::vector<prometheus::MetricFamily> families_;
};

void MeasureCluster(const Overview& overview, MetricSheet& sheet) {
  sheet.Begin("nodes", MetricType::Gauge, "Nodes. Those that do not respond count as down.");
  for (std::size_t at = 0; at < overview.nodes.size(); ++at)
    sheet.Add(overview.nodes.at(at), {{"state", std::string(kNodeConditionNames.at(at))}});
  sheet.Begin("cpus", MetricType::Gauge, "CPUs. Unavailable ones are idle on a node that is out of service.");
  sheet.AddStock(overview.cpus);
  sheet.Begin("memory_bytes", MetricType::Gauge, "Memory, as it is given to jobs.");
  sheet.AddStock(overview.megabytes, {}, kMiB);
  sheet.Begin("gpus", MetricType::Gauge, "GPUs, by type.");
  for (const auto& [type, stock] : overview.gpus) sheet.AddStock(stock, {{"type", type}});
  sheet.Begin("jobs", MetricType::Gauge, "Jobs in the queue. Blocked ones are held, or wait for another job.");
  sheet.AddQueue(overview.jobs);
  sheet.Begin("partition_jobs", MetricType::Gauge, "The same. A job waits in each partition that it may run in.");
  for (const Overview::Partition& each : overview.partitions) sheet.AddQueue(each.jobs, {{"partition", each.name}});
  sheet.Begin("partition_cpus", MetricType::Gauge, "The CPUs of each partition's nodes.");
  for (const Overview::Partition& each : overview.partitions) sheet.AddStock(each.cpus, {{"partition", each.name}});
}

void MeasureController(const pb::Statistics& statistics, const pb::Pong& pong, MetricSheet& sheet) {
  sheet.Begin("jobs_submitted_total", MetricType::Counter, "Jobs submitted.");
  sheet.Add(statistics.submitted());
  sheet.Begin("jobs_started_total", MetricType::Counter, "Jobs started.");
  sheet.Add(statistics.started());
  sheet.Begin("jobs_backfilled_total", MetricType::Counter, "Jobs started ahead of one that waited.");
  sheet.Add(statistics.backfilled());
  sheet.Begin("jobs_ended_total", MetricType::Counter,
              "Jobs ended. One that ran its course is completed, whatever its status.");
  sheet.Add(statistics.completed(), {{"outcome", "completed"}});
  sheet.Add(statistics.cancelled(), {{"outcome", "cancelled"}});
  sheet.Add(statistics.failed(), {{"outcome", "failed"}});
  sheet.Begin("requests_total", MetricType::Counter, "Requests from commands and over HTTP.");
  for (const pb::RequestCount& each : statistics.by_kind())
    sheet.Add(each.durations().count(), {{"kind", each.name()}});
  sheet.AddHistogram("job_wait_seconds", statistics.waits(), "From when a job is eligible until it starts.");
  sheet.AddHistogram("scheduler_pass_seconds", statistics.scheduling(), "The length of each of the scheduler's turns.");
  sheet.AddHistogram("commit_seconds", statistics.commits(), "From when changes are made until they are durable.");

  sheet.Begin("controller_up", MetricType::Gauge, "Whether each controller leads, or could take over.");
  if (pong.controllers().empty()) sheet.Add(1, {{"host", pong.host()}});
  for (const pb::Pong::Controller& each : pong.controllers()) sheet.Add(each.up(), {{"host", each.host()}});
}

OrRefusal<std::string> Measure() {
  pb::Request request;
  request.mutable_ping();
  const pb::Pong pong = TRY(Ask(request, {.to_connect = Seconds{0}})).pong();
  const Overview overview = TRY(AskForOverview());
  MetricSheet sheet;
  MeasureCluster(overview, sheet);
  MeasureController(overview.statistics, pong, sheet);
  return sheet.Text();
}

void SendMetrics(WebCall& call) {
  const OrRefusal<std::string> text = Measure();
  if (!text) return call.AnswerPlainly(text.error());
  call.http.headers["Content-Type"] = "text/plain; version=0.0.4; charset=utf-8";
  call.http.Write(*text);
}

constexpr Route kMetricsRoutes[] = {
    {.method = "GET",
     .path = "/metrics",
     .summary = "For Prometheus. On loopback it needs no token, unless PrivateData is set.",
     .serve = SendMetrics,
     .access = Route::Access::kLocal}};

}  // namespace

std::span<const Route> MetricsRoutes() { return kMetricsRoutes; }

}  // namespace sluice
