#include "core/jobs/new_job.h"

#include <fmt/core.h>

#include "model/dependency.h"
#include "model/limits.h"
#include "model/submission.h"

namespace sluice {

OrRefusal<std::vector<pb::Condition>> ReadDependency(const std::string& text, History& history) {
  Result<std::vector<pb::Condition>> conditions = ParseDependency(text);
  if (!conditions) return Refuse(Refusal::INVALID_DEPENDENCY, conditions.error());
  for (const pb::Condition& condition : *conditions) {
    if (condition.kind() != pb::Condition::SINGLETON) history.standings.try_emplace(JobId{condition.parent()});
  }
  return *std::move(conditions);
}

std::string KeyOf(const pb::Submit& submit, std::uint32_t uid, int offset) {
  return fmt::format("{}:{}+{}", submit.key(), uid, offset);
}

OrRefusal<NewJob> NewJob::From(pb::Submit submit, std::uint32_t uid) {
  TRY(CheckSubmissionSize(submit));
  NewJob fresh{.hold = submit.hold()};
  if (!submit.array().empty()) {
    if (!submit.more().empty()) return Refuse(Refusal::INVALID_ARRAY, "a heterogeneous job cannot be an array");
    if (submit.request().interactive()) return Refuse(Refusal::INVALID_ARRAY, "only a batch job can be an array");
    Result<ArraySpec> array = ParseArraySpec(submit.array());
    if (!array) return Refuse(Refusal::INVALID_ARRAY, array.error());
    fresh.array = *std::move(array);
  }

  fresh.components.push_back({std::move(*submit.mutable_request())});
  *fresh.components.back().submission.mutable_submission() = std::move(*submit.mutable_submission());
  for (pb::Component& more : *submit.mutable_more()) {
    const pb::JobRequest& first = fresh.components.front().request;
    more.mutable_request()->set_interactive(first.interactive());
    more.mutable_request()->set_unattended(first.interactive());  // It ends with the first.
    first.has_requeue() ? more.mutable_request()->set_requeue(first.requeue())
                        : more.mutable_request()->clear_requeue();
    fresh.components.push_back({std::move(*more.mutable_request())});
    *fresh.components.back().submission.mutable_submission()->mutable_details() = std::move(*more.mutable_details());
  }
  std::size_t conditions = 0;
  for (int offset = 0; Component & component : fresh.components) {
    component.submission.set_key(KeyOf(submit, uid, offset++));
    pb::JobDetails& details = *component.submission.mutable_submission()->mutable_details();
    details.clear_admin_comment();
    component.conditions = TRY(ReadDependency(details.dependency(), fresh.history));
    if ((conditions += component.conditions.size()) > kMaxJobsNamed)
      return Refuse(Refusal::TOO_LARGE, fmt::format("the components may wait for {} jobs in all", kMaxJobsNamed));
  }
  return fresh;
}

}  // namespace sluice
