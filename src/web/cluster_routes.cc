// Nodes, partitions, reservations and the controller itself, in slurmrestd's shapes.
#include <fmt/core.h>

#include "cli/client.h"
#include "cli/listing/cluster_json.h"
#include "cli/listing/statistics_fields.h"
#include "cli/reports/share_fields.h"
#include "model/text.h"
#include "web/routes.h"

namespace sluice {
namespace {

// All that `is_listed` passes, or the one that the path names.
template <class Info>
OrRefusal<> WriteChosen(const WebCall& call, const google::protobuf::RepeatedPtrField<Info>& all, auto name_of,
                        auto is_listed, void (*write)(const std::vector<const Info*>&, JsonWriter&),
                        Refusal::Code if_missing, JsonWriter& json) {
  std::vector<const Info*> chosen;
  for (const Info& info : all) {
    if (call.subject.empty() ? is_listed(info) : name_of(info) == call.subject) chosen.push_back(&info);
  }
  write(chosen, json);
  if (chosen.empty() && !call.subject.empty()) return Refuse(if_missing, Excerpt(call.subject) + " was not found");
  return Ok{};
}

constexpr auto kAnyIsListed = [](const auto& /*info*/) { return true; };

OrRefusal<> ListNodes(WebCall& call, JsonWriter& json) {
  const pb::ClusterListing cluster = TRY(AskForCluster());
  const auto name_of = [](const pb::NodeInfo& node) { return node.record().name(); };
  return WriteChosen(call, cluster.nodes(), name_of, kAnyIsListed, WriteNodes, Refusal::INVALID_NODE_NAME, json);
}

OrRefusal<> ListPartitions(WebCall& call, JsonWriter& json) {
  const pb::ClusterListing cluster = TRY(AskForCluster());
  const bool wants_all = Contains(SplitList(call.Parameter("flags")), "ALL");
  const auto is_listed = [&](const pb::PartitionInfo& partition) { return wants_all || !partition.hidden(); };
  return WriteChosen(call, cluster.partitions(), std::mem_fn(&pb::PartitionInfo::name), is_listed, WritePartitions,
                     Refusal::INVALID_PARTITION, json);
}

OrRefusal<> ListReservations(WebCall& call, JsonWriter& json) {
  const pb::ClusterListing cluster = TRY(AskForCluster());
  const auto name_of = [](const pb::ReservationInfo& info) { return info.reservation().name(); };
  return WriteChosen(call, cluster.reservations(), name_of, kAnyIsListed, WriteReservations,
                     Refusal::INVALID_RESERVATION, json);
}

OrRefusal<> ListLicences(WebCall& call, JsonWriter& json) {
  const pb::ClusterListing cluster = TRY(AskForCluster());
  return WriteChosen(call, cluster.licences(), std::mem_fn(&pb::LicenceInfo::name), kAnyIsListed, WriteLicences,
                     Refusal::INVALID_LICENCE, json);
}

OrRefusal<> ChangeNode(WebCall& call, JsonWriter& /*json*/) {
  static const std::map<std::string, pb::UpdateNodes::State> kStates = {{"DOWN", pb::UpdateNodes::DOWN},
                                                                        {"DRAIN", pb::UpdateNodes::DRAIN},
                                                                        {"IDLE", pb::UpdateNodes::IDLE},
                                                                        {"RESUME", pb::UpdateNodes::RESUME},
                                                                        {"UNDRAIN", pb::UpdateNodes::UNDRAIN}};
  const Json body = TRY(call.ReadObject());
  pb::Request request;
  pb::UpdateNodes& update = *request.mutable_amend_nodes();
  update.set_nodes(call.subject);
  for (const auto& entry : body.items()) {
    const std::string text = TRY(OrBadRequest(TextOfMember(entry.value())));
    if (entry.key() == "state" && kStates.contains(text)) {
      update.set_state(kStates.at(text));
    } else if (entry.key() == "reason") {
      update.set_reason(text);
    } else if (entry.key() == "comment") {
      update.set_comment(text);
    } else if (entry.key() == "extra") {
      update.set_extra(text);
    } else if (!text.empty()) {
      return BadRequest(
          {fmt::format("{}={} is not supported", Excerpt(entry.key()), Excerpt(text)), "scontrol does more"});
    }
  }
  if ((update.state() == pb::UpdateNodes::DOWN || update.state() == pb::UpdateNodes::DRAIN) && update.reason().empty())
    return BadRequest({"a reason is needed to take a node out of service"});
  TRY(Ask(request));
  return Ok{};
}

Json NodeChangeSchema() {
  const Json text = {{"type", "string"}};
  return {{"type", "object"},
          {"properties",
           {{"state", {{"type", "array"}, {"items", text}}}, {"reason", text}, {"comment", text}, {"extra", text}}}};
}

OrRefusal<> PingControllers(WebCall& /*call*/, JsonWriter& json) {
  pb::Request request;
  request.mutable_ping();
  const auto asked = std::chrono::steady_clock::now();
  const OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = Seconds{0}});
  WritePings(reply ? &reply->pong() : nullptr,
             std::chrono::floor<std::chrono::microseconds>(std::chrono::steady_clock::now() - asked), json);
  return reply ? OrRefusal<>() : reply.error();
}

