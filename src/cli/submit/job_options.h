// The options that describe a job. The command line, #SBATCH lines, the environment and --help all read one table.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/environment.h"
#include "model/options.h"
#include "model/times.h"
#include "proto/link.pb.h"

namespace sluice {

struct JobOption;

struct JobOptions {
  enum class Command { kSbatch, kSalloc, kSrun };
  // In rising order of precedence.
  enum class Source { kScript, kEnvironment, kCommandLine };

  pb::Resources& resources() { return *request.mutable_resources(); }
  void Hint(const std::string& text);

  std::span<const JobOption> table() const;
  bool HasOption(std::string_view name) const;

  Command command = Command::kSbatch;
  pb::JobRequest request;
  pb::JobDetails details;
  std::optional<std::string> wrap;
  std::string array;
  std::string clusters;
  std::string exports;
  std::string export_file;
  Environment variables;  // Options that only the job's steps act on are passed to them in these.
  bool help = false;
  bool hold = false;
  bool ignore_pbs = false;
  bool parsable = false;
  bool quiet = false;
  bool test_only = false;
  bool version = false;
  bool wait = false;

  // For salloc and srun.
  pb::StepRequest step;
  pb::TaskLaunch launch;
  std::optional<std::uint32_t> job;
  std::vector<std::uint32_t> het_groups;
  std::string mpi;
  std::string prolog;
  std::string epilog;
  std::optional<Seconds> immediate;
  std::optional<Seconds> straggler_wait;
  std::optional<bool> kill_on_bad_exit;
  std::optional<int> kill_command;
  bool arbitrary = false;
  bool disable_status = false;
  bool external_launcher = false;
  bool no_shell = false;
  bool pty = false;
  bool quit_on_interrupt = false;

  std::size_t component = 0;  // Of a heterogeneous job, the one that these are for.
  bool script_has_more = false;

  // Of the option that is being applied.
  Source source = Source::kScript;
  std::string where;  // "job.sh:3"

  // Options that exclude one another or add up do so only within one source. This is the last use of each such group.
  std::map<std::string_view, std::pair<Source, std::string_view>> last_in_group;
};

// Why a submission is given up before it is sent.
struct Mistake {
  Error error;
  int status = 1;
  std::string_view label = "error: ";
};

template <class T = Ok>
using OrMistake = Result<T, Mistake>;

template <class T>
OrMistake<T> OrGiveUp(Result<T> result) {
  if (!result) return Mistake{result.error()};
  return *std::move(result);
}

inline constexpr int kBadUsage = 255;

struct JobOption {
  // How a bad value is reported. Scripts match these messages.
  enum class Kind {
    kValue,    // Invalid --NAME specification
    kNumber,   // Invalid numeric value "VALUE" for --NAME.
    kWorded,   // In the words of `apply`.
    kText,     // Any value will do, even one that starts with '='.
    kRefused,  // Slurm has it, and Sluice does not.
  };

  OptionSpec spec;
  Status (*apply)(JobOptions& options, const std::string& value) = nullptr;
  Kind kind = apply == nullptr ? Kind::kRefused : Kind::kValue;
  std::string_view exclusive_group = {};  // The message for when two of the group are given.
};

OrMistake<> Apply(const JobOption& option, std::optional<std::string> value, JobOptions& options);
OrMistake<> ApplyEnvironment(const Environment& environment, JobOptions& options);
// Returns the operands: what is to be run, and its arguments.
OrMistake<std::span<const std::string>> ApplyCommandLine(std::span<const std::string> words, JobOptions& options);

// A command line that is cut at each ':' among its options.
struct ComponentWords {
  std::vector<std::span<const std::string>> options;
  std::span<const std::string> operands;
};
// Leaves in `scratch` what the last component would have.
OrMistake<ComponentWords> SplitComponents(std::span<const std::string> words, JobOptions& scratch);
// What a component inherits from the one before it: all but its partitions and resources.
JobOptions NextComponent(JobOptions previous);

// Prints it, with the hints that were gathered, and returns the status to exit with.
int Report(const Mistake& mistake, const JobOptions& options);
// Prints what --help or --version asks for, and returns whether either was given.
bool PrintHelp(std::string_view usage, const JobOptions& options);

// For a word that the scanner rejects.
Mistake UnreadableOption(std::string_view word, const Error& error, const JobOptions& options);

// Hints at a word such as -output=x, which is read as -o utput=x.
void HintAtMissingDash(std::string_view word, JobOptions& options);

}  // namespace sluice
