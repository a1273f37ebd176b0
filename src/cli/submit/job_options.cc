#include "cli/submit/job_options.h"

#include <fmt/format.h>

#include "model/refusal.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

using enum JobOption::Kind;

std::string At(const JobOptions& options, const std::string& text) {
  return options.where.empty() ? text : options.where + ": " + text;
}

Mistake BadValue(const JobOption& option, const std::string& value, const Error& error, const JobOptions& options) {
  const std::string_view name = option.spec.name;
  if (option.kind == kWorded) return {{error.message, At(options, error.hint)}, kBadUsage};
  const std::string hint = At(options, Explain(error));
  if (option.kind == kNumber)
    return {{fmt::format("Invalid numeric value \"{}\" for --{}.", Excerpt(value), name), hint}};
  return {{fmt::format("Invalid --{} specification", name), hint}, kBadUsage};
}

OrMistake<> CheckExclusion(const JobOption& option, JobOptions& options) {
  if (option.exclusive_group.empty()) return Ok{};
  const auto use = std::pair(options.source, option.spec.name);
  const auto [source, name] =
      std::exchange(options.last_in_group.try_emplace(option.exclusive_group, use).first->second, use);
  if (source != options.source || name == option.spec.name) return Ok{};
  return Mistake{.error = {std::string(option.exclusive_group),
                           At(options, fmt::format("keep --{} or --{}", name, option.spec.name))},
                 .label = "fatal: "};
}

}  // namespace

void JobOptions::Hint(const std::string& text) {
  constexpr int kMostHints = 20;
  if (details.hints_size() < kMostHints) details.add_hints(At(*this, text));
}

OrMistake<> Apply(const JobOption& option, std::optional<std::string> value, JobOptions& options) {
  if (option.kind == kRefused) {
    return Mistake{{fmt::format("--{} is not supported", option.spec.name),
                    At(options, "the job would not do what it asks; sbatch --help lists the options that work")}};
  }
  std::string text = std::move(value).value_or("");
  if (text.starts_with('=') && option.kind == kText) {
    options.Hint(fmt::format("the value of --{} is '{}', with the '='; a short option takes none", option.spec.name,
                             Excerpt(text)));
  } else if (option.kind != kText && option.spec.name != "export") {
    text = Trim(ReplaceAll(text.substr(text.starts_with('=') ? 1 : 0), kNoBreakSpace, " "));
  }
  TRY(CheckExclusion(option, options));
  const Status applied = option.apply(options, text);
  if (!applied) return BadValue(option, text, applied.error(), options);
  return Ok{};
}

OrMistake<> ApplyEnvironment(JobOptions& options) {
  options.source = JobOptions::Source::kEnvironment;
  for (const JobOption& option : JobOptionTable()) {
    std::optional<std::string> value =
        option.spec.variable == nullptr ? std::nullopt : GetVariable(option.spec.variable);
    if (!value) continue;
    if (!option.spec.needs_argument()) {
      if (*value == "0" || EqualsIgnoreCase(*value, "no")) continue;
      if (*value == "1" || EqualsIgnoreCase(*value, "yes")) value.reset();
    }
    options.where = option.spec.variable;
    TRY(Apply(option, value, options));
  }
  options.where.clear();
  return Ok{};
}

Mistake UnreadableOption(std::string_view word, const Error& error, const JobOptions& options) {
  constexpr std::string_view kForSrun = "it is an option of srun, not of sbatch";
  constexpr std::pair<std::string_view, std::string_view> kKnownSlips[] = {
      {"--cpu-bind", kForSrun},
      {"--cpu_bind", kForSrun},
      {"--label", kForSrun},
      {"--mpi", kForSrun},
      {"--pty", kForSrun},
      {"--share", "it is now called --oversubscribe"},
      {"--workdir", "it is now called --chdir"}};
  std::string_view hint = error.hint;
  for (const auto& [name, advice] : kKnownSlips) {
    if (Cut(word, '=').before == name) hint = advice;
  }
  return {{error.message, At(options, std::string(hint))}, kBadUsage, ""};
}

void HintAtMissingDash(std::string_view word, JobOptions& options) {
  if (!word.starts_with('-') || word.starts_with("--")) return;
  const std::string_view name = Cut(word.substr(1), '=').before;
  if (std::ranges::none_of(JobOptionTable(), [&](const JobOption& option) { return option.spec.name == name; })) return;
  options.Hint(fmt::format("{0} is read as {1} {2}; a long option needs two dashes: -{0}", Excerpt(word),
                           word.substr(0, 2), Excerpt(word.substr(2))));
}

}  // namespace sluice
