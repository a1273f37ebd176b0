#include <fmt/format.h>

#include <unordered_map>

#include "cli/client.h"
#include "cli/job_filter.h"
#include "cli/json_output.h"
#include "cli/listing/cluster_json.h"
#include "cli/queue_output.h"
#include "cli/scontrol/actions.h"
#include "cli/scontrol/records.h"
#include "cli/submit/option_values.h"
#include "model/hostlist.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

using Options = const ScontrolOptions&;

int ShowJobs(Options options, const std::string& ids) {
  constexpr std::string_view kFailure = "slurm_load_jobs error: ";
  pb::ListJobs list;
  list.set_parts(pb::REQUESTED_RESOURCES | pb::REQUESTED_TRES | pb::SHARES | pb::DETAILS | pb::CONDITIONS);
  list.set_hidden_partitions(options.all);
  if (const Status read = ids.empty() ? Ok{} : AddIds(*list.mutable_filter(), ids); !read) {
    return Report(Refuse(Refusal::INVALID_JOB, read.error().hint), kFailure);
  }
  if (options.json) {
    const OrRefusal<> shown = PrintJobsAsJson(list, {.must_find = !ids.empty()});
    return shown ? 0 : Report(shown.error(), kFailure);
  }
  OrRefusal<JobListing> listing = AskForJobs(list);
  if (!listing) return Report(listing.error(), kFailure);
  std::vector<JobView>& jobs = listing->jobs;
  if (jobs.empty() && !ids.empty()) return Report(Refuse(Refusal::INVALID_JOB), kFailure);
  if (jobs.empty() && !options.quiet) Print("No jobs in the system\n");
  std::ranges::sort(jobs, {}, [](const JobView& view) { return view.Rank(); });
  for (const JobView& job : jobs) PrintRecord(DescribeJob(job, options.details), options.one_line);
  return 0;
}

int ShowSteps(Options options, const std::string& ids) {
  constexpr std::string_view kFailure = "slurm_get_job_steps error: ";
  pb::ListJobs list;
  list.set_parts(pb::RUNNING_STEPS);
  StepPicks picks;
  if (const Status read = ids.empty() ? Ok{} : picks.Add(*list.mutable_filter(), ids); !read) {
    return Report(Refuse(Refusal::INVALID_JOB, "write JOB or JOB.STEP"), kFailure);
  }
  if (options.json) {
    const OrRefusal<> shown = PrintStepsAsJson(list, picks, {.must_find = !ids.empty()});
    return shown ? 0 : Report(shown.error(), kFailure);
  }
  const OrRefusal<JobListing> listing = AskForJobs(list);
  if (!listing) return Report(listing.error(), kFailure);
  bool found = false;
  for (const JobView& job : listing->jobs) {
    for (const pb::Step* step : picks.StepsOf(job)) {
      PrintRecord(DescribeStep(job.job(), *step), options.one_line);
      found = true;
    }
  }
  if (!found)
    Print(ids.empty() ? "No job steps in the system\n" : fmt::format("Job step {} not found\n", Printable(ids)));
  return found || ids.empty() ? 0 : 1;
}

// `named` says what was asked for by name and is not there.
template <class Info>
int ShowAsJson(const pb::ClusterListing& cluster, void (*write)(const std::vector<const Info*>&, JsonWriter&),
               const std::vector<const Info*>& found, const OrRefusal<>& named = {}) {
  const OrRefusal<> shown = PrintJsonDocument(cluster.cluster(), [&](JsonWriter& json) {
    write(found, json);
    return named;
  });
  return shown ? 0 : Complain({shown.error().hint()});
}

