#include "web/job_description.h"

#include <fmt/core.h>

#include "cli/scontrol/job_update.h"
#include "cli/submit/job_options.h"
#include "cli/submit/script_text.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

// From a member's text to its option's.
using Convert = Result<std::string> (*)(const std::string& text, const WebCall& call);

Result<std::string> AsMoment(const std::string& text, const WebCall& /*call*/) {
  return text == "0" ? "" : ParseNumber<std::int64_t>(text) ? "@" + text : text;
}

// The option would take ~ for the home of the controller's own user.
Result<std::string> AsPath(const std::string& text, const WebCall& call) {
  return text == "~" || text.starts_with("~/") ? call.user.home + text.substr(1) : text;
}

Result<std::string> AsFolder(const std::string& text, const WebCall& call) {
  std::string path = TRY(AsPath(text, call));
  if (!path.starts_with('/')) return Error{"it must be an absolute path"};
  return path;
}

// The option would take it for a file, and read that with the controller's rights.
Result<std::string> AsHosts(const std::string& text, const WebCall& /*call*/) {
  if (Contains(text, '/')) return Error{"it must name nodes, and not a file"};
  return text;
}

Result<std::string> AsGres(const std::string& text, const WebCall& /*call*/) {
  return ReplaceAll(ReplaceAll(ReplaceAll(text, "gres/", ""), "gres:", ""), "=", ":");
}

Result<std::string> AsGpus(const std::string& text, const WebCall& call) {
  const std::string gres = TRY(AsGres(text, call));
  if (!gres.starts_with("gpu:")) return Error{"write gres/gpu:[TYPE:]COUNT"};
  return ReplaceAll(gres, "gpu:", "");
}

Result<std::string> AsMailTypes(const std::string& text, const WebCall& /*call*/) {
  std::string types = ReplaceAll(ReplaceAll(text, "TIME=100%", "TIME_LIMIT"), "INVALID_DEPENDENCY", "INVALID_DEPEND");
  return ReplaceAll(ReplaceAll(types, "TIME=", "TIME_LIMIT_"), "%", "");
}

struct JobMember {
  std::string_view name;
  std::string_view type;      // In JSON. "limit" is Slurm's {set, infinite, number}, for which a number will do.
  std::string_view option;    // Of sbatch. Those without one are read together with others.
  std::string_view key = {};  // Of `scontrol update`, if it can be changed.
  Convert convert = nullptr;
};

