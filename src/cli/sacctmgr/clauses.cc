#include "cli/sacctmgr/clauses.h"

#include "model/text.h"

namespace sluice {

bool NamesOneOf(std::string_view word, std::string_view names, std::size_t shortest) {
  return std::ranges::any_of(Split(names, ','), [&](std::string_view name) {
    return Abbreviates(word, name, std::min(shortest, name.size()));
  });
}

Clauses::Clauses(Words words) {
  for (const std::string& word : words) {
    if (!EqualsIgnoreCase(word, "where") && !EqualsIgnoreCase(word, "set")) clauses_.push_back(word);
  }
}

std::optional<std::string> Clauses::Take(std::string_view keys, std::size_t shortest) {
  std::vector<std::string> values;
  std::erase_if(clauses_, [&](const std::string& clause) {
    auto [key, value] = Cut(clause, '=');
    // QOS+=a,b is QOS=+a,+b.
    const std::string sign(key.ends_with('+') || key.ends_with('-') ? key.substr(key.size() - 1) : "");
    if (!value || !NamesOneOf(key.substr(0, key.size() - sign.size()), keys, shortest)) return false;
    values.push_back(sign + ReplaceAll(*value, ",", "," + sign));
    return true;
  });
  return values.empty() ? std::nullopt : std::optional(Join(values));
}

std::vector<std::string> Clauses::TakeList(std::string_view keys, std::size_t shortest) {
  return SplitList(Take(keys, shortest).value_or(""));
}

bool Clauses::TakeFlag(std::string_view name, std::size_t shortest) {
  return std::erase_if(clauses_, [&](const std::string& clause) { return Abbreviates(clause, name, shortest); }) > 0;
}

std::vector<std::string> Clauses::TakeNames(std::string_view keys) {
  std::string names = Take(keys, 1).value_or("");
  std::erase_if(clauses_, [&](const std::string& clause) {
    if (!Contains(clause, '=')) names += "," + clause;
    return !Contains(clause, '=');
  });
  return SplitList(names);
}

Status Clauses::CheckAllTaken(std::string_view words) const {
  if (clauses_.empty()) return Ok{};
  return Error{std::string(words) + Excerpt(clauses_.front())};
}

std::vector<std::string> LowerEach(std::vector<std::string> names) {
  for (std::string& name : names) name = Lower(name);
  return names;
}

}  // namespace sluice
