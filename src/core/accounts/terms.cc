#include "core/accounts/terms.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "model/text.h"

namespace sluice {
namespace {

using enum Bound::Measure;
using pb::Limit;
using Scope = MeterKey::Scope;

struct Rule {
  Limit::Kind kind;
  std::string_view name;
  Bound::Measure measure;
  Scope scope_in_qos;
  // In these, {0} is Assoc or QOS and {1} is the resource. Slurm words some resources' reasons differently.
  std::string_view reason;
  std::string_view for_cpus = {};
  std::string_view for_nodes = {};
  std::string_view for_memory = {};
  std::string_view for_qos = {};
};

// A job is given the reason of the first that it breaks.
constexpr Rule kRules[] = {
    {Limit::GRP_SUBMIT, "GrpSubmitJobs", kSubmitted, Scope::kQos, "{0}GrpSubmitJobsLimit"},
    {.kind = Limit::MAX_SUBMIT,
     .name = "MaxSubmitJobs",
     .measure = kSubmitted,
     .scope_in_qos = Scope::kUserInQos,
     .reason = "AssocMaxSubmitJobLimit",
     .for_qos = "QOSMaxSubmitJobPerUserLimit"},
    {Limit::MAX_SUBMIT_PER_ACCOUNT, "MaxSubmitJobsPerAccount", kSubmitted, Scope::kAccountInQos,
     "MaxSubmitJobsPerAccount"},
    {Limit::GRP_JOBS, "GrpJobs", kHeld, Scope::kQos, "{0}GrpJobsLimit"},
    {Limit::GRP_WALL, "GrpWall", kSpent, Scope::kQos, "{0}GrpWallLimit"},
    {Limit::MAX_JOBS_PER_ACCOUNT, "MaxJobsPerAccount", kHeld, Scope::kAccountInQos, "MaxJobsPerAccount"},
    {.kind = Limit::MAX_JOBS,
     .name = "MaxJobs",
     .measure = kHeld,
     .scope_in_qos = Scope::kUserInQos,
     .reason = "AssocMaxJobsLimit",
     .for_qos = "QOSMaxJobsPerUserLimit"},
    {Limit::MAX_WALL, "MaxWall", kPerJobTime, Scope::kQos, "{0}MaxWallDurationPerJobLimit"},
    {Limit::GRP_TRES_MINUTES, "GrpTRESMins", kSpent, Scope::kQos, "{0}Grp{1}Minutes", "{0}GrpCPUMinutesLimit"},
    {Limit::GRP_TRES, "GrpTRES", kHeld, Scope::kQos, "{0}Grp{1}", "{0}GrpCpuLimit", "{0}GrpNodeLimit",
     "{0}GrpMemLimit"},
    {Limit::GRP_TRES_RUN_MINUTES, "GrpTRESRunMins", kPromised, Scope::kQos, "{0}Grp{1}RunMinutes",
     "{0}GrpCPURunMinutesLimit"},
    {Limit::MAX_TRES_MINUTES, "MaxTRESMins", kPerJobTime, Scope::kQos, "{0}Max{1}MinutesPerJob",
     "{0}MaxCpuMinutesPerJobLimit"},
    {Limit::MAX_TRES, "MaxTRES", kPerJob, Scope::kQos, "{0}Max{1}PerJob", "{0}MaxCpuPerJobLimit",
     "{0}MaxNodePerJobLimit"},
    {Limit::MAX_TRES_PER_NODE, "MaxTRESPerNode", kPerNode, Scope::kQos, "{0}Max{1}PerNode"},
    {Limit::MIN_TRES, "MinTRES", kLeast, Scope::kQos, "QOSMin{1}", "QOSMinCpuNotSatisfied"},
    {Limit::MAX_TRES_PER_ACCOUNT, "MaxTRESPerAccount", kHeld, Scope::kAccountInQos, "Max{1}PerAccount"},
    {Limit::MAX_TRES_PER_USER, "MaxTRESPerUser", kHeld, Scope::kUserInQos, "QOSMax{1}PerUser", "QOSMaxCpuPerUserLimit",
     "QOSMaxNodePerUserLimit"},
    {Limit::MAX_TRES_RUN_MINUTES_PER_ACCOUNT, "MaxTRESRunMinsPerAccount", kPromised, Scope::kAccountInQos,
     "Max{1}RunMinsPerAccount"},
    {Limit::MAX_TRES_RUN_MINUTES_PER_USER, "MaxTRESRunMinsPerUser", kPromised, Scope::kUserInQos,
     "Max{1}RunMinsPerUser"},
};

std::string ReasonFor(const Rule& rule, std::size_t tres, bool of_qos) {
  std::string_view word = tres == TresIndex::kBilling ? "Billing" : "GRES";
  std::string_view special = of_qos ? rule.for_qos : "";
  if (tres == TresIndex::kCpus) std::tie(word, special) = std::pair("Cpu", rule.for_cpus);
  if (tres == TresIndex::kNodes) std::tie(word, special) = std::pair("Node", rule.for_nodes);
  if (tres == TresIndex::kMemory) std::tie(word, special) = std::pair(of_qos ? "Memory" : "Mem", rule.for_memory);
  return fmt::format(fmt::runtime(special.empty() ? rule.reason : special), of_qos ? "QOS" : "Assoc", word);
}

std::string ValueText(const Rule& rule, const Limit& limit, double value) {
  const auto whole = static_cast<std::uint64_t>(std::min(value, 1e18));
  if (rule.kind == Limit::MAX_WALL || rule.kind == Limit::GRP_WALL)
    return FormatDuration(std::chrono::minutes{static_cast<std::uint32_t>(whole)}, DurationStyle::kPadded);
  if (limit.tres().empty()) return std::to_string(whole);
  return limit.tres() + "=" + (limit.tres() == "mem" ? FormatMegabytes(whole) : std::to_string(whole));
}

class Settlement {
 public:
  Settlement(const Config& config, const Directory& directory, const TresIndex& index, const Party& party,
             const std::function<Meter&(const MeterKey&)>& meter_of)
      : config_(config), directory_(directory), index_(index), party_(party), meter_of_(meter_of) {}