int ShowNodes(Options options, const std::string& host_list) {
  Result<std::vector<std::string>> names = ExpandHostList(host_list);
  if (!names) return Fail(names.error());
  const OrRefusal<pb::ClusterListing> cluster = AskForCluster();
  if (!cluster) return Report(cluster.error(), "slurm_load_node error: ");
  std::unordered_map<std::string_view, const pb::NodeInfo*> nodes;
  for (const pb::NodeInfo& node : cluster->nodes()) {
    nodes[node.record().name()] = &node;
    if (host_list.empty()) names->push_back(node.record().name());
  }
  std::vector<const pb::NodeInfo*> found;
  std::vector<std::string> unknown;
  for (const std::string& name : *names) {
    const auto node = nodes.find(name);
    node != nodes.end() ? found.push_back(node->second) : unknown.push_back(name);
    if (options.json) continue;
    node != nodes.end() ? PrintRecord(DescribeNode(*node->second, options.details), options.one_line)
                        : Print(fmt::format("Node {} not found\n", Printable(name)));
  }
  if (!options.json) return unknown.empty() ? 0 : 1;
  if (unknown.empty()) return ShowAsJson(*cluster, WriteNodes, found);
  return ShowAsJson(
      *cluster, WriteNodes, found,
      Refuse(Refusal::INVALID_NODE_NAME, fmt::format("Node {} not found", Excerpt(FoldHostList(unknown)))));
}

int ShowPartitions(Options options, const std::string& name) {
  const OrRefusal<pb::ClusterListing> cluster = AskForCluster();
  if (!cluster) return Report(cluster.error(), "slurm_load_partitions error: ");
  std::vector<const pb::PartitionInfo*> found;
  for (const pb::PartitionInfo& partition : cluster->partitions()) {
    if (name.empty() ? !partition.hidden() || options.all : partition.name() == name) found.push_back(&partition);
  }
  OrRefusal<> named;
  if (found.empty() && !name.empty())
    named = Refuse(Refusal::INVALID_PARTITION, fmt::format("Partition {} not found", Printable(name)));
  if (options.json) return ShowAsJson(*cluster, WritePartitions, found, named);
  for (const pb::PartitionInfo* partition : found) PrintRecord(DescribePartition(*partition), options.one_line);
  if (found.empty()) Print(named ? "No partitions in the system\n" : named.error().hint() + "\n");
  return named ? 0 : 1;
}

int ShowConfig(Options options, const std::string& /*nothing*/) {
  pb::Request request;
  request.mutable_list_settings();
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return Report(reply.error(), "slurm_load_ctl_conf error: ");
  Print(fmt::format("Configuration data as of {}\n", ShowTime(Now())));
  for (const pb::Setting& setting : reply->settings().settings())
    Print(fmt::format("{:23} = {}\n", setting.key(), Printable(setting.value())));
  Print("\n");
  return Ping(options, {});
}

Result<std::vector<std::string>> HostsIn(const std::string& text) {
  if (text.empty()) return Error{"host list is empty", "name one, such as 'node[01-04]'"};
  return ExpandHostList(TRY(ReadHosts(text)));
}

int ShowHostNames(Options /*options*/, const std::string& list) {
  const auto hosts = HostsIn(
      list.empty() ? GetVariable("SLURM_JOB_NODELIST").value_or(GetVariable("SLURM_NODELIST").value_or("")) : list);
  if (!hosts) return Fail(hosts.error());
  for (const std::string& host : *hosts) Print(host + "\n");
  return 0;
}

template <bool Sorted>
int ShowHostList(Options /*options*/, const std::string& list) {
  const auto hosts = HostsIn(list);
  if (!hosts) return Fail(hosts.error());
  Print((Sorted ? FoldSortedHostList(*hosts) : FoldHostList(*hosts)) + "\n");
  return 0;
}

int ShowReservations(Options options, const std::string& name) {
  const OrRefusal<pb::ClusterListing> cluster = AskForCluster();
  if (!cluster) return Report(cluster.error(), "slurm_load_reservations error: ");
  std::vector<const pb::ReservationInfo*> found;
  for (const pb::ReservationInfo& info : cluster->reservations()) {
    if (name.empty() || info.reservation().name() == name) found.push_back(&info);
  }
  OrRefusal<> named;
  if (found.empty() && !name.empty())
    named = Refuse(Refusal::INVALID_RESERVATION, fmt::format("Reservation {} not found", Printable(name)));
  if (options.json) return ShowAsJson(*cluster, WriteReservations, found, named);
  for (const pb::ReservationInfo* info : found) PrintRecord(DescribeReservation(*info), options.one_line);
  if (found.empty()) Print(named ? "No reservations in the system\n" : named.error().hint() + "\n");
  return named ? 0 : 1;
}