constexpr JobMember kJobMembers[] = {
    {"account", "string", "account", "Account"},
    {"admin_comment", "string", {}, "AdminComment"},
    {"argv", "array", {}},
    {"array", "string", "array"},
    {"begin_time", "limit", "begin", "StartTime", AsMoment},
    {"comment", "string", "comment", "Comment"},
    {"constraints", "string", "constraint", "Features"},
    {"cores_per_socket", "integer", "cores-per-socket"},
    {"cpus_per_task", "integer", "cpus-per-task", "CPUsPerTask"},
    {"cpus_per_tres", "string", "cpus-per-gpu", {}, AsGpus},
    {"current_working_directory", "string", "chdir", "WorkDir", AsFolder},
    {"deadline", "integer", "deadline", "Deadline", AsMoment},
    {"dependency", "string", "dependency", "Dependency"},
    {"distribution", "string", "distribution"},
    {"end_time", "integer", {}, "EndTime", AsMoment},
    {"environment", "array", {}},
    {"excluded_nodes", "array", "exclude", "ExcNodeList", AsHosts},
    {"flags", "array", {}},
    {"group_id", "string", {}},
    {"hold", "boolean", "hold"},
    {"kill_warning_delay", "limit", {}},
    {"kill_warning_flags", "array", {}},
    {"kill_warning_signal", "string", {}},
    {"licenses", "string", "licenses", "Licenses"},
    {"mail_type", "array", "mail-type", "MailType", AsMailTypes},
    {"mail_user", "string", "mail-user", "MailUser"},
    {"maximum_nodes", "integer", {}},
    {"memory_per_cpu", "limit", "mem-per-cpu", "MinMemoryCPU"},
    {"memory_per_node", "limit", "mem", "MinMemoryNode"},
    {"memory_per_tres", "string", "mem-per-gpu", {}, AsGpus},
    {"minimum_cpus", "integer", {}},
    {"minimum_cpus_per_node", "integer", "mincpus", "MinCPUsNode"},
    {"minimum_nodes", "integer", {}, "NumNodes"},
    {"name", "string", "job-name", "JobName"},
    {"nice", "integer", "nice", "Nice"},
    {"nodes", "string", "nodes", "NumNodes"},
    {"ntasks_per_tres", "integer", "ntasks-per-gpu"},
    {"open_mode", "array", "open-mode"},
    {"overcommit", "boolean", "overcommit"},
    {"partition", "string", "partition", "Partition"},
    {"prefer", "string", "prefer", "Prefer"},
    {"priority", "limit", "priority", "Priority"},
    {"qos", "string", "qos", "QOS"},
    {"requeue",
     "boolean",
     {},
     "Requeue",
     [](const std::string& text, const WebCall&) -> Result<std::string> { return text == "true" ? "1" : "0"; }},
    {"required_nodes", "array", "nodelist", "ReqNodeList", AsHosts},
    {"required_switches", "limit", "switches", "Switches"},
    {"reservation", "string", "reservation", "ReservationName"},
    {"script", "string", {}},
    {"shared", "array", {}},
    {"sockets_per_node", "integer", "sockets-per-node"},
    {"standard_error", "string", "error", "StdErr", AsPath},
    {"standard_input", "string", "input", "StdIn", AsPath},
    {"standard_output", "string", "output", "StdOut", AsPath},
    {"tasks", "integer", "ntasks", "NumTasks"},
    {"tasks_per_core", "integer", "ntasks-per-core"},
    {"tasks_per_node", "integer", "ntasks-per-node", "TasksPerNode"},
    {"tasks_per_socket", "integer", "ntasks-per-socket"},
    {"temporary_disk_per_node", "integer", "tmp", "MinTmpDiskNode"},
    {"threads_per_core", "integer", "threads-per-core"},
    {"time_limit", "limit", "time", "TimeLimit"},
    {"time_minimum", "limit", "time-min", "TimeMin"},
    {"tres_per_job", "string", "gpus", {}, AsGpus},
    {"tres_per_node", "string", "gres", "Gres", AsGres},
    {"tres_per_socket", "string", "gpus-per-socket", {}, AsGpus},
    {"tres_per_task", "string", "tres-per-task"},
    {"user_id", "string", {}},
    {"wckey", "string", "wckey", "WCKey"},
};

bool IsOnlyForChanges(const JobMember& member) { return member.name == "admin_comment" || member.name == "end_time"; }

using MemberTexts = std::map<std::string_view, std::pair<const JobMember*, std::string>>;

// Without those that say nothing. One that would change the job, and is not built, is refused by name.
Result<MemberTexts> ReadMembers(const Json& description, const WebCall& call) {
  if (!description.is_object()) return Error{"a job's description must be an object"};
  MemberTexts texts;
  for (const auto& entry : description.items()) {
    const JobMember* member = std::ranges::find(kJobMembers, entry.key(), &JobMember::name);
    if (entry.key() == "environment") continue;
    Result<std::string> text = TextOfMember(entry.value());
    if (member == std::end(kJobMembers)) {
      if (text && (text->empty() || *text == "false" || *text == "0")) continue;
      return Error{fmt::format("'{}' is not supported", Excerpt(entry.key())), "/openapi.json lists what is"};
    }
    if (text && !text->empty() && member->convert != nullptr) text = member->convert(*text, call);
    if (!text) return Error{fmt::format("{}: {}", member->name, text.error().message)};
    if (!text->empty()) texts[member->name] = {member, *std::move(text)};
  }
  return texts;
}

// One component of a job.
class Description {
 public:
  Description(MemberTexts texts, JobOptions& options) : texts_(std::move(texts)), options_(options) {}

  Status Read(const SystemUser& user) {
    for (const auto& [name, entry] : texts_) {
      if (IsOnlyForChanges(*entry.first)) return Error{fmt::format("{} can be set only on a job that exists", name)};
      if (entry.first->option.empty() || (entry.first->type == "boolean" && entry.second != "true")) continue;
      TRY(Set(name, entry.first->option, entry.second));
    }
    if (const std::string who = Get("user_id"); !who.empty() && who != user.name && who != std::to_string(user.uid))
      return Error{"user_id must be the caller", "root may name another in X-SLURM-USER-NAME"};
    if (const std::string group = Get("group_id");
        !group.empty() && group != std::to_string(user.gid) && group != GroupName(user.gid))
      return Error{"group_id must be the caller's own group"};
    if (!Get("requeue").empty()) options_.request.set_requeue(Get("requeue") == "1");
    TRY(ReadSize());
    TRY(ReadFlags());
    if (Get("kill_warning_signal").empty()) return Ok{};
    const bool to_script = Contains(SplitList(Get("kill_warning_flags")), "BATCH_JOB");
    const std::string delay = Get("kill_warning_delay");
    return Set("kill_warning_signal", "signal",
               (to_script ? "B:" : "") + Get("kill_warning_signal") + (delay.empty() ? "" : "@" + delay));
  }

