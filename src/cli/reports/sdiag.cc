#include "cli/client.h"
#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/listing/statistics_fields.h"

namespace sluice {
namespace {

constexpr std::string_view kSdiagUsage = R"(Usage: sdiag [OPTION...]
Shows what the controller has done since it started, how long that took, and who has asked it for what.)";

}  // namespace

int RunSdiag(Words words) {
  std::string cluster;
  bool as_json = false;
  bool reset = false;
  bool by_id = false;
  bool by_time = false;
  bool by_mean = false;
  const Status read =
      ReadOptions({kSdiagUsage,
                   {Ignored({"all", 'a'}),
                    ClustersOption(cluster),
                    JsonOption(as_json),
                    {{"reset", 'r', "", "Start counting anew. Only for admins."}, &reset},
                    {{"sort-by-id", 'i', "", "Order the requests by their ids, not their counts."}, &by_id},
                    {{"sort-by-time", 't', "", "By their total times."}, &by_time},
                    {{"sort-by-time2", 'T', "", "By their mean times."}, &by_mean},
                    YamlOption()}},
                  words);
  if (!read) return Fail(read.error());
  pb::Request request;
  reset ? request.mutable_reset_statistics() : request.mutable_list_statistics();
  OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return Report(reply.error(), reset ? "slurm_reset_statistics: " : "slurm_get_statistics: ");
  if (reset) {
    Print("Reset scheduling statistics\n");
    return 0;
  }
  const auto rank = [&](const pb::RequestCount& each) -> double {
    const auto total = static_cast<double>(each.durations().total_microseconds());
    const auto count = static_cast<double>(each.durations().count());
    return by_id ? each.id() : by_time ? -total : by_mean ? -total / count : -count;
  };
  pb::Statistics& statistics = *reply->mutable_statistics();
  std::ranges::stable_sort(*statistics.mutable_by_kind(), {}, rank);
  std::ranges::stable_sort(*statistics.mutable_by_user(), {}, rank);
  as_json ? PrintJsonListing(statistics.cluster(), [&](JsonWriter& json) { WriteStatistics(statistics, json); })
          : Print(FormatStatistics(statistics));
  return 0;
}

}  // namespace sluice
