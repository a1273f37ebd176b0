// The words after "sacctmgr add user" and the like: names, Key=Value pairs and flags.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "model/result.h"

namespace sluice {

// Whether `word` is one of a comma list of names, in any case, or at least `shortest` letters of one.
bool NamesOneOf(std::string_view word, std::string_view names, std::size_t shortest);

// Whoever understands a clause takes it, so that what is left at the end is what no one did.
class Clauses {
 public:
  explicit Clauses(Words words);

  // The values of every clause with that key, joined by commas.
  std::optional<std::string> Take(std::string_view keys, std::size_t shortest);
  std::vector<std::string> TakeList(std::string_view keys, std::size_t shortest);
  bool TakeFlag(std::string_view name, std::size_t shortest);
  // The bare words, and the values of `keys`. Flags must be taken first.
  std::vector<std::string> TakeNames(std::string_view keys);

  // `words` leads the error about a clause that is left.
  Status CheckAllTaken(std::string_view words) const;

 private:
  std::vector<std::string> clauses_;
};

std::vector<std::string> LowerEach(std::vector<std::string> names);

}  // namespace sluice
