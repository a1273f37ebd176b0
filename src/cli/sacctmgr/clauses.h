// The words after "sacctmgr add user" and the like: names, Key=Value pairs and flags.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/listing/table.h"
#include "model/text.h"
#include "model/times.h"

namespace sluice {

// Whoever understands a clause takes it, so that what is left at the end is what no one did.
class Clauses {
 public:
  explicit Clauses(Words words);
  // Those that say which records are meant, and those that follow "set".
  static std::pair<Clauses, Clauses> WhereAndSet(Words words);

  bool empty() const { return clauses_.empty(); }

  // The values of every clause with that key, joined by commas.
  std::optional<std::string> Take(std::string_view keys, std::size_t shortest);
  // The same, where KEY+=a,b and KEY-=a,b may stand for KEY=+a,+b and KEY=-a,-b.
  std::optional<std::string> TakeSigned(std::string_view keys, std::size_t shortest);
  Result<std::optional<Time>> TakeTime(std::string_view keys, std::size_t shortest);
  std::vector<std::string> TakeList(std::string_view keys, std::size_t shortest);
  bool TakeFlag(std::string_view name, std::size_t shortest);
  // The bare words, and the values of `keys`. Flags must be taken first.
  std::vector<std::string> TakeNames(std::string_view keys);

  // The error quotes the first clause that is left.
  Status CheckAllTaken(std::string_view before, std::string_view after = {}) const;

 private:
  std::optional<std::string> Take(std::string_view keys, std::size_t shortest, bool may_have_sign);

  std::vector<std::string> clauses_;
};

using Names = std::vector<std::string>;

// Slurm's limits on which jobs gain priority by waiting, or have nodes kept for them.
inline constexpr std::string_view kUnsupportedLimits =
    "GrpJobsAccrue,MaxJobsAccrue,MaxJobsAccruePA,MaxJobsAccruePerAccount,MaxJobsAccruePU,MaxJobsAccruePerUser,"
    "MinPrioThresh,MinPrioThreshold";
// Refuses a setting or field that Slurm has and Sluice lacks, so that it does not look like a typing mistake.
Status CheckSupported(std::string_view key);

// An empty list allows all.
inline bool Allows(const Names& wanted, const std::string& name) { return wanted.empty() || Contains(wanted, name); }
std::vector<std::string> LowerEach(std::vector<std::string> names);

}  // namespace sluice
