#include "model/family.h"

#include <fmt/core.h>

#include "model/job.h"
#include "model/text.h"

namespace sluice {

void SetMembers(pb::Job& job, const IndexSet& members) {
  *job.mutable_family()->mutable_members() = members.Pack();
  job.mutable_family()->set_kind(members.size() == 1 ? pb::Family::TASK : pb::Family::FOLDED_TASKS);
}

std::string TasksOf(const pb::Job& job) {
  if (!IsFolded(job)) return std::to_string(FirstMemberOf(job));
  const std::uint32_t throttle = job.family().throttle();
  return MembersOf(job).Format() + (throttle > 0 ? fmt::format("%{}", throttle) : "");
}

std::string LabelOf(const pb::Job& job) {
  if (!job.has_family()) return std::to_string(job.id());
  if (IsFolded(job)) return fmt::format("{}_[{}]", job.family().id(), TasksOf(job));
  return fmt::format("{}{}{}", job.family().id(), IsComponent(job) ? '+' : '_', FirstMemberOf(job));
}

Result<ArraySpec> ParseArraySpec(std::string_view text) {
  text = Trim(text);
  if (text.ends_with(']') && Consume(text, "[")) text.remove_suffix(1);
  const auto [tasks, most] = Cut(text, '%');
  const auto throttle = ParseNumber<std::uint32_t>(Trim(most.value_or("0")));
  if (!throttle) return Error{"what follows the % is not a number", "0-99%4 runs four tasks at a time"};
  return ArraySpec{TRY(IndexSet::Parse(tasks)), *throttle};
}

Standing::Standing(const pb::FamilyResults& results)
    : succeeded(results.succeeded()), failed(results.failed()), last_start(FromUnix(results.last_start())) {}

pb::FamilyResults Standing::Results(JobId id) const {
  pb::FamilyResults results;
  results.set_id(id.value());
  *results.mutable_succeeded() = succeeded.Pack();
  *results.mutable_failed() = failed.Pack();
  results.set_last_start(ToUnix(last_start));
  return results;
}

void Standing::Note(const pb::Job& job) {
  const IndexSet members = MembersOf(job);
  for (IndexSet* set : {&waiting, &running, &succeeded, &failed}) set->Remove(members);
  const pb::JobState state = job.state();
  (state == pb::PENDING     ? waiting
   : !HasEnded(state)       ? running
   : state == pb::COMPLETED ? succeeded
                            : failed)
      .Add(members);
  last_start = std::max(last_start, job.has_allocation() ? StartOf(job) : FromUnix(job.outcome().end_time()));
  is_array = IsArray(job);
}

bool Standing::Has(std::uint32_t member) const {
  return waiting.Contains(member) || running.Contains(member) || succeeded.Contains(member) || failed.Contains(member);
}

}  // namespace sluice