  Terms Run() && {
    const std::optional<PartitionId> id = config_.FindPartition(party_.partitions);
    const PartitionConfig* partition = id ? &config_[*id] : nullptr;
    const pb::Association* association = directory_.AssociationFor(party_.user, party_.account, party_.partitions);
    const pb::Qos* own = directory_.FindQos(party_.qos);
    const pb::Qos* of_partition = partition != nullptr ? directory_.FindQos(partition->own_qos) : nullptr;
    if (association != nullptr) terms_.association = association->id();
    if (own != nullptr) ReadFlags(*own, association);
    CheckAccess(association, own, partition);

    // The first to set a limit decides it.
    std::vector<const pb::Qos*> order = {of_partition, own};
    if (own != nullptr && HasFlag(*own, "OverPartQOS")) std::swap(order[0], order[1]);
    if (own == of_partition) order.pop_back();
    for (const pb::Qos* qos : order) {
      if (qos != nullptr) Add(*qos, qos == of_partition ? partition : nullptr);
    }
    const double factor = own != nullptr && own->has_limit_factor() ? own->limit_factor() : 1;
    for (const pb::Association* above : directory_.LineageOf(association)) Add(*above, factor);
    std::stable_partition(terms_.bounds.begin(), terms_.bounds.end(),
                          [](const Bound& bound) { return bound.tres == TresIndex::kJobs; });
    return std::move(terms_);
  }

 private:
  void ReadFlags(const pb::Qos& qos, const pb::Association* association) {
    terms_.usage_factor = UsageFactorOf(qos);
    terms_.planned_factor = HasFlag(qos, "UsageFactorSafe") ? terms_.usage_factor : std::min(terms_.usage_factor, 1.0);
    terms_.reserves = !HasFlag(qos, "NoReserve");
    terms_.enforces_threshold = HasFlag(qos, "EnforceUsageThreshold");
    if (association == nullptr || qos.usage_threshold() == 0 || !config_.enforce_limits) return;
    terms_.bounds.push_back({kFairShare, TresIndex::kJobs, qos.usage_threshold(),
                             &meter_of_({Scope::kAssociation, association->id()}), "QOSUsageThreshold",
                             fmt::format("QoS {} needs a fair share of {}", qos.name(), qos.usage_threshold())});
  }

  // These were checked when each job was submitted, and may have changed since.
  void CheckAccess(const pb::Association* association, const pb::Qos* qos, const PartitionConfig* partition) {
    const auto close = [&](std::string reason, std::string text) {
      terms_.bounds.push_back({kClosed, TresIndex::kJobs, 0, nullptr, std::move(reason), std::move(text)});
    };
    if (association == nullptr && config_.require_association) close("InvalidAccount", "the user has no such account");
    if (association != nullptr &&
        (qos == nullptr || (config_.require_qos && !Contains(directory_.AllowedQos(*association), party_.qos))))
      close("InvalidQOS", "the user may not use that QoS");
    if (partition == nullptr) return;
    if (!partition->accounts.Admits([&](const auto& name) { return directory_.IsWithin(party_.account, name); }))
      close("AccountNotAllowed", "the partition is closed to that account");
    if (!partition->qos.Admits([&](const auto& name) { return name == party_.qos; }))
      close("QOSNotAllowed", "the partition is closed to that QoS");
  }

