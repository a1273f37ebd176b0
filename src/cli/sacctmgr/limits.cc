#include "cli/sacctmgr/limits.h"

#include <fmt/format.h>

#include "model/accounts.h"
#include "model/gres.h"
#include "model/sizes.h"
#include "model/text.h"
#include "model/times.h"

namespace sluice {
namespace {

using enum LimitField::Form;
using pb::Limit;

constexpr LimitField kFields[] = {
    {"GrpCPUMins", "GrpCPUMins", 11, Limit::GRP_TRES_MINUTES, kCount, "", false, "cpu"},
    {"GrpCPUs", "GrpCPUs", 8, Limit::GRP_TRES, kCount, "", false, "cpu"},
    {"GrpJobs", "GrpJobs", 7, Limit::GRP_JOBS, kCount,
     "association.max.jobs.per.count,qos.limits.max.active_jobs.count"},
    {"GrpMem", "GrpMemory", 7, Limit::GRP_TRES, kCount, "", false, "mem"},
    {"GrpNodes", "GrpNodes", 8, Limit::GRP_TRES, kCount, "", false, "node"},
    {"GrpSubmit", "GrpSubmitJobs", 9, Limit::GRP_SUBMIT, kCount,
     "association.max.jobs.per.submitted,qos.limits.max.jobs.count"},
    {"GrpTRES", "GrpTRES", 13, Limit::GRP_TRES, kTres, "association.max.tres.total,qos.limits.max.tres.total"},
    {"GrpTRESMins", "GrpTRESMins", 13, Limit::GRP_TRES_MINUTES, kTres,
     "association.max.tres.group.minutes,qos.limits.max.tres.minutes.total"},
    {"GrpTRESRunMins", "GrpTRESRunMins", 13, Limit::GRP_TRES_RUN_MINUTES, kTres,
     "association.max.tres.group.active,qos.limits.max.tres.minutes.per.qos"},
    {"GrpWall", "GrpWall", 11, Limit::GRP_WALL, kWall,
     "association.max.per.account.wall_clock,qos.limits.max.wall_clock.per.qos"},
    {"MaxCPUMins", "MaxCPUMins,MaxCPUMinsPerJob", 11, Limit::MAX_TRES_MINUTES, kCount, "", false, "cpu"},
    {"MaxCPUs", "MaxCPUs,MaxCPUsPerJob", 8, Limit::MAX_TRES, kCount, "", false, "cpu"},
    {"MaxCPUsPU", "MaxCPUsPerUser", 9, Limit::MAX_TRES_PER_USER, kCount, "", true, "cpu"},
    {"MaxJobs", "MaxJobs", 7, Limit::MAX_JOBS, kCount, "association.max.jobs.active"},
    {"MaxJobsPA", "MaxJobsPerAccount", 9, Limit::MAX_JOBS_PER_ACCOUNT, kCount,
     "qos.limits.max.jobs.active_jobs.per.account", true},
    {"MaxJobsPU", "MaxJobsPerUser", 9, Limit::MAX_JOBS, kCount, "qos.limits.max.jobs.active_jobs.per.user", true},
    {"MaxNodes", "MaxNodes,MaxNodesPerJob", 8, Limit::MAX_TRES, kCount, "", false, "node"},
    {"MaxNodesPU", "MaxNodesPerUser", 10, Limit::MAX_TRES_PER_USER, kCount, "", true, "node"},
    {"MaxSubmit", "MaxSubmitJobs", 9, Limit::MAX_SUBMIT, kCount, "association.max.jobs.total"},
    {"MaxSubmitPA", "MaxSubmitJobsPerAccount,MaxSubmitJobsPA", 11, Limit::MAX_SUBMIT_PER_ACCOUNT, kCount,
     "qos.limits.max.jobs.per.account", true},
    {"MaxSubmitPU", "MaxSubmitJobsPerUser,MaxSubmitJobsPU", 11, Limit::MAX_SUBMIT, kCount,
     "qos.limits.max.jobs.per.user", true},
    {"MaxTRES", "MaxTRESPerJob,MaxTRESPJ", 13, Limit::MAX_TRES, kTres,
     "association.max.tres.per.job,qos.limits.max.tres.per.job"},
    {"MaxTRESMins", "MaxTRESMinsPerJob", 13, Limit::MAX_TRES_MINUTES, kTres,
     "association.max.tres.minutes.per.job,qos.limits.max.tres.minutes.per.job"},
    {"MaxTRESPA", "MaxTRESPerAccount", 13, Limit::MAX_TRES_PER_ACCOUNT, kTres, "qos.limits.max.tres.per.account", true},
    {"MaxTRESPerNode", "MaxTRESPerNode,MaxTRESPN", 14, Limit::MAX_TRES_PER_NODE, kTres,
     "association.max.tres.per.node,qos.limits.max.tres.per.node"},
    {"MaxTRESPU", "MaxTRESPerUser", 13, Limit::MAX_TRES_PER_USER, kTres, "qos.limits.max.tres.per.user", true},
    {"MaxTRESRunMinsPA", "MaxTRESRunMinsPerAccount", 22, Limit::MAX_TRES_RUN_MINUTES_PER_ACCOUNT, kTres,
     "qos.limits.max.tres.minutes.per.account", true},
    {"MaxTRESRunMinsPU", "MaxTRESRunMinsPerUser", 22, Limit::MAX_TRES_RUN_MINUTES_PER_USER, kTres,
     "qos.limits.max.tres.minutes.per.user", true},
    {"MaxWall", "MaxWall,MaxWallDurationPerJob", 11, Limit::MAX_WALL, kWall,
     "association.max.jobs.per.wall_clock,qos.limits.max.wall_clock.per.job"},
    {"MinCPUs", "MinCPUs,MinCPUsPerJob", 8, Limit::MIN_TRES, kCount, "", true, "cpu"},
    {"MinTRES", "MinTRESPerJob", 13, Limit::MIN_TRES, kTres, "qos.limits.min.tres.per.job", true},
};

// `sign` is + or - to move the limit, and otherwise 0.
Status SetOne(Limits& limits, const LimitField& field, std::string_view tres, std::string_view text, char sign = 0) {
  const auto is_it = [&](const Limit& old) { return old.kind() == field.kind && old.tres() == tres; };
  std::optional<std::uint64_t> old;
  if (const auto found = std::find_if(limits.begin(), limits.end(), is_it); found != limits.end()) {
    old = found->value();
    limits.erase(found);
  }
  if (text == "-1" && sign == 0) return Ok{};
  std::uint64_t value = 0;
  if (field.form != kWall) {
    value = TRY(tres == "mem" ? ParseMegabytes(text) : ParseGresCount(text));
  } else if (text != "0") {
    const TimeLimit time = TRY(ParseTimeLimit(text));
    if (time.unlimited()) return Ok{};
    value = time.minutes();
  }
  // No limit is not a limit of 0: adding to it must not impose one.
  if (sign != 0 && !old)
    return Error{fmt::format("it has no limit of its own on {} to move", tres), "set one first, with = and no sign"};
  if (sign == '-' && *old < value) return Error{fmt::format("the limit on {} is less than {}", tres, Excerpt(text))};
  Limit& limit = *limits.Add();
  limit.set_kind(field.kind);
  limit.set_tres(std::string(tres));
  limit.set_value(sign == 0 ? value : sign == '+' ? *old + value : *old - value);
  return Ok{};
}

std::string ShowOne(const Limit& limit, LimitField::Form form) {
  if (form == kWall)
    return FormatTimeLimit(TimeLimit{static_cast<std::uint32_t>(limit.value())}, DurationStyle::kPadded);
  return limit.tres() == "mem" ? FormatMegabytes(limit.value()) : std::to_string(limit.value());
}

}  // namespace

std::span<const LimitField> LimitFields() { return kFields; }

Status LimitField::Set(Limits& limits, const std::string& text) const {
  if (form != kTres) return SetOne(limits, *this, tres, text);
  if (text == "-1") {
    limits.erase(std::remove_if(limits.begin(), limits.end(), [&](const Limit& old) { return old.kind() == kind; }),
                 limits.end());
    return Ok{};
  }
  for (const std::string& item : SplitList(Lower(text))) {
    const char sign = Adjusts(item) ? item.front() : '\0';
    const auto [name, amount] = Cut(std::string_view(item).substr(sign != 0 ? 1 : 0), '=');
    const bool known =
        Contains(Split("cpu,mem,node,billing", ','), name) || name.starts_with("gres/") || name.starts_with("license/");
    if (!known || !amount)
      return Error{fmt::format("'{}' is not RESOURCE=COUNT", Excerpt(item)),
                   "write, for instance, cpu=8,mem=16G,gres/gpu=2"};
    TRY(SetOne(limits, *this, name, *amount, sign));
  }
  return Ok{};
}

std::string LimitField::Show(const Limits& limits) const {
  std::vector<std::string> items;
  for (const Limit& limit : limits) {
    if (limit.kind() != kind || (form != kTres && limit.tres() != tres)) continue;
    items.push_back((form == kTres ? limit.tres() + "=" : "") + ShowOne(limit, form));
  }
  std::ranges::sort(items);
  return Join(items);
}

}  // namespace sluice
