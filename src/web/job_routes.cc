// Submitting, listing, changing and cancelling jobs, in slurmrestd's shapes.
#include <fmt/core.h>

#include <csignal>
#include "cli/job_filter.h"
#include "cli/json/shape.h"
#include "cli/listing/queue_json.h"
#include "cli/queue_output.h"
#include "model/limits.h"
#include "model/signals.h"
#include "model/submission.h"
#include "model/text.h"
#include "os/process.h"
#include "web/job_description.h"
#include "web/routes.h"
#include "web/samples.h"

namespace sluice {
namespace {

using Verdicts = std::vector<pb::JobRefusals::Entry>;

OrRefusal<> NameJobs(pb::JobFilter& filter, const std::string& labels) {
  const Status read = AddIds(filter, labels);
  if (!read || filter.ids().empty()) return BadRequest({"that is not a job's id: " + Excerpt(labels)});
  return Ok{};
}

OrRefusal<> ListQueue(WebCall& call, JsonWriter& json) {
  pb::ListJobs list;
  list.set_hidden_partitions(Contains(SplitList(call.Parameter("flags")), "ALL"));
  const std::string named = call.subject + call.Parameter("job_id");
  if (!named.empty()) TRY(NameJobs(*list.mutable_filter(), named));
  return WriteQueue(list, {.must_find = !call.subject.empty()}, json);
}

void WriteSubmitted(const pb::Submitted& submitted, JsonWriter& json) {
  json.Key("job_id").Integer(submitted.job_id());
  json.Key("step_id").Text("batch");
  json.Key("job_submit_user_msg").Text(Join(submitted.messages(), "\n"));
}

// The controller keeps the key with the job, for each user apart.
std::string KeyFor(const HttpExchange& http) {
  const std::string given = http.Header("Idempotency-Key");
  if (!given.empty()) return Sha256(given).substr(0, kSubmissionKeyBytes);
  return fmt::format("{:08x}", ToUnix(Now())) + RandomBytes(kSubmissionKeyBytes - 8);
}

OrRefusal<> SubmitJob(WebCall& call, JsonWriter& json) {
  const Json body = TRY(call.ReadObject());
  pb::Request request;
  pb::Submit& submit = *request.mutable_submit() = TRY(OrBadRequest(ReadSubmission(body, call)));
  submit.set_key(KeyFor(call.http));
  TRY(CheckSubmissionSize(submit));
  const OrRefusal<pb::Reply> reply = Ask(request, {.if_unknown = "it is not known whether the job was queued"});
  if (!reply && !reply.error().detail().empty()) call.Warn(reply.error().detail());
  WriteSubmitted(reply ? reply->submitted() : pb::Submitted(), json);
  for (const std::string& line : reply ? reply->submitted().hints() : reply.error().messages()) call.Warn(line);
  return reply ? OrRefusal<>() : reply.error();
}

OrRefusal<Verdicts> Control(const pb::ControlJobs& control) {
  pb::Request request;
  *request.mutable_control_jobs() = control;
  const bool adds_up = control.action() == pb::ControlJobs::SIGNAL || control.action() == pb::ControlJobs::REQUEUE ||
                       control.action() == pb::ControlJobs::REQUEUE_AND_HOLD || control.update().more_minutes() != 0;
  const Replies replies = TRY(AskForPages(request, adds_up ? OnlyOnce() : Patience{}));
  Verdicts verdicts;
  for (const pb::Reply* page : replies.pages)
    std::ranges::copy(page->job_refusals().entries(), std::back_inserter(verdicts));
  return verdicts;
}

std::uint32_t IdIn(const pb::JobRefusals::Entry& entry) {
  std::string_view label = entry.job();
  return ParseNumber<std::uint32_t>(ConsumeAny(label, kDigits)).value_or(0);
}

void WriteResults(const Verdicts& verdicts, JsonWriter& json) {
  json.List([&] {
    for (const pb::JobRefusals::Entry& entry : verdicts) {
      json.Object([&] {
        json.Key("job_id").Integer(IdIn(entry));
        json.Key("step_id").Text(entry.job());
        json.Key("error").Text(MessageOf(entry.refusal()));
        json.Key("error_code").Integer(ErrorNumberOf(entry.refusal()));
        json.Key("why").Text(entry.refusal().hint());
      });
    }
  });
}

void WriteKillStatus(const Verdicts& verdicts, JsonWriter& json) {
  json.Key("status").List([&] {
    for (const pb::JobRefusals::Entry& entry : verdicts) {
      json.Object([&] {
        json.Key("error").Object([&] {
          json.Key("string").Text(MessageOf(entry.refusal()));
          json.Key("code").Integer(ErrorNumberOf(entry.refusal()));
          json.Key("message").Text(entry.refusal().hint());
        });
        json.Key("step_id").Text(entry.job());
        WriteCell(NumberCell(IdIn(entry)), JsonForm::kOrUnset, json.Key("job_id"));
        json.Key("federation").Object([&] { json.Key("sibling").Text(""); });
      });
    }
  });
}

OrRefusal<> FirstRefusalOf(const Verdicts& verdicts) {
  return verdicts.empty() ? OrRefusal<>() : verdicts.front().refusal();
}

OrRefusal<> ChangeJob(WebCall& call, JsonWriter& json) {
  const Json body = TRY(call.ReadObject());
  std::vector<pb::ControlJobs> changes = TRY(OrBadRequest(ReadChanges(body, call)));
  Verdicts verdicts;
  for (pb::ControlJobs& change : changes) {
    TRY(NameJobs(*change.mutable_filter(), call.subject));
    if (verdicts.empty()) verdicts = TRY(Control(change));
  }
  WriteResults(verdicts, json.Key("results"));
  return FirstRefusalOf(verdicts);
}

OrRefusal<> RequeueJob(WebCall& call, JsonWriter& json) {
  pb::ControlJobs control;
  control.set_action(call.IsSet("Hold") ? pb::ControlJobs::REQUEUE_AND_HOLD : pb::ControlJobs::REQUEUE);
  TRY(NameJobs(*control.mutable_filter(), call.subject));
  const Verdicts verdicts = TRY(Control(control));
  WriteResults(verdicts, json.Key("status"));
  return FirstRefusalOf(verdicts);
}

// As with scancel, KILL cancels.
OrRefusal<pb::ControlJobs> KillingWith(const std::string& signal, const std::string& flags) {
  const std::optional<int> number = signal.empty() ? SIGKILL : ParseSignal(signal);
  if (!number) return BadRequest({"there is no signal " + Excerpt(signal)});
  pb::ControlJobs control;
  control.set_action(number == SIGKILL ? pb::ControlJobs::CANCEL : pb::ControlJobs::SIGNAL);
  control.mutable_signal()->set_number(*number);
  for (const std::string& flag : SplitList(flags)) {
    if (flag == "BATCH_JOB" || flag == "FULL_JOB") {
      control.mutable_signal()->set_target(flag == "FULL_JOB" ? pb::Signal::EVERYTHING : pb::Signal::SCRIPT);
    } else if (flag != "VERBOSE" && flag != "HURRY") {
      return BadRequest({fmt::format("the flag {} is not supported", Excerpt(flag))});
    }
  }
  return control;
}

OrRefusal<> CancelJob(WebCall& call, JsonWriter& json) {
  pb::ControlJobs control = TRY(KillingWith(call.Parameter("signal"), call.Parameter("flags")));
  TRY(NameJobs(*control.mutable_filter(), call.subject));
  const Verdicts verdicts = TRY(Control(control));
  WriteKillStatus(verdicts, json);
  // So that a client which tries again does not fail.
  const bool is_over = !verdicts.empty() && verdicts.front().refusal().code() == Refusal::JOB_FINISHED;
  if (is_over) call.Warn(std::string(MessageOf(verdicts.front().refusal())));
  return is_over ? OrRefusal<>() : FirstRefusalOf(verdicts);
}

using Choose = Status (*)(pb::JobFilter& filter, const std::string& list);
constexpr std::pair<std::string_view, Choose> kKillChoices[] = {
    {"account",
     [](pb::JobFilter& filter, const std::string& list) { return SetNames(*filter.mutable_accounts(), Lower(list)); }},
    {"job_name",
     [](pb::JobFilter& filter, const std::string& list) { return SetNames(*filter.mutable_names(), list); }},
    {"job_state", AddStates},
    {"jobs", AddIds},
    {"nodes", SetNodes},
    {"partition",
     [](pb::JobFilter& filter, const std::string& list) { return SetNames(*filter.mutable_partitions(), list); }},
    {"qos",
     [](pb::JobFilter& filter, const std::string& list) { return SetNames(*filter.mutable_qos(), Lower(list)); }},
    {"reservation",
     [](pb::JobFilter& filter, const std::string& list) { return SetNames(*filter.mutable_reservations(), list); }},
    {"user_id", AddUsers},
    {"user_name", AddUsers},
};

OrRefusal<> CancelJobs(WebCall& call, JsonWriter& json) {
  const Json body = TRY(call.ReadObject());
  std::map<std::string, std::string> texts;
  for (const auto& entry : body.items()) texts[entry.key()] = TRY(OrBadRequest(TextOfMember(entry.value())));
  pb::ControlJobs control = TRY(KillingWith(texts["signal"], texts["flags"]));
  for (const auto& [name, text] : texts) {
    if (text.empty() || name == "signal" || name == "flags") continue;
    const auto* choice = std::ranges::find(kKillChoices, name, &std::pair<std::string_view, Choose>::first);
    if (choice == std::end(kKillChoices)) return BadRequest({fmt::format("'{}' is not supported", Excerpt(name))});
    TRY(OrBadRequest(Worded(name + " cannot be ", choice->second(*control.mutable_filter(), text))));
  }
  if (control.filter().ByteSizeLong() == 0) return BadRequest({"say which jobs"});
  WriteKillStatus(TRY(Control(control)), json);
  return Ok{};
}

Json KillSchema() {
  Json properties = {{"signal", {{"type", "string"}}}};
  const Json texts = {{"type", "array"}, {"items", {{"type", "string"}}}};
  properties["flags"] = texts;
  for (const auto& [name, choose] : kKillChoices) {
    const bool is_list = name == "jobs" || name == "job_state" || name == "nodes";
    properties[std::string(name)] = is_list ? texts : Json{{"type", "string"}};
  }
  return {{"type", "object"}, {"properties", properties}};
}

void SampleQueue(JsonWriter& json) {
  WriteQueueTimes({}, json);
  json.Key("jobs").List([&] { WriteQueuedJob(SampleJob(), json); });
}

void SampleKill(JsonWriter& json) { WriteKillStatus(Verdicts(1), json); }

constexpr Route kJobRoutes[] = {
    {"POST", "/slurm/v0.0.45/job/submit",
     "Submit a batch job. A second request with the same Idempotency-Key header gets the first one's job.",
     AsDocument<SubmitJob>, "", [](JsonWriter& json) { WriteSubmitted({}, json); }, SubmissionSchema},
    {"GET", "/slurm/v0.0.45/jobs/", "List the queue, and what has just ended.", AsDocument<ListQueue>,
     "flags,update_time", SampleQueue},
    {"GET", "/slurm/v0.0.45/jobs/state/", "The same, or only some jobs.", AsDocument<ListQueue>, "job_id", SampleQueue},
    {"DELETE", "/slurm/v0.0.45/jobs/", "Cancel or signal the jobs that match.", AsDocument<CancelJobs>, "", SampleKill,
     KillSchema},
    {"GET", "/slurm/v0.0.45/job/{job_id}", "Show a job.", AsDocument<ListQueue>, "flags,update_time", SampleQueue},
    {"POST", "/slurm/v0.0.45/job/{job_id}", "Change, hold or release a job.", AsDocument<ChangeJob>, "",
     [](JsonWriter& json) { WriteResults(Verdicts(1), json.Key("results")); }, ChangesSchema},
    {"DELETE", "/slurm/v0.0.45/job/{job_id}", "Cancel or signal a job.", AsDocument<CancelJob>, "flags,signal",
     SampleKill},
    {"GET", "/slurm/v0.0.45/job/{job_id}/requeue", "Run a job again from the start.", AsDocument<RequeueJob>, "Hold",
     [](JsonWriter& json) { WriteResults(Verdicts(1), json.Key("status")); }},
};

}  // namespace

std::span<const Route> JobRoutes() { return kJobRoutes; }

}  // namespace sluice
