#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_set>

#include "cli/client.h"
#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/listing/cluster_json.h"
#include "cli/listing/node_fields.h"
#include "cli/listing/node_state.h"
#include "cli/listing/sheet.h"
#include "model/hostlist.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

using enum NodeField::Merging;

struct SinfoOptions {
  bool Shows(NodeField::Merging merging) const {
    return std::ranges::any_of(layout.columns, [&](const Column& column) {
      return column.field && NodeFields()[*column.field].merging == merging;
    });
  }

  Layout layout;
  std::vector<SortKey> keys;
  std::vector<std::string> partitions;
  std::unordered_set<std::string> nodes;
  NodeStateTest states;
  std::string cluster;
  unsigned interval = 0;
  bool all = false;
  bool by_node = false;
  bool dead = false;
  bool exact = false;
  bool is_long = false;
  bool json = false;
  bool no_header = false;
  bool reasons = false;
  bool reservations = false;
  bool responding = false;
  bool summary = false;
};

// The fields by which an entry of the JSON groups nodes.
constexpr std::string_view kJsonLikeness =
    "PartitionName,StateComplete,Features,features_act,Gres,GresUsed,AllocMem,Reason,TimeStamp,User,Reservation,"
    "Comment,Extra,"
    "CPUs,SocketCoreThread,Memory,Disk,Weight";

std::string_view BuiltInFormat(const SinfoOptions& options) {
  if (options.summary) return "%#P %.5a %.10l %.16F %N";
  if (options.reasons) return options.is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
  if (options.by_node)
    return options.is_long ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%#N %.6D %.#P %6t";
  return options.is_long ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N" : "%#P %.5a %.10l %.6D %.6t %N";
}

Result<SinfoOptions> ReadSinfoOptions(FieldSpecs fields, Words words) {
  SinfoOptions options;
  std::optional<Layout> layout;
  std::string nodes;
  std::string partitions;
  std::string sort;
  std::string states;
  using Text = const std::string&;
  const auto lay_out = [&](Result<Layout> chosen) -> Status {
    layout = TRY(std::move(chosen));
    return Ok{};
  };
  const std::string usage =
      "Usage: sinfo [OPTION...]\nLists partitions and nodes. Nodes that are alike share a row.\n\n" +
      DescribeFields(fields);
  TRY(ReadOptions(
      {.usage = usage,
       .options = {{{"all", 'a', "", "Hidden partitions too.", "SINFO_ALL"}, &options.all},
                   ClustersOption(options.cluster),
                   {{"dead", 'd', "", "Only nodes that do not respond."}, &options.dead},
                   {{"exact", 'e', "", "Do not merge nodes of different sizes."}, &options.exact},
                   {{"Format", 'O', "FIELDS", "Columns by name, each as NAME[:[.]WIDTH[SUFFIX]]."},
                    [&](Text format) { return lay_out(Layout::FromNames(fields, format)); }},
                   {{"format", 'o', "FORMAT", "Columns by letter, each as %[.][WIDTH]LETTER.", "SINFO_FORMAT"},
                    [&](Text format) { return lay_out(Layout::FromLetters(fields, format)); }},
                   Ignored({"hide"}),
                   {{"iterate", 'i', "SECONDS", "List again and again."},
                    [&](Text seconds) { return ReadInterval(seconds, options.interval); }},
                   JsonOption(options.json),
                   {{"list-reasons", 'R', "", "Say why nodes are down or drained."}, &options.reasons},
                   Ignored({"local"}),
                   {{"long", 'l', "", "Show more columns."}, &options.is_long},
                   Ignored({"noconvert"}),
                   {{"Node", 'N', "", "A row for each node in each partition."}, &options.by_node},
                   {{"nodes", 'n', "NODES", "Only these nodes."}, &nodes},
                   {{"noheader", 'h', "", "Leave out the header."}, &options.no_header},
                   {{"partition", 'p', "LIST", "Only these partitions.", "SINFO_PARTITION"}, &partitions},
                   {{"reservation", 'T', "", "List the reservations."}, &options.reservations},
                   {{"responding", 'r', "", "Only nodes that respond."}, &options.responding},
                   {{"sort", 'S', "FIELDS", "Order by these fields; a minus reverses one.", "SINFO_SORT"}, &sort},
                   {{"states", 't', "LIST", "Only nodes in these states."}, &states},
                   {{"summarize", 's', "", "A row for each partition."}, &options.summary},
                   Ignored({"verbose", 'v'}),
                   YamlOption()}},
      words));

  if (options.json) layout = TRY(Layout::FromNames(fields, kJsonLikeness));
  options.no_header |= options.json;
  options.layout = layout ? *std::move(layout) : TRY(Layout::FromLetters(fields, BuiltInFormat(options)));
  options.partitions = SplitList(partitions);
  for (std::string& name : TRY(ExpandHostList(nodes))) options.nodes.insert(std::move(name));
  if (states.empty()) states = options.reasons ? "down,drain" : "all";
  options.states = TRY(ParseNodeStates(states));
  if (sort.empty() && options.by_node) sort = "N";
  if (sort.empty())
    sort = std::string(options.Shows(kByPartition) ? "#P" : "") + (options.Shows(kByState) ? ",-t" : "");
  options.keys = TRY(ParseSortKeys(fields, sort));
  return options;
}