 private:
  std::string Get(std::string_view name) const { return texts_.contains(name) ? texts_.at(name).second : ""; }

  Status Set(std::string_view member, std::string_view name, const std::string& value) {
    const JobOption& option =
        *std::ranges::find(options_.table(), name, [](const JobOption& row) { return row.spec.name; });
    const OrMistake<> applied =
        Apply(option, option.spec.takes_argument() ? std::optional(value) : std::nullopt, options_);
    if (applied) return Ok{};
    return Error{fmt::format("{}: {}", member, applied.error().error.message), applied.error().error.hint};
  }

  Status ReadSize() {
    const std::string least = Get("minimum_nodes");
    const std::string most = Get("maximum_nodes");
    if (!least.empty() || !most.empty())
      TRY(Set("minimum_nodes", "nodes", (least.empty() ? "1" : least) + (most.empty() ? "" : "-" + most)));
    if (Get("minimum_cpus").empty()) return Ok{};
    const std::optional<std::uint32_t> cpus = ParseNumber<std::uint32_t>(Get("minimum_cpus"));
    if (!cpus || *cpus > kMaxCount) return Error{"minimum_cpus must be a whole number"};
    // They are spread evenly over the fewest nodes that the job would take, unless its tasks have them anyway.
    pb::Resources& asked = options_.resources();
    const std::uint32_t nodes = std::max(asked.min_nodes(), 1U);
    if (std::uint64_t{std::max(asked.tasks(), nodes)} * std::max(asked.cpus_per_task(), 1U) < *cpus)
      asked.set_min_cpus_per_node(std::max(asked.min_cpus_per_node(), (*cpus + nodes - 1) / nodes));
    return Ok{};
  }

  Status ReadFlags() {
    constexpr std::array<std::string_view, 3> kMeanings[] = {
        {"none", "exclusive", ""},
        {"oversubscribe", "oversubscribe", ""},
        {"user", "exclusive", "user"},
        {"GRES_BINDING_ENFORCED", "gres-flags", "enforce-binding"},
        {"KILL_INVALID_DEPENDENCY", "kill-on-invalid-dep", "yes"},
        {"NO_KILL_INVALID_DEPENDENCY", "kill-on-invalid-dep", "no"},
        {"PREFER_MINIMUM_NODE_COUNT", "use-min-nodes", ""}};
    for (const std::string& flag : SplitList(Get("shared") + "," + Get("flags"))) {
      const auto* meaning = std::ranges::find(kMeanings, flag, [](const auto& row) { return row[0]; });
      if (meaning == std::end(kMeanings)) return Error{fmt::format("the flag {} is not supported", Excerpt(flag))};
      TRY(Set("flags", (*meaning)[1], std::string((*meaning)[2])));
    }
    return Ok{};
  }

  const MemberTexts texts_;
  JobOptions& options_;
};

Result<std::vector<std::string>> TextsIn(const Json& description, const char* name) {
  const Json& value = description.contains(name) ? description[name] : Json();
  std::vector<std::string> texts;
  for (const auto& entry : value.items()) {
    if (!entry.value().is_string() || Contains(entry.value().get_ref<const std::string&>(), '\0'))
      return Error{fmt::format("{} must be a list of texts", name)};
    texts.push_back((value.is_object() ? entry.key() + "=" : "") + entry.value().get<std::string>());
  }
  return texts;
}

