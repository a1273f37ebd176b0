#include "model/dependency.h"

#include <fmt/core.h>

#include "model/job_picks.h"
#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

// In the order of their numbers.
constexpr std::string_view kKinds[] = {"afterany", "after", "afterok", "afternotok", "aftercorr", "singleton"};

Error TooMany() { return {fmt::format("a dependency may name at most {} jobs and tasks", kMaxJobsNamed)}; }

// `text` is JOB[+MINUTES].
Status AddParent(pb::Condition condition, std::string_view text, std::vector<pb::Condition>& conditions) {
  const auto [job, minutes] = Cut(Cut(text, '(').before, '+');  // What squeue prints may be pasted.
  const auto delay = ParseNumber<std::uint32_t>(minutes.value_or("0"));
  const Result<JobPick> parent = JobPick::Parse(Trim(job));
  if (Trim(text).empty()) return Error{"a job's id is missing", "if it comes from a variable, that may be empty"};
  if (!parent || !delay) return Error{fmt::format("'{}' is not a job's id", Excerpt(text))};
  if (minutes && condition.kind() != pb::Condition::AFTER_START) return Error{"only after: can have +MINUTES"};
  if (conditions.size() + (parent->members ? parent->members->size() : 1) > kMaxJobsNamed) return TooMany();
  condition.set_parent(parent->id.value());
  condition.set_delay_minutes(*delay);
  if (!parent->members) {
    conditions.push_back(std::move(condition));
    return Ok{};
  }
  parent->members->ForEach([&](std::uint32_t member) { conditions.emplace_back(condition).set_member(member); });
  return Ok{};
}

Status AddTerm(std::string_view term, std::vector<pb::Condition>& conditions) {
  pb::Condition condition;
  if (!term.empty() && IsDigit(term.front())) return AddParent(condition, term, conditions);
  const auto [name, parents] = Cut(term, ':');
  const auto* kind = std::ranges::find(kKinds, Lower(Trim(Cut(name, '(').before)));
  if (kind == std::end(kKinds))
    return Error{fmt::format("'{}' is no kind of dependency", Excerpt(name)), "the kinds are " + Join(kKinds, ", ")};
  condition.set_kind(static_cast<pb::Condition::Kind>(kind - kKinds));
  if (condition.kind() == pb::Condition::SINGLETON) {
    if (parents) return Error{"singleton takes no job's id"};
    conditions.push_back(condition);
    return conditions.size() > kMaxJobsNamed ? TooMany() : Status();
  }
  for (const std::string_view parent : Split(parents.value_or(""), ':')) TRY(AddParent(condition, parent, conditions));
  return Ok{};
}

}  // namespace

Result<std::vector<pb::Condition>> ParseDependency(std::string_view text) {
  std::vector<pb::Condition> conditions;
  if (Trim(text).empty() || Trim(text) == "0") return conditions;
  const std::vector<std::string_view> alternatives = Split(text, '?');
  for (const std::string_view alternative : alternatives) {
    const std::vector<std::string> terms = SplitJobList(alternative);
    if (terms.empty()) return Error{"a part of the list is empty"};
    if (terms.size() > 1 && alternatives.size() > 1)
      return Error{"',' (all of these) and '?' (any of these) cannot be mixed"};
    for (const std::string& term : terms) TRY(AddTerm(term, conditions));
  }
  for (pb::Condition& condition : conditions) condition.set_suffices(alternatives.size() > 1);
  return conditions;
}

std::string FormatConditions(const google::protobuf::RepeatedPtrField<pb::Condition>& conditions) {
  std::string text;
  for (const pb::Condition& condition : conditions) {
    if (!text.empty()) text += condition.suffices() ? '?' : ',';
    text += pb::Condition::Kind_IsValid(condition.kind()) ? kKinds[condition.kind()] : "unknown";
    if (condition.kind() != pb::Condition::SINGLETON) text += fmt::format(":{}", condition.parent());
    if (condition.on_array()) text += condition.has_member() ? fmt::format("_{}", condition.member()) : "_*";
    if (condition.delay_minutes() > 0) text += fmt::format("+{}", condition.delay_minutes());
    text += condition.failed() ? "(failed)" : "(unfulfilled)";
  }
  return text;
}

std::string ConditionKey(std::uint32_t job, std::uint32_t position) {
  return fmt::format("{:08x}{:08x}", job, position);
}

}  // namespace sluice
