#include "config/accounting_keys.h"

namespace sluice {
namespace {

Status ReadPriorityType(PriorityPolicy& policy, const Reading& reading) {
  policy.multifactor = TRY(ParseChoice(reading.plugin(), "multifactor,basic")) == 0;
  return Ok{};
}

Status ReadFlags(PriorityPolicy& policy, const Reading& reading) {
  for (const std::string& word : SplitList(Upper(reading.value()))) {
    if (FindName("ACCRUE_ALWAYS,MAX_TRES,MAX_TRES_GRES,NO_NORMAL_ALL,NO_NORMAL_ASSOC,NO_NORMAL_PART,NO_NORMAL_QOS,"
                 "NO_NORMAL_TRES,SMALL_RELATIVE_TO_TIME",
                 word)) {
      policy.flags.insert(word);
    } else {
      FindName("FAIR_TREE,CALCULATE_RUNNING", word) ? reading.NotNeeded(word) : reading.NotBuilt(word);
    }
  }
  return Ok{};
}

Status ReadResetPeriod(PriorityPolicy& policy, const Reading& reading) {
  const std::size_t choice = TRY(ParseChoice(reading.value(), "DAILY,WEEKLY,MONTHLY,QUARTERLY,YEARLY,NONE,NOW"));
  policy.reset_period.reset();
  if (choice <= static_cast<std::size_t>(Period::kYear)) policy.reset_period = static_cast<Period>(choice);
  return EqualsIgnoreCase(reading.value(), "NOW") ? reading.NotBuilt(reading.value()) : Ok{};
}

constexpr Key<PriorityPolicy> kPriorityKeys[] = {
    {"PriorityCalcPeriod", kInto<&PriorityPolicy::calc_period, ParseDuration>, "00:05:00"},
    {"PriorityDecayHalfLife", kInto<&PriorityPolicy::half_life, ParseDuration>, "7-00:00:00"},
    {"PriorityFavorSmall", kInto<&PriorityPolicy::favor_small, ParseBoolean>, "No"},
    {"PriorityFlags", ReadFlags},
    {"PriorityMaxAge", kInto<&PriorityPolicy::max_age, ParseDuration>, "7-00:00:00"},
    {"PriorityType", ReadPriorityType, "priority/multifactor"},
    {"PriorityUsageResetPeriod", ReadResetPeriod, "NONE"},
    {"PriorityWeightAge", kInto<&PriorityPolicy::age_weight, ParseCount>, "0"},
    {"PriorityWeightAssoc", kInto<&PriorityPolicy::association_weight, ParseCount>, "0"},
    {"PriorityWeightFairShare", kInto<&PriorityPolicy::fair_share_weight, ParseCount>, "0"},
    {"PriorityWeightJobSize", kInto<&PriorityPolicy::size_weight, ParseCount>, "0"},
    {"PriorityWeightPartition", kInto<&PriorityPolicy::partition_weight, ParseCount>, "0"},
    {"PriorityWeightQOS", kInto<&PriorityPolicy::qos_weight, ParseCount>, "0"},
    {"PriorityWeightTRES", kInto<&PriorityPolicy::tres_weights, ParseTresWeights>, "(null)"},
};

// As in slurmdbd.conf, a bare number is of months. A month counts as the longest, so that nothing goes early.
Result<std::optional<Seconds>> ParseRetention(std::string_view text) {
  constexpr std::pair<std::string_view, Seconds> kUnits[] = {
      {"months", std::chrono::days{31}}, {"days", std::chrono::days{1}}, {"hours", std::chrono::hours{1}}};
  if (EqualsIgnoreCase(text, "NONE")) return std::nullopt;
  const auto count = ParseNumber<std::uint32_t>(ConsumeAny(text, kDigits));
  for (const auto& [name, unit] : kUnits) {
    if (count > 0U && (text.empty() || Abbreviates(text, name))) return *count * unit;
  }
  return Error{"expected a number of months, or a length such as 90days or 12hours"};
}

constexpr Key<Retention> kRetentionKeys[] = {
    {"PurgeEventAfter", kInto<&Retention::events, ParseRetention>, "NONE"},
    {"PurgeJobAfter", kInto<&Retention::jobs, ParseRetention>, "NONE"},
    {"PurgeTXNAfter", kInto<&Retention::transactions, ParseRetention>, "NONE"},
    {"PurgeUsageAfter", kInto<&Retention::usage, ParseRetention>, "NONE"},
};

}  // namespace

std::span<const Key<PriorityPolicy>> PriorityKeys() { return kPriorityKeys; }
std::span<const Key<Retention>> RetentionKeys() { return kRetentionKeys; }

Result<std::map<std::string, double>> ParseTresWeights(std::string_view text) {
  std::map<std::string, double> weights;
  for (const std::string& item : SplitList(Lower(text))) {
    const auto [name, value] = Cut(item, '=');
    std::string_view unit = value.value_or("");
    const auto weight = ParseNumber<double>(ConsumeAny(unit, "-0123456789."));
    const auto per = unit.empty() ? Result<Megabytes>(Megabytes{1}) : ParseMegabytes(fmt::format("1{}", unit));
    if (!weight || !per) return Error{fmt::format("'{}' is not NAME=WEIGHT", Excerpt(item))};
    weights[std::string(name)] = *weight / static_cast<double>(*per);
  }
  return weights;
}

}  // namespace sluice