bool IsWanted(const SinfoOptions& options, const pb::NodeInfo& node) {
  return (options.nodes.empty() || options.nodes.contains(node.record().name())) && options.states(NodeState(node)) &&
         !(node.responding() ? options.dead : options.responding);
}

// What nodes must have in common to share a row.
std::vector<Cell> LikenessOf(const SinfoOptions& options, const NodeGroup& single) {
  std::vector<Cell> likeness;
  for (const Column& column : options.layout.columns) {
    if (!column.field) continue;
    const NodeField& field = NodeFields()[*column.field];
    if (field.merging == kAlways || (field.merging == kUnlessExact && !options.exact)) continue;
    likeness.emplace_back(TextOf(field.get(single)));
  }
  return likeness;
}

std::vector<NodeGroup> GroupNodes(const SinfoOptions& options, const pb::ClusterListing& cluster) {
  std::vector<NodeGroup> groups;
  std::map<std::vector<Cell>, std::size_t> group_like;
  std::set<std::pair<std::size_t, std::uint32_t>> members;
  for (const pb::PartitionInfo& partition : cluster.partitions()) {
    if (options.partitions.empty() ? partition.hidden() && !options.all
                                   : !Contains(options.partitions, partition.name()))
      continue;
    bool empty = true;
    for (const std::uint32_t index : partition.nodes()) {
      const pb::NodeInfo& node = cluster.nodes(static_cast<int>(index));
      if (!IsWanted(options, node)) continue;
      empty = false;
      const std::size_t group =
          options.by_node
              ? groups.size()
              : group_like.emplace(LikenessOf(options, {&cluster, &partition, {&node}}), groups.size()).first->second;
      if (group == groups.size()) groups.push_back({&cluster, &partition, {}});
      if (members.emplace(group, index).second) groups[group].nodes.push_back(&node);
    }
    if (empty && options.Shows(kByPartition) && !options.by_node && !options.reasons)
      groups.push_back({&cluster, &partition, {}});
  }
  return groups;
}

int ListReservationsAsJson(const pb::ClusterListing& cluster) {
  std::vector<const pb::ReservationInfo*> all;
  for (const pb::ReservationInfo& each : cluster.reservations()) all.push_back(&each);
  PrintJsonListing(cluster.cluster(), [&](JsonWriter& json) { WriteReservations(all, json); });
  return 0;
}

int ListReservations(const pb::ClusterListing& cluster, bool header) {
  std::size_t width = std::string_view("RESV_NAME").size();
  for (const pb::ReservationInfo& each : cluster.reservations())
    width = std::max(width, each.reservation().name().size());
  const auto print = [&](const auto& name, const auto&... rest) {
    Print(fmt::format("{:{}}  {:>8}  {:>19}  {:>19}  {:>11}  {}\n", name, width, rest...));
  };
  if (header && cluster.reservations().empty()) Print("No reservations in the system\n");
  if (header && !cluster.reservations().empty())
    print("RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST");
  for (const pb::ReservationInfo& each : cluster.reservations()) {
    const pb::Reservation& record = each.reservation();
    print(Printable(record.name()), each.active() ? "ACTIVE" : "INACTIVE", ShowTime(FromUnix(record.start_time())),
          ShowTime(FromUnix(record.start_time() + record.seconds())),
          FormatDuration(Seconds{record.seconds()}, DurationStyle::kPadded), OrNull(record.nodes()));
  }
  return 0;
}

int List(FieldSpecs fields, const SinfoOptions& options) {
  const OrRefusal<pb::ClusterListing> cluster = AskForCluster();
  if (!cluster) return Report(cluster.error(), "slurm_load_partitions: ");
  if (options.reservations)
    return options.json ? ListReservationsAsJson(*cluster) : ListReservations(*cluster, !options.no_header);
  const std::span<const NodeField> table = NodeFields();
  std::vector<NodeGroup> groups = GroupNodes(options, *cluster);
  SortRows(groups, options.keys, [&](const NodeGroup& group, const SortKey& key) -> Cell {
    if (!key.as_configured) return table[key.field].get(group);
    const auto& partitions = cluster->partitions();
    return std::ranges::find(partitions, group.partition->name(), &pb::PartitionInfo::name) - partitions.begin();
  });
  if (options.json) {
    PrintJsonListing(cluster->cluster(), [&](JsonWriter& json) { WriteNodeGroups(groups, json); });
    return 0;
  }
  Sheet sheet(fields, options.layout);
  for (const NodeGroup& group : groups) sheet.Add([&](std::size_t field) { return table[field].get(group); });
  sheet.Print(!options.no_header);
  return 0;
}

}  // namespace

int RunSinfo(Words words) {
  const std::vector<const FieldSpec*> fields = FieldSpecsOf(NodeFields());
  const Result<SinfoOptions> options = ReadSinfoOptions(fields, words);
  if (!options) return Fail(options.error());
  for (const std::string& name : options->layout.unknown)
    Fail({"Invalid node format specification: " + name, "--help lists the fields"});
  if (!options->cluster.empty() && !options->no_header) Print("CLUSTER: " + options->cluster + "\n");
  const bool dated = !options->no_header && (options->is_long || options->interval > 0);
  return Iterate(options->interval, dated, [&] { return List(fields, *options); });
}

}  // namespace sluice
