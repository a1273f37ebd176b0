#include "web/dashboard.h"

#include "cli/live/overview.h"
#include "model/reservation.h"
#include "model/text.h"
#include "web/routes.h"

namespace sluice {
namespace {

Json ToJson(const Stock& stock) { return {{"total", stock.total}, {"used", stock.used}, {"free", stock.free}}; }

Json ToJson(const pb::QueueCounts& jobs) {
  return {{"running", jobs.running()}, {"waiting", jobs.waiting()}, {"blocked", jobs.blocked()}};
}

Json MapOfNodes(const pb::ClusterListing& cluster, const WebCall& call) {
  constexpr std::size_t kNodesOnAPage = 1500;
  const std::string partition = call.Parameter("partition");
  std::vector<const pb::NodeInfo*> chosen;
  for (const pb::NodeInfo& node : cluster.nodes()) {
    if (partition.empty() || Contains(node.partitions(), partition)) chosen.push_back(&node);
  }
  const std::size_t pages = std::max<std::size_t>((chosen.size() + kNodesOnAPage - 1) / kNodesOnAPage, 1);
  const std::size_t page = std::min(ParseNumber<std::size_t>(call.Parameter("page")).value_or(0), pages - 1);
  Json nodes = Json::array();
  for (std::size_t at = page * kNodesOnAPage; at < std::min(chosen.size(), (page + 1) * kNodesOnAPage); ++at) {
    const pb::NodeInfo& node = *chosen[at];
    nodes.push_back({{"name", node.record().name()},
                     {"state", NameOf(ConditionOf(node))},
                     {"cpus", node.cpus()},
                     {"used", node.allocated_cpus()},
                     {"gres", node.gres()}});
  }
  return {{"page", page}, {"pages", pages}, {"nodes", nodes}};
}

Json NodesOutOfService(const pb::ClusterListing& cluster) {
  constexpr std::size_t kMostShown = 8;
  Json nodes = Json::array();
  for (const pb::NodeInfo& node : cluster.nodes()) {
    if (ConditionOf(node) < NodeCondition::kDrained || nodes.size() == kMostShown) continue;
    nodes.push_back({{"name", node.record().name()},
                     {"state", NameOf(ConditionOf(node))},
                     {"reason", node.record().reason().empty() ? "not responding" : node.record().reason()}});
  }
  return nodes;
}

Json ComingReservations(const pb::ClusterListing& cluster) {
  constexpr std::size_t kMostShown = 8;
  Json reservations = Json::array();
  for (const pb::ReservationInfo& info : cluster.reservations()) {
    const pb::Reservation& each = info.reservation();
    if (reservations.size() == kMostShown) break;
    reservations.push_back({{"name", each.name()},
                            {"from", each.start_time()},
                            {"until", each.start_time() + each.seconds()},
                            {"nodes", info.nodes()},
                            {"active", info.active()},
                            {"maintenance", HasFlag(each, pb::Reservation::MAINT)}});
  }
  return reservations;
}

OrRefusal<Json> WhoIsSignedIn(const WebCall& call) {
  return Json{{"user", call.user.name}, {"cluster", call.cluster()}};
}

template <OrRefusal<Json> (*make)(const WebCall&)>
void AsPage(WebCall& call) {
  call.AnswerPlainly(make(call));
}

constexpr Route kDashboardRoutes[] = {
    {"GET", "/dashboard/me", {}, AsPage<WhoIsSignedIn>},
    {"GET", "/dashboard/overview", {}, AsPage<OverviewPage>, "page,partition"},
    {"GET", "/dashboard/queue", {}, AsPage<QueuePage>, "account,after,name,partition,state,user"},
    {"GET", "/dashboard/job/{job}", {}, AsPage<JobPage>},
    {"GET", "/dashboard/accounts", {}, AsPage<AccountsPage>, "within"},
};

}  // namespace

OrRefusal<Json> OverviewPage(const WebCall& call) {
  const Overview overview = TRY(AskForOverview());
  Json page = {{"jobs", ToJson(overview.jobs)},
               {"cpus", ToJson(overview.cpus)},
               {"megabytes", ToJson(overview.megabytes)},
               {"gpus", Json::object()},
               {"partitions", Json::array()},
               {"map", MapOfNodes(overview.cluster, call)},
               {"out_of_service", NodesOutOfService(overview.cluster)},
               {"reservations", ComingReservations(overview.cluster)}};
  for (std::size_t at = 0; at < overview.nodes.size(); ++at)
    page["nodes"][std::string(kNodeConditionNames.at(at))] = overview.nodes.at(at);
  for (const auto& [type, stock] : overview.gpus) page["gpus"][type] = ToJson(stock);
  for (const Overview::Partition& each : overview.partitions) {
    page["partitions"].push_back({{"name", each.name},
                                  {"state", each.state},
                                  {"default", each.is_default},
                                  {"nodes", each.nodes},
                                  {"cpus", ToJson(each.cpus)},
                                  {"jobs", ToJson(each.jobs)}});
  }
  return page;
}

std::span<const Route> DashboardRoutes() { return kDashboardRoutes; }

}  // namespace sluice