int ShowLicences(Options options, const std::string& name) {
  const OrRefusal<pb::ClusterListing> cluster = AskForCluster();
  if (!cluster) return Report(cluster.error(), "slurm_load_licenses error: ");
  std::vector<const pb::LicenceInfo*> found;
  for (const pb::LicenceInfo& info : cluster->licences()) {
    if (name.empty() || info.name() == name) found.push_back(&info);
  }
  if (options.json) return ShowAsJson(*cluster, WriteLicences, found);
  if (cluster->licences().empty()) Print("No licenses configured in Slurm.\n");
  for (const pb::LicenceInfo* info : found) {
    Print(fmt::format("LicenseName={}{}Total={} Used={} Free={} Reserved={} Remote=no\n", Printable(info->name()),
                      options.one_line ? " " : "\n    ", info->total(), info->used(),
                      info->total() - std::min(info->total(), info->used()), info->reserved()));
  }
  return 0;
}

// The switch of that name, or those above the node.
int ShowTopology(Options /*options*/, const std::string& name) {
  const OrRefusal<pb::ClusterListing> cluster = AskForCluster();
  if (!cluster) return Report(cluster.error(), "slurm_load_topo error: ");
  bool found = name.empty();
  for (const pb::SwitchInfo& info : cluster->switches()) {
    const auto nodes = ExpandHostList(info.nodes());
    if (!name.empty() && info.name() != name && !(nodes && Contains(*nodes, name))) continue;
    Print(fmt::format("SwitchName={} Level={} LinkSpeed=1 Nodes={}{}\n", Printable(info.name()), info.level(),
                      info.nodes(), info.switches().empty() ? "" : " Switches=" + Printable(info.switches())));
    found = true;
  }
  return found ? 0 : Fail({"Topology information contains no switch or node named " + Excerpt(name)});
}

struct Entity {
  std::string_view name;
  std::size_t shortest;
  int (*show)(Options options, const std::string& id);
  bool refuses_json = false;
};

constexpr Entity kEntities[] = {{"configuration", 1, ShowConfig, true},
                                {"hostlist", 5, ShowHostList<false>},
                                {"hostlistsorted", 9, ShowHostList<true>},
                                {"hostnames", 5, ShowHostNames},
                                {"jobs", 1, ShowJobs},
                                {"jobid", 4, ShowJobs},
                                {"licenses", 1, ShowLicences},
                                {"nodes", 1, ShowNodes},
                                {"nodename", 5, ShowNodes},
                                {"partitions", 1, ShowPartitions},
                                {"partitionname", 10, ShowPartitions},
                                {"reservations", 1, ShowReservations},
                                {"reservationname", 12, ShowReservations},
                                {"steps", 1, ShowSteps},
                                {"topology", 1, ShowTopology, true}};

}  // namespace

int Show(Options options, Words words) {
  const auto [name, id] = Cut(words.front(), '=');
  for (const Entity& entity : kEntities) {
    if (!Abbreviates(name, entity.name, entity.shortest)) continue;
    if (options.json && entity.refuses_json) {
      return Fail({fmt::format("--json is not supported for show {}", entity.name),
                   "it is for jobs, steps, nodes, partitions, reservations, licenses and ping"});
    }
    if (words.size() <= (id ? 1 : 2))
      return entity.show(options, words.size() == 2 ? words.back() : std::string(id.value_or("")));
    return Complain({"too many arguments for keyword:show", "join several names with commas"});
  }
  return Complain({fmt::format("invalid entity:{} for keyword:show", Excerpt(name)),
                   "what can be shown: job, step, node, partition, reservation, licenses, topology, config, hostnames, "
                   "hostlist, hostlistsorted"});
}

}  // namespace sluice
