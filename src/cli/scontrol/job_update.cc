#include "cli/scontrol/job_update.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/job_filter.h"
#include "model/refusal.h"
#include "model/text.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

struct UpdateDraft {
  JobOptions options;
  pb::JobUpdate update;
};

// Most keys are one of sbatch's options under another name, and are read by that.
struct JobKey {
  std::string_view name;
  std::size_t shortest;
  std::string_view option;
  Status (*read)(UpdateDraft& reading, const std::string& value) = nullptr;
};

Status ReadAs(std::string_view option, UpdateDraft& reading, const std::string& value) {
  const auto table = reading.options.table();
  return std::ranges::find(table, option, [](const JobOption& row) { return row.spec.name; })
      ->apply(reading.options, value);
}

// "30", "+30" or "-30".
Status ReadTimeLimit(UpdateDraft& reading, const std::string& value) {
  if (!value.starts_with('+') && !value.starts_with('-')) return ReadAs("time", reading, value);
  const TimeLimit change = TRY(ParseTimeLimit(value.substr(1)));
  if (change.unlimited()) return Error{"the change must be some minutes"};
  reading.update.set_more_minutes((value.starts_with('+') ? 1 : -1) * std::int64_t{change.minutes()});
  return Ok{};
}

Status ReadEndTime(UpdateDraft& reading, const std::string& value) {
  reading.update.set_end_time(ToUnix(TRY(ParseTime(value, Now()))));
  return Ok{};
}

Status ReadThrottle(UpdateDraft& reading, const std::string& value) {
  const auto most = ParseNumber<std::uint32_t>(value);
  if (!most) return Error{"write how many tasks may run at once, or 0 for any number"};
  reading.update.set_throttle(*most);
  return Ok{};
}

Status ReadRequeue(UpdateDraft& reading, const std::string& value) {
  if (value != "0" && value != "1") return Error{"write 0 or 1"};
  return ReadAs(value == "1" ? "requeue" : "no-requeue", reading, "");
}

Status ReadOverSubscribe(UpdateDraft& reading, const std::string& value) {
  const bool shares = Abbreviates(value, "yes") || Abbreviates(value, "ok") || value == "1";
  if (!shares && !Abbreviates(value, "no") && value != "0") return Error{"write YES or NO"};
  reading.options.resources().set_sharing(shares ? pb::Resources::SHARED : pb::Resources::EXCLUSIVE);
  reading.options.resources().set_oversubscribe(shares);
  return Ok{};
}

// "gres/gpu:a40:2"
Status ReadTresPerJob(UpdateDraft& reading, const std::string& value) {
  std::string_view gpus = value;
  if (!Consume(gpus, "gres/")) Consume(gpus, "gres:");
  if (!Consume(gpus, "gpu:") && !Consume(gpus, "gpu=") && !gpus.empty()) return Error{"write gres/gpu:[TYPE:]COUNT"};
  return ReadAs("gpus", reading, std::string(gpus));
}

Status ReadMailType(UpdateDraft& reading, const std::string& value) {
  TRY(ReadAs("mail-type", reading, value));
  if (reading.options.details.mail_types().empty()) reading.options.details.add_mail_types("NONE");
  return Ok{};
}

Status ReadAdminComment(UpdateDraft& reading, const std::string& value) {
  reading.options.details.set_admin_comment(value);
  return Ok{};
}

Status ReadSiteFactor(UpdateDraft& reading, const std::string& value) {
  const auto factor = ParseNumber<std::int32_t>(value);
  if (!factor) return Error{"write a whole number"};
  reading.options.request.set_site_factor(*factor);
  return Ok{};
}