// What only the first component has.
Status ReadProgram(const Json& body, const Json& description, Environment variables, WebCall& call,
                   pb::Submission& submission) {
  const Json& holder = description.contains("script") && !description["script"].is_null() ? description : body;
  const std::string script = holder.contains("script") ? TRY(TextOfMember(holder["script"])) : "";
  submission.set_script(TRY(TidyScript(script)));
  if (submission.script().find("\n#SBATCH") != std::string::npos)
    call.Warn("the script's #SBATCH lines have no effect here, as in Slurm; put them in the job's description");
  const std::vector<std::string> entries = TRY(TextsIn(description, "environment"));
  if (entries.empty()) return Error{"environment must be set", "at the least: [\"PATH=/usr/bin:/bin\"]"};
  for (const std::string& entry : entries) {
    const auto [name, value] = Cut(entry, '=');
    if (value) variables.try_emplace(std::string(name), *value);
  }
  submission.set_environment(PackEnvironment(variables));
  const std::vector<std::string> words = TRY(TextsIn(description, "argv"));
  if (words.empty()) return Ok{};
  submission.mutable_details()->set_command(words.front());
  submission.mutable_details()->mutable_arguments()->Assign(words.begin() + 1, words.end());
  return Ok{};
}

Json SchemaOfMembers(bool is_change) {
  Json properties = Json::object();
  for (const JobMember& member : kJobMembers) {
    if (is_change ? member.key.empty() && member.name != "hold" : IsOnlyForChanges(member)) continue;
    Json& schema = properties[std::string(member.name)] = {{"type", member.type == "limit" ? "object" : member.type}};
    if (member.type == "array") schema["items"] = {{"type", "string"}};
    if (member.type == "limit") {
      schema["properties"] = {
          {"set", {{"type", "boolean"}}}, {"infinite", {{"type", "boolean"}}}, {"number", {{"type", "integer"}}}};
    }
    if (!member.option.empty()) schema["description"] = fmt::format("As sbatch --{}.", member.option);
  }
  return {{"type", "object"}, {"properties", properties}};
}

}  // namespace

Result<pb::Submit> ReadSubmission(const Json& body, WebCall& call) {
  const bool has_parts = body.contains("jobs") && !body["jobs"].empty();
  const Json descriptions = has_parts ? body["jobs"] : Json::array({body.contains("job") ? body["job"] : Json()});
  if (!descriptions.is_array() || std::cmp_greater(descriptions.size(), kMaxComponents))
    return Error{fmt::format("jobs must be a list of {} components at most", kMaxComponents)};
  pb::Submit submit;
  for (const Json& description : descriptions) {
    JobOptions options;
    options.request.set_name("allocation");
    options.details.set_work_dir(submit.submission().details().work_dir());
    MemberTexts texts = TRY(ReadMembers(description, call));
    TRY(Description(std::move(texts), options).Read(call.user));
    if (options.details.work_dir().empty()) return Error{"current_working_directory must be set"};
    options.details.set_submit_dir(options.details.work_dir());
    options.details.set_submit_host(HostName());
    options.details.set_umask(022);
    for (const std::string& hint : options.details.hints()) call.Warn(hint);
    if (submit.has_request()) {
      pb::Component& more = *submit.add_more();
      *more.mutable_request() = options.request;
      *more.mutable_details() = options.details;
      continue;
    }
    *submit.mutable_request() = options.request;
    *submit.mutable_submission()->mutable_details() = options.details;
    submit.set_array(options.array);
    submit.set_hold(options.hold);
    TRY(ReadProgram(body, description, options.variables, call, *submit.mutable_submission()));
  }
  return submit;
}

Result<std::vector<pb::ControlJobs>> ReadChanges(const Json& description, const WebCall& call) {
  MemberTexts texts = TRY(ReadMembers(description, call));
  const auto hold = texts.extract("hold");
  std::vector<std::string> words = {"JobId=1"};
  for (const auto& [name, entry] : texts) {
    if (entry.first->key.empty()) return Error{fmt::format("{} cannot be changed", name)};
    words.push_back(fmt::format("{}={}", entry.first->key, entry.second));
  }
  std::vector<pb::ControlJobs> changes;
  if (!texts.empty() || !hold) {
    OrMistake<pb::ControlJobs> update = ReadJobUpdate(words);
    if (!update) return update.error().error;
    changes.emplace_back(*std::move(update)).clear_filter();
  }
  if (hold)
    changes.emplace_back().set_action(hold.mapped().second == "true" ? pb::ControlJobs::HOLD
                                                                     : pb::ControlJobs::RELEASE);
  return changes;
}

Json SubmissionSchema() {
  const Json job = SchemaOfMembers(false);
  return {
      {"type", "object"},
      {"properties", {{"script", {{"type", "string"}}}, {"job", job}, {"jobs", {{"type", "array"}, {"items", job}}}}}};
}

Json ChangesSchema() { return SchemaOfMembers(true); }

}  // namespace sluice
