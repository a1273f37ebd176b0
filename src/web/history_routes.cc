// The history, accounts, users and QoS, in the shapes of slurmrestd's /slurmdb.
#include <fmt/core.h>

#include "cli/job_filter.h"
#include "cli/listing/tres_fields.h"
#include "cli/sacct/history_json.h"
#include "cli/sacctmgr/actions.h"
#include "cli/sacctmgr/directory_json.h"
#include "model/text.h"
#include "os/process.h"
#include "web/routes.h"
#include "web/samples.h"

namespace sluice {
namespace {

Result<std::int64_t> ReadMoment(const std::string& text) {
  return ToUnix(TRY(ParsePastTime(ParseNumber<std::int64_t>(text) ? "@" + text : text, Now())));
}

Result<pb::ListJobs> ReadHistoryQuery(const WebCall& call, StepPicks& steps) {
  pb::ListJobs list;
  pb::JobFilter& filter = *list.mutable_filter();
  const auto choose = [&](const std::string& name, auto add) {
    const std::string text = call.Parameter(name);
    return text.empty() ? Status() : Worded(name + " cannot be ", add(text));
  };
  const auto into = [](auto* names) { return [names](const std::string& text) { return SetNames(*names, text); }; };
  TRY(choose("account", into(filter.mutable_accounts())));
  TRY(choose("job_name", into(filter.mutable_names())));
  TRY(choose("partition", into(filter.mutable_partitions())));
  TRY(choose("qos", into(filter.mutable_qos())));
  TRY(choose("reservation", into(filter.mutable_reservations())));
  TRY(choose("node", std::bind_front(SetNodes, std::ref(filter))));
  TRY(choose("state", std::bind_front(AddStates, std::ref(filter))));
  TRY(choose("users", std::bind_front(AddUsers, std::ref(filter))));
  if (const std::string named = call.subject + call.Parameter("step"); !named.empty())
    TRY(Worded("that is not a job's id: ", steps.Add(filter, named)));

  // As with sacct: since midnight, unless jobs are named.
  pb::Window& window = *list.mutable_window();
  const std::string since = call.Parameter("start_time");
  const std::string until = call.Parameter("end_time");
  if (filter.ids().empty()) window.set_since(ToUnix(StartOfPeriod(Period::kDay, Now())));
  if (!since.empty()) window.set_since(TRY(ReadMoment(since)));
  if (!until.empty() && until != "0") window.set_until(TRY(ReadMoment(until)));
  window.set_all_attempts(call.IsSet("show_duplicates"));
  list.set_parts(kPartsOfAccountedJob | (call.IsSet("skip_steps") ? pb::BASICS : pb::ALL_STEPS));
  return list;
}

OrRefusal<> ListHistory(WebCall& call, JsonWriter& json) {
  StepPicks steps;
  const pb::ListJobs list = TRY(OrBadRequest(ReadHistoryQuery(call, steps)));
  bool found = false;
  TRY(json.Key("jobs").List([&] {
    return ForEachListedJob(list, [&](const JobView& job) {
      found = true;
      WriteAccountedJob(job, steps.StepsOf(job), "", json);
    });
  }));
  if (!found && !call.subject.empty()) return Refuse(Refusal::INVALID_JOB);
  return Ok{};
}

// As `sacctmgr --json show KIND`. The route's parameters are its conditions.
OrRefusal<> ListDirectory(WebCall& call, JsonWriter& json) {
  static const std::map<std::string, std::string_view> kConditions = {{"account", "Accounts"},
                                                                      {"admin_level", "AdminLevel"},
                                                                      {"cluster", "Clusters"},
                                                                      {"default_account", "DefaultAccount"},
                                                                      {"description", "Descriptions"},
                                                                      {"name", "Names"},
                                                                      {"parent_account", "Parents"},
                                                                      {"partition", "Partitions"},
                                                                      {"user", "Users"}};
  std::vector<std::string> words = {call.http.path.at(2)};
  if (!call.subject.empty()) words.push_back("Names=" + call.subject);
  for (const auto& [name, value] : call.http.query) {
    if (kConditions.contains(name) && !value.empty())
      words.push_back(fmt::format("{}={}", kConditions.at(name), value));
  }
  const auto put = [&](const std::string& /*cluster*/, const std::function<void(JsonWriter&)>& write) { write(json); };
  return OrBadRequest(ShowEntities({.json = true, .put_json = put}, words));
}

void SampleHistory(JsonWriter& json) {
  json.Key("jobs").List([&] { WriteAccountedJob(SampleJob(), {&SampleJob().row->steps(0)}, "", json); });
}

template <void (*write)(const pb::DirectoryListing&, const std::vector<Entry>&, JsonWriter&)>
void SampleEntry(JsonWriter& json) {
  write({}, {Entry{.coordination = {""}}}, json);
}

constexpr Route kHistoryRoutes[] = {
    {"GET", "/slurmdb/v0.0.45/jobs/", "As sacct --allusers: the jobs since midnight, unless start_time says otherwise.",
     AsDocument<ListHistory>,
     "account,disable_truncate_usage_time,end_time,job_name,node,partition,qos,reservation,show_duplicates,skip_steps,"
     "start_time,state,step,users",
     SampleHistory},
    {"GET", "/slurmdb/v0.0.45/job/{job_id}", "Show a job and its steps, whenever it ran.", AsDocument<ListHistory>, "",
     SampleHistory},
    {"GET", "/slurmdb/v0.0.45/accounts/", "List the accounts.", AsDocument<ListDirectory>,
     "description,WithAssociations,WithCoordinators", SampleEntry<WriteAccounts>},
    {"GET", "/slurmdb/v0.0.45/account/{account_name}", "Show an account.", AsDocument<ListDirectory>,
     "with_assocs,with_coords,with_deleted", SampleEntry<WriteAccounts>},
    {"GET", "/slurmdb/v0.0.45/users/", "List the users.", AsDocument<ListDirectory>,
     "admin_level,default_account,with_assocs,with_coords,with_deleted", SampleEntry<WriteUsers>},
    {"GET", "/slurmdb/v0.0.45/user/{name}", "Show a user.", AsDocument<ListDirectory>,
     "with_assocs,with_coords,with_deleted", SampleEntry<WriteUsers>},
    {"GET", "/slurmdb/v0.0.45/associations/", "List the associations.", AsDocument<ListDirectory>,
     "account,cluster,parent_account,partition,user", SampleEntry<WriteAssociations>},
    {"GET", "/slurmdb/v0.0.45/qos/", "List the QoS.", AsDocument<ListDirectory>, "name", SampleEntry<WriteQos>},
    {"GET", "/slurmdb/v0.0.45/qos/{qos}", "Show a QoS.", AsDocument<ListDirectory>, "with_deleted",
     SampleEntry<WriteQos>},
    {"GET", "/slurmdb/v0.0.45/tres/", "List the resources that are tracked.", AsDocument<ListDirectory>, "",
     [](JsonWriter& json) { WriteTres(EveryTres({}), json.Key("TRES")); }},
    {"GET", "/slurmdb/v0.0.45/clusters/", "List the one cluster.", AsDocument<ListDirectory>, "",
     [](JsonWriter& json) { WriteClusters({}, {}, std::vector<Entry>(1), json); }},
};

}  // namespace

std::span<const Route> HistoryRoutes() { return kHistoryRoutes; }

}  // namespace sluice