  void Add(const pb::Qos& qos, const PartitionConfig* partition) {
    terms_.denies |= HasFlag(qos, "DenyOnLimit");
    terms_.meters.push_back({Scope::kQos, qos.id()});
    ForEachLimit(qos.limits(), [&](const Rule& rule, const Limit& limit, std::size_t tres) {
      const MeterKey key{rule.scope_in_qos, qos.id(),
                         rule.scope_in_qos == Scope::kQos         ? ""
                         : rule.scope_in_qos == Scope::kUserInQos ? party_.user
                                                                  : party_.account};
      if (!Contains(terms_.meters, key)) terms_.meters.push_back(key);
      if (!decided_.emplace(rule.kind, tres).second) return;
      const bool relative = HasFlag(qos, "Relative") && IsCount(rule, tres);
      Bind(rule, limit, tres, relative ? WholeOf(tres, partition) / 100 : 1, key, "QoS " + qos.name());
    });
  }

  // A group limit binds at every level. Any other is the nearest one's, and counts the user's own jobs.
  void Add(const pb::Association& association, double factor) {
    terms_.meters.push_back({Scope::kAssociation, association.id()});
    ForEachLimit(association.limits(), [&](const Rule& rule, const Limit& limit, std::size_t tres) {
      if (IsGroupLimit(limit) ? decided_.contains({rule.kind, tres}) : !decided_.emplace(rule.kind, tres).second)
        return;
      Bind(rule, limit, tres, IsCount(rule, tres) ? factor : 1,
           {Scope::kAssociation, IsGroupLimit(limit) ? association.id() : terms_.association}, Describe(association));
    });
  }

  static bool IsCount(const Rule& rule, std::size_t tres) {
    return tres != TresIndex::kJobs && !Bound{rule.measure}.counts_time();
  }

  template <class Visit>
  void ForEachLimit(const google::protobuf::RepeatedPtrField<Limit>& limits, Visit visit) const {
    if (!config_.enforce_limits) return;
    for (const Rule& rule : kRules) {
      for (const Limit& limit : limits) {
        if (const auto tres = limit.kind() == rule.kind ? index_.Find(limit.tres()) : std::nullopt)
          visit(rule, limit, *tres);
      }
    }
  }

  void Bind(const Rule& rule, const Limit& limit, std::size_t tres, double scale, const MeterKey& key,
            const std::string& owner) {
    const double value = std::floor(static_cast<double>(limit.value()) * scale + 1e-6);
    Bound bound{rule.measure,
                tres,
                value,
                nullptr,
                ReasonFor(rule, tres, key.scope != Scope::kAssociation),
                fmt::format("{} has {}={}", owner, rule.name, ValueText(rule, limit, value))};
    if (bound.counts_time()) bound.value *= 60;
    if (rule.measure <= kSpent) bound.meter = &meter_of_(key);
    terms_.bounds.push_back(std::move(bound));
  }

  // Of the partition, or else of the cluster.
  double WholeOf(std::size_t tres, const PartitionConfig* partition) const {
    Tres whole;
    if (partition == nullptr) {
      for (const NodeConfig& node : config_.nodes) whole.Add(node);
      return index_.AmountsOf(whole, whole.cpus)[tres];
    }
    for (const NodeId node : partition->nodes) whole.Add(config_[node]);
    return index_.AmountsOf(whole, BillingOf(whole, *partition, config_))[tres];
  }

  const Config& config_;
  const Directory& directory_;
  const TresIndex& index_;
  const Party& party_;
  const std::function<Meter&(const MeterKey&)>& meter_of_;
  Terms terms_{.safe = config_.safe_limits};
  std::set<std::pair<Limit::Kind, std::size_t>> decided_;
};

}  // namespace

Terms TermsFor(const Config& config, const Directory& directory, const TresIndex& index, const Party& party,
               const std::function<Meter&(const MeterKey&)>& meter_of) {
  return Settlement(config, directory, index, party, meter_of).Run();
}

// It must name all that Settlement reads of the configuration.
bool KeepsTerms(const Config& before, const Config& after, const Directory& directory, const std::string& partition) {
  const auto basis = [&](const Config& config) {
    const std::optional<PartitionId> id = config.FindPartition(partition);
    return std::tuple(
        config.enforce_limits, config.safe_limits, config.require_association, config.require_qos,
        id ? std::optional(std::tie(config[*id].own_qos, config[*id].accounts, config[*id].qos)) : std::nullopt);
  };
  const auto depends_on_nodes = [](const auto& entry) { return HasFlag(entry.second, "Relative"); };
  return basis(before) == basis(after) && std::ranges::none_of(directory.qos(), depends_on_nodes);
}

bool HasFlag(const pb::Qos& qos, std::string_view flag) { return Contains(qos.flags(), flag); }

}  // namespace sluice
