#include "config/site_keys.h"

#include "config/accounting_keys.h"
#include "config/controller_keys.h"
#include "config/hook_keys.h"
#include "config/scheduling_keys.h"
#include "config/scratch_keys.h"
#include "config/service_keys.h"
#include "model/gres.h"
#include "model/resource_limits.h"
#include "model/step.h"

namespace sluice {
namespace {

// Of a range, only the first port is needed.
Result<std::uint32_t> ParsePort(std::string_view text) {
  if (const auto port = ParseNumber<std::uint16_t>(Cut(text, '-').before)) return *port;
  return Error{"expected a port number"};
}

Status ReadNodeParameters(Config& config, const Reading& reading) {
  for (const std::string& word : SplitList(reading.value())) {
    if (EqualsIgnoreCase(word, "config_overrides")) {
      config.trust_declarations = true;
    } else {
      reading.NotBuilt(word);
    }
  }
  return Ok{};
}

// For SlurmctldParameters, of which the rest tunes what Sluice does otherwise.
Status ReadControllerParameters(Config& config, const Reading& reading) {
  std::vector<std::string> rest;
  for (const std::string& word : SplitList(reading.value())) {
    const auto [name, value] = Cut(word, '=');
    if (!EqualsIgnoreCase(name, "node_reg_mem_percent")) {
      rest.push_back(word);
      continue;
    }
    config.enough_memory_percent = TRY(ParseCount(value.value_or("")));
    if (config.enough_memory_percent > 100) return Error{"node_reg_mem_percent is at most 100"};
  }
  if (rest.size() == SplitList(reading.value()).size()) return reading.NotNeeded();
  return rest.empty() ? Ok{} : reading.NotNeeded(Join(rest));
}

Status ReadFastSchedule(Config& config, const Reading& reading) {
  if (TRY(ParseCount(reading.value())) != 2) return reading.NotNeeded();
  config.trust_declarations = true;
  return Ok{};
}

Status ReadSelectType(Config& config, const Reading& reading) {
  config.whole_nodes = TRY(ParseChoice(reading.plugin(), "linear,cons_tres,cons_res,cray_aries,cray")) == 0;
  return Ok{};
}

Status ReadSelectParameters(Config& config, const Reading& reading) {
  for (const std::string& word : SplitList(Upper(reading.value()))) {
    if (FindName("CR_CPU,CR_CPU_MEMORY,CR_CORE,CR_CORE_MEMORY,CR_SOCKET,CR_SOCKET_MEMORY,CR_MEMORY", word)) {
      config.unit = word.starts_with("CR_SOCKET") ? Config::Unit::kSocket : Config::Unit::kCore;
      config.memory_is_consumable = word.ends_with("MEMORY");
    } else if (word == "CR_ONE_TASK_PER_CORE") {
      config.one_task_per_core = true;
    } else if (FindName("CR_CORE_DEFAULT_DIST_BLOCK,CR_PACK_NODES", word)) {
      reading.NotNeeded(word);
    } else if (FindName("CR_LLN,LL_SHARED_GRES,MULTIPLE_SHARING_GRES_PJ,ENFORCE_BINDING_GRES,ONE_TASK_PER_SHARING_GRES,"
                        "CR_NO_DIST_TOPO_BLOCK,OTHER_CONS_RES,OTHER_CONS_TRES",
                        word)) {
      reading.NotBuilt(word);
    } else {
      return Error{fmt::format("'{}' is not a parameter of any SelectType", Excerpt(word))};
    }
  }
  return Ok{};
}

Result<Config::PartitionLimits> ParsePartitionLimits(std::string_view text) {
  using enum Config::PartitionLimits;
  if (const auto enforced = ParseBoolean(text)) return *enforced ? kAny : kWait;
  return static_cast<Config::PartitionLimits>(TRY(ParseChoice(text, "NO,ANY,ALL")));
}

Status ReadEnforcement(Config& config, const Reading& reading) {
  for (const std::string& word : SplitList(Lower(reading.value()))) {
    if (MeansOff(word)) continue;
    TRY(ParseChoice(word, "associations,limits,qos,safe,wckeys,all,nojobs,nosteps,1,2"));
    config.require_association |= !FindName("nojobs,nosteps", word);
    config.require_qos |= FindName("qos,all", word).has_value();
    config.enforce_limits |= FindName("limits,safe,all,2", word).has_value();
    config.safe_limits |= FindName("safe,all", word).has_value();
    if (FindName("wckeys,nojobs,nosteps", word)) reading.NotBuilt(word);
  }
  return Ok{};
}

Status ReadTrackedTres(Config& config, const Reading& reading) {
  config.tracked_gres.clear();
  for (const std::string& name : SplitList(reading.value())) {
    if (Lower(name).starts_with("gres/")) {
      config.tracked_gres.push_back("gres/" + name.substr(std::size("gres")));
    } else if (!FindName("cpu,mem,node,billing", name)) {
      reading.NotBuilt(name);
    }
  }
  return Ok{};
}

Status ReadLimitExceptions(Config& config, const Reading& reading) {
  const std::vector<std::string> excepted = TRY(ParseResourceLimitNames(reading.value()));
  config.propagated_limits = *ParseResourceLimitNames("ALL");
  std::erase_if(config.propagated_limits, [&](const std::string& name) { return Contains(excepted, name); });
  return Ok{};
}

Status ReadGresTypes(Config& config, const Reading& reading) {
  for (const std::string& name : SplitList(reading.value())) {
    if (EqualsIgnoreCase(name, "mps")) {
      reading.NotBuilt(name);
    } else {
      config.gres_names.insert(name);
    }
  }
  return Ok{};
}

Result<std::uint32_t> ParseReturnToService(std::string_view text) {
  return static_cast<std::uint32_t>(TRY(ParseChoice(text, "0,1,2")));
}

Status ReadLaunchParameters(Config& config, const Reading& reading) {
  for (const std::string& word : SplitList(reading.value())) {
    if (EqualsIgnoreCase(word, "use_interactive_step")) {
      config.shell_on_node = true;
    } else {
      reading.NotBuilt(word);
    }
  }
  return Ok{};
}

Status ReadMpiDefault(Config& config, const Reading& reading) {
  const Result<pb::TaskLaunch::Mpi> mpi = ParseMpi(reading.plugin());
  if (!mpi) return reading.NotBuilt(reading.value());
  config.mpi = *mpi;
  return Ok{};
}

// Whether cgroups limit a job is up to cgroup.conf alone.
Status ReadTaskPlugin(Config& config, const Reading& reading) {
  config.affinity = Lower(reading.value()).find("affinity") != std::string::npos;
  return config.affinity ? Ok{} : reading.NotNeeded();
}

// For DependencyParameters and SchedulerParameters, of which the rest tunes what Sluice does otherwise.
Status ReadQueueParameters(Config& config, const Reading& reading) {
  std::vector<std::string> rest;
  for (const std::string& word : SplitList(reading.value())) {
    const auto [name, value] = Cut(word, '=');
    if (EqualsIgnoreCase(name, "kill_invalid_depend")) {
      config.cancel_if_dependency_fails = true;
    } else if (EqualsIgnoreCase(name, "max_array_tasks")) {
      config.max_array_tasks = TRY(ParseCount(value.value_or("")));
    } else if (EqualsIgnoreCase(name, "nohold_on_prolog_fail")) {
      config.hooks.holds_after_failed_prolog = false;
    } else if (!TRY(ReadSchedulerParameter(config.scheduling, name, value.value_or("")))) {
      rest.push_back(word);
    }
  }
  if (rest.size() == SplitList(reading.value()).size()) return reading.NotNeeded();
  return rest.empty() ? Ok{} : reading.NotNeeded(Join(rest));
}

Status ReadLicences(Config& config, const Reading& reading) {
  config.licences.gres.clear();
  for (const Gres& licence : TRY(ParseLicences(reading.value())))
    config.licences.gres.push_back({.name = licence.name, .count = licence.count});
  return Ok{};
}

Status ReadReconfigFlags(Config& config, const Reading& reading) {
  for (const std::string& word : SplitList(reading.value())) {
    if (!FindName("KeepPartInfo,KeepPartState", word)) reading.NotNeeded(word);
    config.keeps_partition_updates |= EqualsIgnoreCase(word, "KeepPartInfo");
    config.keeps_partition_states |= EqualsIgnoreCase(word, "KeepPartState");
  }
  return Ok{};
}

Result<IndexSet> ParseExitCodes(std::string_view text) { return text.empty() ? IndexSet() : IndexSet::Parse(text); }

constexpr Key<Config> kSiteKeys[] = {
    {"AccountingStorageEnforce", ReadEnforcement, "none"},
    {"AccountingStorageTRES", ReadTrackedTres, "cpu,mem,node,billing"},
    {"ClusterName", kInto<&Config::cluster_name, ParseLowerText>, "cluster"},
    {"DependencyParameters", ReadQueueParameters, "(null)"},
    {"DisableRootJobs", kInto<&Config::no_root_jobs, ParseBoolean>, "No"},
    {"EnforcePartLimits", kInto<&Config::partition_limits, ParsePartitionLimits>, "NO"},
    {"FastSchedule", ReadFastSchedule},
    {"FirstJobId", kInto<&Config::first_job_id, ParseCount>, "1"},
    {"GresTypes", ReadGresTypes, "(null)"},
    {"JobFileAppend", kInto<&Config::append_output, ParseBoolean>, "0"},
    {"JobRequeue", kInto<&Config::requeue, ParseBoolean>, "1"},
    {"KillOnBadExit", kInto<&Config::kill_on_bad_exit, ParseBoolean>, "0"},
    {"KillWait", kInto<&Config::kill_wait, ParseSeconds>, "30", " sec"},
    {"LaunchParameters", ReadLaunchParameters, "(null)"},
    {"Licenses", ReadLicences, "(null)"},
    {"MaxArraySize", kInto<&Config::max_array_size, ParseCount>, "1001"},
    {"MaxJobCount", kInto<&Config::max_job_count, ParseCount>, "10000"},
    {"MaxStepCount", kInto<&Config::max_step_count, ParseCount>, "40000"},
    {"MaxTasksPerNode", kInto<&Config::max_tasks_per_node, ParsePositive>, "512"},
    {"MinJobAge", kInto<&Config::min_job_age, ParseSeconds>, "300", " sec"},
    {"MpiDefault", ReadMpiDefault, "none"},
    {"OverTimeLimit", kInto<&Config::overtime, ParseOvertime>, "0", " min"},
    {"PropagateResourceLimits", kInto<&Config::propagated_limits, ParseResourceLimitNames>, "ALL"},
    {"PropagateResourceLimitsExcept", ReadLimitExceptions, "(null)"},
    {"ReconfigFlags", ReadReconfigFlags, "(null)"},
    {"RequeueExit", kInto<&Config::requeue_exit, ParseExitCodes>, "(null)"},
    {"RequeueExitHold", kInto<&Config::requeue_exit_hold, ParseExitCodes>, "(null)"},
    {"ReturnToService", kInto<&Config::return_to_service, ParseReturnToService>, "0"},
    {"SchedulerParameters", ReadQueueParameters, "(null)"},
    {"SelectType", ReadSelectType, "select/cons_tres"},
    {"SelectTypeParameters", ReadSelectParameters, "CR_CORE_MEMORY"},
    {"SlurmctldParameters", ReadControllerParameters, "(null)"},
    {"SlurmctldPort", kInto<&Config::controller_port, ParsePort>, "6817"},
    {"SlurmdParameters", ReadNodeParameters, "(null)"},
    {"SlurmdTimeout", kInto<&Config::node_timeout, ParseSeconds>, "300", " sec"},
    {"SlurmUser", kInto<&Config::slurm_user, ParseText>, "root"},
    {"TaskPlugin", ReadTaskPlugin, "(null)"},
    {"UnkillableStepTimeout", kInto<&Config::unkillable_timeout, ParseSeconds>, "60", " sec"},
    {"WaitTime", kInto<&Config::wait_time, ParseSeconds>, "0", " sec"},
};

// Plugins, daemons, paths and timers that Sluice does without.
constexpr std::string_view kNotNeeded =
    "AccountingStorageBackupHost,AccountingStorageExternalHost,AccountingStorageHost,AccountingStorageLoc,"
    "AccountingStorageParameters,AccountingStoragePass,AccountingStoragePort,AccountingStorageType,"
    "AccountingStorageUser,AccountingStoreFlags,AccountingStoreJobComment,AuthAltParameters,AuthAltTypes,AuthInfo,"
    "AuthType,"
    "BatchStartTimeout,CacheGroups,CertgenParameters,CertgenType,CertmgrParameters,CertmgrType,CheckpointType,"
    "CommunicationParameters,CompleteWait,CoreSpecPlugin,CredType,CryptoType,DataParserParameters,"
    "DebugFlags,DefaultStorageHost,DefaultStorageLoc,DefaultStoragePass,DefaultStoragePort,DefaultStorageType,"
    "DefaultStorageUser,EioTimeout,EpilogMsgTime,GetEnvTimeout,GroupUpdateForce,GroupUpdateTime,HashPlugin,"
    "FairShareDampeningFactor,HttpParserType,JobAcctGatherFrequency,JobAcctGatherParams,JobAcctGatherType,"
    "JobCheckpointDir,"
    "JobCredentialPrivateKey,JobCredentialPublicCertificate,KeepAliveTime,LaunchType,LogTimeFormat,MaxDBDMsgs,MaxJobId,"
    "MaxNodeCount,MemLimitEnforce,MessageTimeout,MsgAggregationParams,PluginDir,PrEpParameters,PrEpPlugins,"
    "ProctrackType,RoutePlugin,SchedulerAuth,SchedulerPort,SchedulerRootFilter,"
    "SlurmctldAddr,SlurmctldDebug,SlurmctldLogFile,SlurmctldPidFile,SlurmctldSyslogDebug,"
    "SlurmctldTimeout,SlurmdDebug,SlurmdLogFile,SlurmdPidFile,SlurmdPort,SlurmdSpoolDir,SlurmdSyslogDebug,SlurmdUser,"
    "SlurmSchedLogFile,SlurmSchedLogLevel,SrunPortRange,StateSaveLocation,TaskPluginParam,TCPTimeout,"
    "TLSParameters,TLSType,TreeWidth,UrlParserType";

constexpr std::string_view kNotBuilt =
    "AcctGatherEnergyType,AcctGatherFilesystemType,AcctGatherInfinibandType,AcctGatherInterconnectType,"
    "AcctGatherNodeFreq,AcctGatherProfileType,AllowSpecResourcesUsage,"
    "BcastExclude,BcastParameters,BurstBufferType,CliFilterParameters,CliFilterPlugins,CpuFreqDef,CpuFreqGovernors,"
    "ExtSensorsFreq,ExtSensorsType,"
    "FederationParameters,GpuFreqDef,"
    "InactiveLimit,InteractiveStepOptions,JobCompHost,JobCompLoc,JobCompParams,JobCompPass,JobCompPort,JobCompType,"
    "JobCompUser,Layouts,LicenseParameters,"
    "MaxBatchRequeue,MCSParameters,MCSPlugin,MetricsParameters,MetricsType,MpiParams,"
    "NodeFeaturesPlugins,PlugStackConfig,PowerParameters,PowerPlugin,PreemptParameters,"
    "PriorityParameters,PrioritySiteFactorParameters,PrioritySiteFactorPlugin,"
    "PropagatePrioProcess,RebootProgram,"
    "ResumeFailProgram,ResumeProgram,ResumeRate,ResumeTimeout,ResvEpilog,ResvProlog,"
    "SallocDefaultCommand,SbcastParameters,SchedulerTimeSlice,ScronParameters,SlurmctldPlugstack,"
    "SlurmctldPrimaryOffProg,SlurmctldPrimaryOnProg,SuspendExcNodes,SuspendExcParts,"
    "SuspendExcStates,SuspendProgram,SuspendRate,SuspendTime,SuspendTimeout,SwitchParameters,SwitchType,"
    "TrackWCKey,UsePAM,VSizeFactor,X11Parameters";

Result<double> ParsePercent(std::string_view text) {
  if (const auto percent = ParseNumber<double>(text); percent && *percent >= 0 && *percent <= 10'000) return *percent;
  return Error{"expected a percentage, without the % sign"};
}

template <auto set, auto parse>
Status Confine(pb::Confinement& confinement, const Reading& reading) {
  (confinement.*set)(TRY(parse(reading.value())));
  return Ok{};
}

constexpr Key<pb::Confinement> kCgroupKeys[] = {
    {"AllowedRAMSpace", Confine<&pb::Confinement::set_memory_percent, ParsePercent>},
    {"AllowedSwapSpace", Confine<&pb::Confinement::set_swap_percent, ParsePercent>},
    {"ConstrainCores", Confine<&pb::Confinement::set_cores, ParseBoolean>},
    {"ConstrainDevices", Confine<&pb::Confinement::set_devices, ParseBoolean>},
    {"ConstrainRAMSpace", Confine<&pb::Confinement::set_memory, ParseBoolean>},
    {"ConstrainSwapSpace", Confine<&pb::Confinement::set_swap, ParseBoolean>},
    {"MinRAMSpace", Confine<&pb::Confinement::set_min_memory_megabytes, ParseMegabytes>},
};

constexpr KeyTable<pb::Confinement> kCgroupTable{
    .keys = kCgroupKeys,
    .not_needed =
        "AllowedDevicesFile,AllowedKmemSpace,CgroupAutomount,CgroupMountpoint,CgroupPlugin,CgroupReleaseAgentDir,"
        "CgroupSlice,ConstrainKmemSpace,EnableControllers,IgnoreSystemd,IgnoreSystemdOnFailure,MaxKmemPercent,"
        "MinKmemSpace,SignalChildrenProcesses,SystemdTimeout,TaskAffinity",
    .not_built = "EnableExtraControllers,MaxRAMPercent,MaxSwapPercent,MemorySwappiness"};

Result<std::string_view> ReadIntoItsPart(const ConfigPair& pair, Config& config) {
  if (FindKey(JobDefaultKeys(), pair.key) != nullptr)
    return ReadPair<JobDefaults>({JobDefaultKeys()}, pair, config.defaults, config.notices);
  if (FindKey(PriorityKeys(), pair.key) != nullptr)
    return ReadPair<PriorityPolicy>({PriorityKeys()}, pair, config.priority, config.notices);
  if (FindKey(RetentionKeys(), pair.key) != nullptr)
    return ReadPair<Retention>({RetentionKeys()}, pair, config.retention, config.notices);
  if (FindKey(SchedulingKeys(), pair.key) != nullptr)
    return ReadPair<SchedulingPolicy>({SchedulingKeys()}, pair, config.scheduling, config.notices);
  if (FindKey(HookKeys(), pair.key) != nullptr)
    return ReadPair<HookPolicy>({HookKeys()}, pair, config.hooks, config.notices);
  if (FindKey(ScratchKeys(), pair.key) != nullptr)
    return ReadPair<ScratchPolicy>({ScratchKeys()}, pair, config.scratch, config.notices);
  if (FindKey(ControllerKeys(), pair.key) != nullptr)
    return ReadPair<Config>({ControllerKeys()}, pair, config, config.notices);
  if (FindKey(ServiceKeys(), pair.key) != nullptr)
    return ReadPair<Config>({ServiceKeys()}, pair, config, config.notices);
  std::vector<std::string_view> elsewhere;
  for (const auto& key : ServiceKeys()) elsewhere.push_back(key.name);
  for (const auto& key : ControllerKeys()) elsewhere.push_back(key.name);
  for (const auto& key : HookKeys()) elsewhere.push_back(key.name);
  for (const auto& key : ScratchKeys()) elsewhere.push_back(key.name);
  for (const auto& key : SchedulingKeys()) elsewhere.push_back(key.name);
  for (const auto& key : JobDefaultKeys()) elsewhere.push_back(key.name);
  for (const auto& key : PriorityKeys()) elsewhere.push_back(key.name);
  for (const auto& key : RetentionKeys()) elsewhere.push_back(key.name);
  return ReadPair<Config>({kSiteKeys, kNotNeeded, kNotBuilt, elsewhere}, pair, config, config.notices);
}

}  // namespace

Config DefaultSite() {
  Config config;
  config.propagated_limits = *ParseResourceLimitNames("ALL");
  config.hooks.health_check.set_drains(true);
  config.confinement.set_memory_percent(100);
  config.confinement.set_min_memory_megabytes(30);
  const auto show_defaults = [&](const auto& keys) {
    for (const auto& key : keys) {
      if (!key.shown_default.empty())
        config.shown[std::string(key.name)] = fmt::format("{}{}", key.shown_default, key.unit);
    }
  };
  show_defaults(kSiteKeys);
  show_defaults(ControllerKeys());
  show_defaults(ServiceKeys());
  show_defaults(HookKeys());
  show_defaults(ScratchKeys());
  show_defaults(SchedulingKeys());
  show_defaults(PriorityKeys());
  show_defaults(RetentionKeys());
  return config;
}

Status ReadSitePair(const ConfigPair& pair, Config& config) {
  const std::string_view name = TRY(ReadIntoItsPart(pair, config));
  if (name.ends_with("Pass")) return Ok{};  // Anyone may list the settings.
  const Key<Config>* key = FindKey<Config>(kSiteKeys, name);
  const std::string value = name == "SelectTypeParameters" ? Upper(pair.value) : pair.value;
  config.shown[std::string(name)] = fmt::format("{}{}", value, key != nullptr ? key->unit : "");
  return Ok{};
}

Status ReadCgroupPair(const ConfigPair& pair, Config& config) {
  config.shown[std::string(TRY(ReadPair(kCgroupTable, pair, config.confinement, config.notices)))] = pair.value;
  return Ok{};
}

}  // namespace sluice
