#include "config/controller_keys.h"

namespace sluice {
namespace {

template <std::vector<std::string> ControllerHooks::*list>
Status AddControllerHook(Config& config, const Reading& reading) {
  if (!MeansOff(reading.value())) (config.controller_hooks.*list).push_back(BesideTheFile(reading, reading.value()));
  return Ok{};
}

Status ReadMailProgram(Config& config, const Reading& reading) {
  config.mail.program = MeansOff(reading.value()) ? "" : BesideTheFile(reading, reading.value());
  return Ok{};
}

Status ReadMailDomain(Config& config, const Reading& reading) {
  std::string_view domain = reading.value();
  Consume(domain, "@");
  config.mail.domain = domain;
  return Ok{};
}

Status ReadMailTimeout(Config& config, const Reading& reading) {
  config.mail.timeout = Seconds{TRY(ParsePositive(reading.value()))};
  return Ok{};
}

Status ReadIdleTime(Config& config, const Reading& reading) {
  config.mail.idle_time = MeansOff(reading.value()) ? Seconds{0} : TRY(ParseDuration(reading.value()));
  return Ok{};
}

Status ReadIdleParts(Config& config, const Reading& reading) {
  for (const std::string& item : SplitList(reading.value())) {
    const auto [name, value] = Cut(item, '=');
    const std::optional<std::uint32_t> percent = ParseNumber<std::uint32_t>(value.value_or(""));
    if (!percent || *percent > 100) return Error{"expected percentages, as in cpu=40,mem=0,gpu=40"};
    config.mail.idle_below.at(TRY(ParseChoice(name, "cpu,mem,gpu"))) = *percent / 100.0;
  }
  return Ok{};
}

Status ReadSubmitPlugins(Config& config, const Reading& reading) {
  config.submit_filters.plugins.clear();
  for (const std::string& item : SplitList(reading.value())) {
    const std::string_view name = Cut(item, '/').after.value_or(item);
    if (const Result<std::size_t> known = ParseChoice(name, "lua,require_timelimit,all_partitions")) {
      config.submit_filters.plugins.push_back(static_cast<SubmitFilters::Plugin>(*known));
    } else if (!MeansOff(name)) {
      reading.NotBuilt(item);
    }
  }
  return Ok{};
}

Status ReadSubmitTimeout(Config& config, const Reading& reading) {
  config.submit_filters.timeout = Seconds{TRY(ParsePositive(reading.value()))};
  return Ok{};
}

constexpr Key<Config> kControllerKeys[] = {
    {"EpilogSlurmctld", AddControllerHook<&ControllerHooks::epilogs>, "(null)"},
    {"IdleWarningBelow", ReadIdleParts, "cpu=40,mem=40,gpu=40"},
    {"IdleWarningTime", ReadIdleTime, "0"},
    {"JobSubmitPlugins", ReadSubmitPlugins, "(null)"},
    {"JobSubmitTimeout", ReadSubmitTimeout, "5"},
    {"MailDomain", ReadMailDomain, "(null)"},
    {"MailProg", ReadMailProgram, "/usr/bin/mail"},
    {"MailTimeout", ReadMailTimeout, "120"},
    {"PrologSlurmctld", AddControllerHook<&ControllerHooks::prologs>, "(null)"},
};

}  // namespace

std::span<const Key<Config>> ControllerKeys() { return kControllerKeys; }

}  // namespace sluice
