#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/listing/json.h"
#include "cli/why/inquiry.h"
#include "cli/why/sentences.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

using Diagnosis = pb::Diagnosis;

constexpr std::string_view kUsage = R"(Usage: sluice why [--json] JOB
Says why a job waits, when it should start, and what would start it now; or what ended it.
Of an array, it speaks of the tasks that wait, unless one is named, as in 42_7.)";

Json OrNothing(bool is_set, Json value) { return is_set ? std::move(value) : Json(); }

Json ToJson(const Diagnosis::InPartition& here) {
  Json exclusions = Json::array();
  for (const Diagnosis::Exclusion& each : here.exclusions()) {
    exclusions.push_back({{"cause", KeyOf(each.cause())},
                          {"count", each.count()},
                          {"nodes", each.nodes()},
                          {"detail", OrNothing(!each.detail().empty(), each.detail())},
                          {"from", OrNothing(each.has_from(), each.from())},
                          {"until", OrNothing(each.has_until(), each.until())}});
  }
  const Diagnosis::Limit& limit = here.limit();
  return {{"name", here.name()},
          {"obstacle", OrNothing(!here.obstacle().empty(), here.obstacle())},
          {"limit", OrNothing(here.has_limit(),
                              {{"text", limit.text()}, {"figures", limit.figures()}, {"lasting", limit.lasting()}})},
          {"nodes", here.nodes()},
          {"nodes_needed", here.nodes_needed()},
          {"nodes_with_room", here.nodes_with_room()},
          {"ruled_out", exclusions},
          {"jobs_ahead", here.jobs_ahead()}};
}

Json ToJson(const JobView& view, const Diagnosis& diagnosis) {
  const pb::Job& job = view.job();
  Json json = {{"job", view.Label()},
               {"state", StateNameOf(job).name},
               {"reason", view.Reason()},
               {"sentences", SayWhy(view, diagnosis)},
               {"hints", std::vector(view.details().hints().begin(), view.details().hints().end())}};
  if (const pb::Outcome& outcome = job.outcome(); job.has_outcome()) {
    json["end"] = {{"time", outcome.end_time()},
                   {"exit_code", outcome.exit_code()},
                   {"signal", outcome.signal()},
                   {"cancelled_by", OrNothing(outcome.has_cancelled_by(), outcome.cancelled_by())},
                   {"explanation", outcome.explanation()}};
  }
  if (job.state() != pb::PENDING) return json;
  json["waiting_can_help"] = !diagnosis.hopeless();
  json["expected_start"] = OrNothing(diagnosis.has_expected_start(), diagnosis.expected_start());
  json["start_is_promised"] = diagnosis.promised();
  json["partitions"] = json["licenses"] = json["advice"] = Json::array();
  for (const Diagnosis::InPartition& here : diagnosis.partitions()) json["partitions"].push_back(ToJson(here));
  for (const Diagnosis::Shortage& each : diagnosis.shortages())
    json["licenses"].push_back(
        {{"name", each.licence()}, {"needed", each.needed()}, {"free", each.free()}, {"total", each.total()}});
  for (const Diagnosis::Advice& each : diagnosis.advice())
    json["advice"].push_back({{"option", each.option()}, {"command", CommandFor(view, each)}});
  return json;
}

Status Why(Words words) {
  bool as_json = false;
  const std::vector<std::string> labels = TRY(ReadCommandLine(
      {.usage = kUsage, .options = {{{"json", 0, "", "Print it for a program."}, &as_json}}, .speaks_as_slurm = false},
      words));
  if (labels.size() != 1) return Error{"name one job", "write: sluice why JOB"};
  const OrRefusal<Inquiry> found = InquireAfter(labels.front());
  if (!found)
    return found.error().code() == Refusal::INVALID_JOB ? Error{found.error().detail(), found.error().hint()}
                                                        : ToError(found.error());
  as_json ? PrintJson(ToJson(found->view, found->diagnosis))
          : Print(Join(SayWhy(found->view, found->diagnosis), "\n") + "\n");
  return Ok{};
}

}  // namespace

int RunWhy(Words words) {
  const Status done = Why(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