constexpr JobKey kJobKeys[] = {
    {"Account", 2, "account"},
    {"AdminComment", 6, {}, ReadAdminComment},
    {"ArrayTaskThrottle", 10, {}, ReadThrottle},
    {"Comment", 3, "comment"},
    {"CPUsPerTask", 9, "cpus-per-task"},
    {"Deadline", 3, "deadline"},
    {"Dependency", 3, "dependency"},
    {"EligibleTime", 2, "begin"},
    {"EndTime", 2, {}, ReadEndTime},
    {"ExcNodeList", 3, "exclude"},
    {"Features", 1, "constraint"},
    {"Gres", 2, "gres"},
    {"JobName", 4, "job-name"},
    {"Licenses", 1, "licenses"},
    {"MailType", 5, {}, ReadMailType},
    {"MailUser", 5, "mail-user"},
    {"MinCPUsNode", 4, "mincpus"},
    {"MinMemoryCPU", 10, "mem-per-cpu"},
    {"MinMemoryNode", 10, "mem"},
    {"MinTmpDiskNode", 5, "tmp"},
    {"Name", 2, "job-name"},
    {"Nice", 2, "nice"},
    {"NumNodes", 4, "nodes"},
    {"NumTasks", 4, "ntasks"},
    {"OverSubscribe", 2, {}, ReadOverSubscribe},
    {"Partition", 2, "partition"},
    {"Prefer", 3, "prefer"},
    {"Priority", 3, "priority"},
    {"QOS", 2, "qos"},
    {"ReqNodeList", 8, "nodelist"},
    {"Requeue", 4, {}, ReadRequeue},
    {"ReservationName", 3, "reservation"},
    {"Shared", 2, {}, ReadOverSubscribe},
    {"SiteFactor", 5, {}, ReadSiteFactor},
    {"StartTime", 3, "begin"},
    {"StdErr", 6, "error"},
    {"StdIn", 5, "input"},
    {"StdOut", 6, "output"},
    {"Switches", 5, "switches"},
    {"TasksPerNode", 2, "ntasks-per-node"},
    {"TimeLimit", 5, {}, ReadTimeLimit},
    {"TimeMin", 5, "time-min"},
    {"TresPerJob", 8, {}, ReadTresPerJob},
    {"TresPerNode", 8, "gres"},
    {"WCKey", 1, "wckey"},
    {"WorkDir", 2, "chdir"},
};

bool IsJobId(std::string_view key) { return Abbreviates(key, "JobId", 3); }

OrMistake<> ReadPair(const std::string& word, UpdateDraft& reading) {
  const Halves pair = Cut(word, '=');
  std::string_view name = pair.before;
  std::string value(pair.after.value_or(""));
  if (Abbreviates(name.substr(0, name.size() - 1), "TimeLimit", 5) && (name.ends_with('+') || name.ends_with('-'))) {
    value.insert(0, 1, name.back());
    name.remove_suffix(1);
  }
  const auto* key =
      std::ranges::find_if(kJobKeys, [&](const JobKey& row) { return Abbreviates(name, row.name, row.shortest); });
  if (key == std::end(kJobKeys) || (!pair.after && key->option != "nice")) {
    std::vector<std::string_view> names;
    for (const JobKey& row : kJobKeys) names.push_back(row.name);
    return Mistake{
        .error = {fmt::format("Update of this parameter is not supported: {}\nRequest aborted", Excerpt(word)),
                  "write KEY=VALUE, with one of " + Join(names, ", ")},
        .label = ""};
  }
  const Status read = key->read != nullptr ? key->read(reading, value) : ReadAs(key->option, reading, value);
  if (!read) return Mistake{{fmt::format("Invalid {} value", key->name), Explain(read.error())}};
  return Ok{};
}

}  // namespace

bool NamesJobs(Words words) {
  return std::ranges::any_of(words, [](const std::string& word) {
    return IsJobId(Cut(word, '=').before) || Abbreviates(Cut(word, '=').before, "JobName", 4);
  });
}

OrMistake<pb::ControlJobs> ReadJobUpdate(Words words) {
  pb::ControlJobs control;
  control.set_action(pb::ControlJobs::UPDATE);
  pb::JobFilter& filter = *control.mutable_filter();
  UpdateDraft reading;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const auto [key, value] = Cut(words[index], '=');
    if (!IsJobId(key)) {
      TRY(ReadPair(words[index], reading));
    } else {
      const std::string ids = value ? std::string(*value) : ++index < words.size() ? words[index] : "";
      TRY(OrGiveUp(Worded("Invalid job id specified for job ", AddIds(filter, ids))));
    }
  }
  pb::JobRequest& request = reading.options.request;
  if (filter.ids().empty()) {  // Then the name says which of the caller's jobs are meant.
    filter.add_names(request.name());
    filter.add_uids(getuid());
    request.clear_name();
  }
  if (request.has_priority() && request.priority() == 0) {
    request.clear_priority();
    control.set_action(pb::ControlJobs::HOLD);
    if (request.ByteSizeLong() + reading.options.details.ByteSizeLong() + reading.update.ByteSizeLong() == 0)
      return control;
    return Mistake{{"Priority=0 holds the job, and goes by itself", "make the other changes with another command"}};
  }
  pb::JobDetails& details = reading.options.details;
  details.clear_hints();
  if (details.has_work_dir()) details.set_work_dir(AbsolutePath(details.work_dir()));
  if (request.ByteSizeLong() + details.ByteSizeLong() + reading.update.ByteSizeLong() == 0)
    return Mistake{.error = {"No changes specified", "add KEY=VALUE"}, .label = ""};
  *reading.update.mutable_request() = std::move(request);
  *reading.update.mutable_details() = std::move(details);
  *control.mutable_update() = std::move(reading.update);
  return control;
}

}  // namespace sluice
