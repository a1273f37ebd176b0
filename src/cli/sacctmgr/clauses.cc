#include "cli/sacctmgr/clauses.h"

#include "os/process.h"

namespace sluice {

namespace {

std::string_view Unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() > 1 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

Clauses::Clauses(Words words) {
  for (const std::string& word : words) {
    if (!EqualsIgnoreCase(word, "where") && !EqualsIgnoreCase(word, "set")) clauses_.push_back(word);
  }
}

std::pair<Clauses, Clauses> Clauses::WhereAndSet(Words words) {
  std::vector<std::string> conditions;
  std::vector<std::string> settings;
  for (bool sets = false; const std::string& word : words) {
    sets = EqualsIgnoreCase(word, "set") || (sets && !EqualsIgnoreCase(word, "where"));
    (sets ? settings : conditions).push_back(word);
  }
  return {Clauses(conditions), Clauses(settings)};
}

std::optional<std::string> Clauses::Take(std::string_view keys, std::size_t shortest) {
  return Take(keys, shortest, false);
}
std::optional<std::string> Clauses::TakeSigned(std::string_view keys, std::size_t shortest) {
  return Take(keys, shortest, true);
}

Result<std::optional<Time>> Clauses::TakeTime(std::string_view keys, std::size_t shortest) {
  const std::optional<std::string> text = Take(keys, shortest);
  if (!text) return std::nullopt;
  const Result<Time> time = ParsePastTime(*text, Now());
  if (!time) return Error{"Invalid time specification: " + Excerpt(*text), time.error().hint};
  return *time;
}

std::optional<std::string> Clauses::Take(std::string_view keys, std::size_t shortest, bool may_have_sign) {
  std::vector<std::string> values;
  std::erase_if(clauses_, [&](const std::string& clause) {
    auto [key, value] = Cut(clause, '=');
    const bool has_sign = may_have_sign && (key.ends_with('+') || key.ends_with('-'));
    const std::string sign(has_sign ? key.substr(key.size() - 1) : "");
    if (!value || !NamesOneOf(key.substr(0, key.size() - sign.size()), keys, shortest)) return false;
    values.push_back(sign + ReplaceAll(Unquoted(*value), ",", "," + sign));
    return true;
  });
  return values.empty() ? std::nullopt : std::optional(Join(values));
}

std::vector<std::string> Clauses::TakeList(std::string_view keys, std::size_t shortest) {
  const std::optional<std::string> text = Take(keys, shortest);
  std::vector<std::string> items = SplitList(text.value_or(""));
  if (text && items.empty()) items.emplace_back();  // Or User="$unset" would mean everyone.
  return items;
}

bool Clauses::TakeFlag(std::string_view name, std::size_t shortest) {
  return std::erase_if(clauses_, [&](const std::string& clause) { return Abbreviates(clause, name, shortest); }) > 0;
}

std::vector<std::string> Clauses::TakeNames(std::string_view keys) {
  for (std::string& clause : clauses_) {
    if (!Contains(clause, '=')) clause.insert(0, std::string(Cut(keys, ',').before) + "=");
  }
  return TakeList(keys, 1);
}

Status Clauses::CheckAllTaken(std::string_view before, std::string_view after) const {
  if (clauses_.empty()) return Ok{};
  TRY(CheckSupported(Cut(clauses_.front(), '=').before));
  return Error{std::string(before) + Excerpt(clauses_.front()) + std::string(after)};
}

Status CheckSupported(std::string_view key) {
  if (NamesOneOf(key, kUnsupportedLimits, 8))
    return Error{" " + Excerpt(key) + " is not supported",
                 "MaxSubmitJobs and GrpSubmitJobs limit how many jobs may wait"};
  if (Abbreviates(key, "NewName", 3))
    return Error{" NewName is not supported", "add the new name, and then delete the old one"};
  return Ok{};
}

std::vector<std::string> LowerEach(std::vector<std::string> names) {
  for (std::string& name : names) name = Lower(name);
  return names;
}

}  // namespace sluice
