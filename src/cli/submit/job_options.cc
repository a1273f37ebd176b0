#include "cli/submit/job_options.h"

#include <fmt/format.h>

#include "model/limits.h"
#include "model/refusal.h"
#include "model/text.h"
#include "model/version.h"
#include "os/command_line.h"
#include "os/help.h"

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

bool JobOptions::HasOption(std::string_view name) const {
  return std::ranges::any_of(table(), [&](const JobOption& option) { return option.spec.name == name; });
}

void JobOptions::Hint(const std::string& text) {
  constexpr int kMostHints = 20;
  if (details.hints_size() < kMostHints && !Contains(details.hints(), At(*this, text)))
    details.add_hints(At(*this, text));
}

OrMistake<> Apply(const JobOption& option, std::optional<std::string> value, JobOptions& options) {
  if (option.kind == kRefused) {
    return Mistake{{fmt::format("--{} is not supported", option.spec.name),
                    At(options, "the job would not do what it asks; --help lists the options that work")}};
  }
  std::string text = std::move(value).value_or("");
  if (text.starts_with('=') && option.kind == kText) {
    options.Hint(fmt::format("the value of --{} is '{}', with the '='; a short option takes none", option.spec.name,
                             Excerpt(text)));
  } else if (option.kind != kText && option.spec.name != "export") {
    text = Trim(ReplaceAll(text.substr(text.starts_with('=') ? 1 : 0), kNoBreakSpace, " "));
    text = PlainDashes(text);
  }
  TRY(CheckExclusion(option, options));
  const Status applied = option.apply(options, text);
  if (!applied) return BadValue(option, text, applied.error(), options);
  return Ok{};
}

OrMistake<> ApplyEnvironment(const Environment& environment, JobOptions& options) {
  options.source = JobOptions::Source::kEnvironment;
  for (const JobOption& option : options.table()) {
    if (option.spec.variable == nullptr) continue;
    for (const std::string_view name : Split(option.spec.variable, ',')) {
      const auto found = environment.find(name);
      if (found == environment.end() || (found->second.empty() && option.spec.needs_argument())) continue;
      std::optional<std::string> value = found->second;
      if (!option.spec.needs_argument()) {
        if (*value == "0" || EqualsIgnoreCase(*value, "no")) {
          if (!Contains(option.spec.argument, '0')) continue;
          value = "0";
        }
        if (*value == "1" || EqualsIgnoreCase(*value, "yes")) value.reset();
      }
      options.where = name;
      // What srun finds was left by jobs and steps, one within another, and is no one's mistake.
      if (options.command == JobOptions::Command::kSrun) options.last_in_group.clear();
      TRY(Apply(option, value, options));
    }
  }
  options.where.clear();
  return Ok{};
}

OrMistake<std::span<const std::string>> ApplyCommandLine(std::span<const std::string> words, JobOptions& options) {
  options.source = JobOptions::Source::kCommandLine;
  OptionScanner scanner(SpecsOf(options.table()), words);
  while (!scanner.done()) {
    const std::string& word = words[scanner.position()];
    HintAtMissingDash(word, options);
    Result<std::optional<OptionUse>> use = scanner.NextOption();
    if (!use) return UnreadableOption(word, use.error(), options);
    if (!*use) break;
    TRY(Apply(options.table()[(*use)->row], (*use)->value, options));
  }
  return words.subspan(scanner.position());
}

OrMistake<ComponentWords> SplitComponents(std::span<const std::string> words, JobOptions& scratch) {
  ComponentWords split;
  while (true) {
    split.operands = TRY(ApplyCommandLine(words, scratch));
    split.options.push_back(words.first(words.size() - split.operands.size()));
    if (split.operands.empty() || split.operands.front() != ":") return split;
    if (std::ssize(split.options) == kMaxComponents)
      return Mistake{{fmt::format("a job may have at most {} components", kMaxComponents)}};
    words = split.operands.subspan(1);
    scratch = NextComponent(std::move(scratch));
  }
}

JobOptions NextComponent(JobOptions previous) {
  ++previous.component;
  previous.request.clear_partitions();
  previous.request.clear_resources();
  previous.step.Clear();
  previous.launch.clear_multi_program();
  previous.arbitrary = false;
  previous.last_in_group.clear();
  return previous;
}

int Report(const Mistake& mistake, const JobOptions& options) {
  for (const std::string_view line : Split(mistake.error.message, '\n')) {
    PrintToErrors(fmt::format("{}: {}{}\n", program_invocation_short_name, mistake.label, Printable(line)));
  }
  for (const std::string& hint : options.details.hints()) PrintHint(hint);
  PrintHint(mistake.error.hint);
  return mistake.status;
}

bool PrintHelp(std::string_view usage, const JobOptions& options) {
  if (options.help) ShowHelp({usage, SpecsOf(options.table())});
  if (options.version && !options.help) Print(fmt::format("slurm {}\n", kSlurmVersion));
  return options.help || options.version;
}

Mistake UnreadableOption(std::string_view word, const Error& error, const JobOptions& options) {
  constexpr std::pair<std::string_view, std::string_view> kKnownSlips[] = {
      {"--share", "it is now called --oversubscribe"}, {"--workdir", "it is now called --chdir"}};
  std::string_view hint = error.hint;
  const bool is_for_srun = word.starts_with("--") &&
                           JobOptions{.command = JobOptions::Command::kSrun}.HasOption(Cut(word.substr(2), '=').before);
  if (is_for_srun && error.message.starts_with("unrecognized")) hint = "it is an option of srun alone";
  for (const auto& [name, advice] : kKnownSlips) {
    if (Cut(word, '=').before == name) hint = advice;
  }
  return {{error.message, At(options, std::string(hint))}, kBadUsage, ""};
}

void HintAtMissingDash(std::string_view word, JobOptions& options) {
  if (!word.starts_with('-') || word.starts_with("--")) return;
  const std::string_view name = Cut(word.substr(1), '=').before;
  if (!options.HasOption(name)) return;
  options.Hint(fmt::format("{0} is read as {1} {2}; a long option needs two dashes: -{0}", Excerpt(word),
                           word.substr(0, 2), Excerpt(word.substr(2))));
}

}  // namespace sluice