OrRefusal<> Diagnose(WebCall& /*call*/, JsonWriter& json) {
  pb::Request request;
  request.mutable_list_statistics();
  WriteStatistics(TRY(Ask(request)).statistics(), json);
  return Ok{};
}

OrRefusal<> ReadConfigurationAnew(WebCall& call, JsonWriter& /*json*/) {
  pb::Request request;
  request.mutable_reconfigure();
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply && !reply.error().detail().empty()) call.Warn(reply.error().detail());
  if (!reply) return reply.error();
  for (const std::string& line : reply->notices().lines()) call.Warn(line);
  return Ok{};
}

OrRefusal<> ListShares(WebCall& call, JsonWriter& json) {
  Result<std::vector<AssociationStanding>> standings = AskForStandings();
  if (!standings) return Refuse(Refusal::OUT_OF_REACH, standings.error());
  const double all_usage = standings->empty() ? 0 : UsageOf(standings->front());
  const std::vector<std::string> accounts = SplitList(Lower(call.Parameter("accounts")));
  const std::vector<std::string> users = SplitList(call.Parameter("users"));
  std::erase_if(*standings, [&](const AssociationStanding& standing) {
    const pb::Association& each = standing.entry.association;
    return (!accounts.empty() && !Contains(accounts, each.account())) ||
           (!users.empty() && !each.user().empty() && !Contains(users, each.user()));
  });
  WriteShares(*standings, all_usage, json);
  return Ok{};
}

template <class Info, void (*write)(const std::vector<const Info*>&, JsonWriter&)>
void SampleOne(JsonWriter& json) {
  write({&Info::default_instance()}, json);
}

void SamplePings(JsonWriter& json) { WritePings(nullptr, {}, json); }
void SampleNothing(JsonWriter& /*json*/) {}

void SampleStatistics(JsonWriter& json) {
  pb::Statistics statistics;
  statistics.add_by_kind()->mutable_durations()->set_count(1);
  statistics.add_by_user()->mutable_durations()->set_count(1);
  WriteStatistics(statistics, json);
}

constexpr std::string_view kListParameters = "flags,update_time";
constexpr Route kClusterRoutes[] = {
    {"GET", "/slurm/v0.0.45/ping/", "Say which controllers answer.", AsDocument<PingControllers>, "", SamplePings},
    {"GET", "/slurmdb/v0.0.45/ping/", "The same: the controller keeps the history.", AsDocument<PingControllers>, "",
     SamplePings},
    {"GET", "/slurm/v0.0.45/diag/", "As sdiag.", AsDocument<Diagnose>, "", SampleStatistics},
    {"GET", "/slurm/v0.0.45/reconfigure/", "Read slurm.conf anew.", AsDocument<ReadConfigurationAnew>, "",
     SampleNothing},
    {"GET", "/slurm/v0.0.45/shares", "As sshare.", AsDocument<ListShares>, "accounts,users",
     [](JsonWriter& json) { WriteShares(std::vector<AssociationStanding>(1), 0, json); }},
    {"GET", "/slurm/v0.0.45/licenses/", "List the licences.", AsDocument<ListLicences>, "",
     SampleOne<pb::LicenceInfo, WriteLicences>},
    {"GET", "/slurm/v0.0.45/nodes/", "List the nodes.", AsDocument<ListNodes>, kListParameters,
     SampleOne<pb::NodeInfo, WriteNodes>},
    {"GET", "/slurm/v0.0.45/node/{node_name}", "Show a node.", AsDocument<ListNodes>, kListParameters,
     SampleOne<pb::NodeInfo, WriteNodes>},
    {"POST", "/slurm/v0.0.45/node/{node_name}", "Drain or resume nodes.", AsDocument<ChangeNode>, "", SampleNothing,
     NodeChangeSchema},
    {"GET", "/slurm/v0.0.45/partitions/", "List the partitions.", AsDocument<ListPartitions>, kListParameters,
     SampleOne<pb::PartitionInfo, WritePartitions>},
    {"GET", "/slurm/v0.0.45/partition/{partition_name}", "Show a partition.", AsDocument<ListPartitions>,
     kListParameters, SampleOne<pb::PartitionInfo, WritePartitions>},
    {"GET", "/slurm/v0.0.45/reservations/", "List the reservations.", AsDocument<ListReservations>, "update_time",
     SampleOne<pb::ReservationInfo, WriteReservations>},
    {"GET", "/slurm/v0.0.45/reservation/{reservation_name}", "Show a reservation.", AsDocument<ListReservations>,
     "update_time", SampleOne<pb::ReservationInfo, WriteReservations>},
};

}  // namespace

std::span<const Route> ClusterRoutes() { return kClusterRoutes; }

}  // namespace sluice
