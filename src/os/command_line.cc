#include "os/command_line.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>

#include "model/text.h"
#include "model/version.h"
#include "os/help.h"
#include "os/process.h"

namespace sluice {
namespace {

Status Apply(const Option& option, const std::string& value) {
  if (const auto* handler = std::get_if<Option::Handler>(&option.target)) return (*handler)(value);
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    **flag = true;
  } else {
    *std::get<std::string*>(option.target) = value;
  }
  return Ok{};
}

[[noreturn]] void PrintAndExit(std::string_view text) {
  Print(text);
  std::exit(0);
}

void PrintLines(std::string_view kind, std::string_view text) {
  for (const std::string_view line : Split(text, '\n')) {
    PrintToErrors(fmt::format("{}: {}: {}\n", program_invocation_short_name, kind, Printable(line)));
  }
}

}  // namespace

Option Ignored(OptionSpec spec) {
  return {spec, [](const std::string&) -> Status { return Ok{}; }};
}

Option Unsupported(OptionSpec spec) {
  return {spec, [name = spec.name](const std::string&) -> Status {
            return Error{fmt::format("--{} is not supported", name), "--help lists the options that are"};
          }};
}

Result<std::vector<std::string>> ReadCommandLine(CommandLine command_line, std::span<const std::string> words) {
  std::vector<Option>& options = command_line.options;
  const auto help = [&](const std::string&) -> Status {
    ShowHelp({command_line.usage, SpecsOf<Option>(options)});
    std::exit(0);
  };
  const auto version = [&](const std::string&) -> Status {
    PrintAndExit(command_line.speaks_as_slurm ? fmt::format("slurm {}\n", kSlurmVersion)
                                              : fmt::format("sluice {}\n", kVersion));
  };
  options.push_back({{"version", 'V', "", "Print the version."}, version});
  options.push_back({{"usage"}, help});
  const bool h_is_taken = std::ranges::any_of(options, [](const Option& option) { return option.spec.letter == 'h'; });
  options.push_back({{"help", h_is_taken ? '\0' : 'h', "", "Print this text."}, help});

  std::vector<OptionUse> uses;
  std::vector<std::string> operands;
  for (OptionScanner scanner(SpecsOf<Option>(options), words); !scanner.done();) {
    if (std::optional<OptionUse> use = TRY(scanner.NextOption())) {
      uses.push_back(std::move(*use));
    } else if (!scanner.done()) {
      operands.push_back(scanner.TakeOperand());
    }
  }
  for (std::size_t row = 0; row < options.size(); ++row) {
    const char* variable = options[row].spec.variable;
    if (variable == nullptr || std::ranges::count(uses, row, &OptionUse::row) > 0) continue;
    if (const auto value = GetVariable(variable)) TRY(Apply(options[row], *value));
  }
  for (const OptionUse& use : uses) TRY(Apply(options[use.row], use.value.value_or("")));
  return operands;
}

Status ReadOptions(CommandLine command_line, std::span<const std::string> words) {
  const std::vector<std::string> operands = TRY(ReadCommandLine(std::move(command_line), words));
  if (operands.empty()) return Ok{};
  return Error{"Unrecognized option: " + Excerpt(operands.front()), "--help lists the options"};
}

void PrintError(std::string_view message) { PrintLines("error", message); }

void PrintRemark(std::string_view remark) {
  PrintToErrors(fmt::format("{}: {}\n", program_invocation_short_name, Printable(remark)));
}

void PrintHint(std::string_view hint) {
  if (!hint.empty()) PrintLines("hint", hint);
}

int Fail(const Error& error, int status) {
  PrintError(error.message);
  PrintHint(error.hint);
  return status;
}

int Complain(const Error& error) {
  PrintToErrors(error.message + "\n");
  PrintHint(error.hint);
  return 1;
}

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void PrintToErrors(std::string_view text) {
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace sluice
