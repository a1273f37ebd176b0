// A program's options as a table: the command line, the environment and --help all read the same row.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "model/options.h"

namespace sluice {

struct Option {
  using Handler = std::function<Status(const std::string& value)>;

  OptionSpec spec;
  std::variant<bool*, std::string*, Handler> target;  // A flag to set, a value to keep, or something to do.
};

// For a flag that changes nothing here.
Option Ignored(OptionSpec spec);
// For an option of Slurm's that is not built: it is refused by name.
Option Unsupported(OptionSpec spec);

struct CommandLine {
  std::string_view usage;  // What --help prints ahead of the options.
  std::vector<Option> options;
  bool speaks_as_slurm = true;  // In --version.
};

// Applies the options' variables, then the options among `words`, and returns the operands.
// --help and --version print their text and end the process.
Result<std::vector<std::string>> ReadCommandLine(CommandLine command_line, std::span<const std::string> words);
// The same, for a program that takes no operands.
Status ReadOptions(CommandLine command_line, std::span<const std::string> words);

// These write "<program>: error: ..." and "<program>: hint: ..." to standard error.
void PrintError(std::string_view message);
void PrintHint(std::string_view hint);
// "<program>: ..."
void PrintRemark(std::string_view remark);
// Prints both parts, and returns `status` for the caller to exit with.
int Fail(const Error& error, int status = 1);
// The same, for messages that have no "<program>: error:" in Slurm.
int Complain(const Error& error);

void Print(std::string_view text);
void PrintToErrors(std::string_view text);

}  // namespace sluice
