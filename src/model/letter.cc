#include "model/letter.h"

#include "model/efficiency.h"
#include "model/family.h"
#include "model/job.h"
#include "model/job_variables.h"
#include "model/text.h"

namespace sluice {
namespace {

Seconds RunTimeOf(const pb::Job& job, Time now) {
  if (!job.has_allocation()) return Seconds{0};
  const Time end = job.outcome().end_time() != 0 ? FromUnix(job.outcome().end_time()) : now;
  return std::max(end - UnbrokenStartOf(job), Seconds{0});
}

std::string RecipientsOf(const pb::Job& job, const pb::JobDetails& details, const std::string& domain) {
  const std::string asked = Join(SplitList(details.mail_user()));
  std::vector<std::string> names = SplitList(IsMailAddress(asked) ? asked : job.user());
  for (std::string& name : names) name += domain.empty() || Contains(name, '@') ? "" : "@" + domain;
  return Join(names);
}

std::string HeadOf(const MailOrder& order) {
  const pb::Job& job = order.job;
  const std::string name = Printable(job.request().name());
  if (order.of_whole_array)
    return fmt::format("Slurm Array Summary Job_id={0}_* ({0}) Name={1}", job.family().id(), name);
  if (IsArray(job)) return fmt::format("Slurm Array Task Job_id={} ({}) Name={}", LabelOf(job), job.id(), name);
  return fmt::format("Slurm Job_id={} Name={}", job.id(), name);
}

void TellOfTimes(const MailOrder& order, Letter& letter) {
  const pb::Job& job = order.job;
  const bool begins = order.type == MailType::kBegin;
  const Seconds time =
      begins ? std::max(StartOf(job) - FromUnix(job.submit_time()), Seconds{0}) : RunTimeOf(job, order.time);
  const std::string text = FormatDuration(time, DurationStyle::kPadded);
  letter.subject += fmt::format(", {} time {}", begins ? "Queued" : "Run", text);
  letter.variables[begins ? "SLURM_JOB_QUEUED_TIME" : "SLURM_JOB_RUN_TIME"] = text;
}

void TellOfEnd(const pb::Job& job, const std::string& cluster, Letter& letter) {
  letter.subject += fmt::format(", {}, ExitCode {}", NameOf(job.state()).name, job.outcome().exit_code());
  letter.variables["SLURM_JOB_EXIT_CODE_MAX"] = std::to_string(job.outcome().exit_code());
  letter.body += "\n" + DescribeEfficiency(job, cluster);
}

void TellOfArray(const ArrayResults& results, const std::string& cluster, Letter& letter) {
  if (results.tasks.empty()) return;
  letter.subject +=
      fmt::format(", {}, ", results.tasks.size() > 1 ? "Mixed" : NameOf(results.tasks.begin()->first).name);
  Variables variables(letter.variables);
  if (results.most_signal != 0) {
    letter.subject += fmt::format("MaxSignal [{}]", results.most_signal);
    variables.Set({"SLURM_JOB_TERM_SIGNAL_MAX"}, results.most_signal);
  } else {
    letter.subject += fmt::format("ExitCode [{}-{}]", results.least_exit_code, results.most_exit_code);
    variables.Set({"SLURM_JOB_EXIT_CODE_MIN"}, results.least_exit_code);
    variables.Set({"SLURM_JOB_EXIT_CODE_MAX"}, results.most_exit_code);
  }
  std::vector<std::string> counts;
  for (const auto& [state, tasks] : results.tasks) counts.push_back(fmt::format("{} {}", tasks, NameOf(state).name));
  letter.body += fmt::format("Tasks: {}\n", Join(counts, ", "));
  if (results.longest.has_allocation())
    letter.body += "\nThe task that ran longest:\n\n" + DescribeEfficiency(results.longest, cluster);
}

}  // namespace

void ArrayResults::Add(const pb::Job& record) {
  tasks[record.state()] += MembersOf(record).size();
  least_exit_code = std::min(least_exit_code, record.outcome().exit_code());
  most_exit_code = std::max(most_exit_code, record.outcome().exit_code());
  most_signal = std::max(most_signal, record.outcome().signal());
  if (record.has_allocation() && RunTimeOf(record, {}) >= RunTimeOf(longest, {})) longest = record;
}

Letter WriteLetter(const MailOrder& order, const pb::JobDetails& details, const ArrayResults& results,
                   const std::string& cluster, const std::string& domain) {
  const pb::Job& job = order.job;
  const std::string_view event = NameOf(order.type).event;
  Letter letter{.to = RecipientsOf(job, details, domain),
                .subject = fmt::format("{} {}", HeadOf(order), event),
                .variables = JobVariablesForHooks(job, details)};
  for (auto& [name, value] : letter.variables) value = Printable(value);
  Variables variables(letter.variables);
  variables.Set({"SLURM_CLUSTER_NAME"}, cluster);
  variables.Set({"SLURM_JOB_MAIL_TYPE"}, event);
  variables.Set({"SLURM_JOB_STATE"}, NameOf(job.state()).name);
  if (HasEnded(job.state())) DescribeEnd(job, variables);

  const auto say = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) letter.body += fmt::format("{}: {}\n", label, Printable(text));
  };
  say("Name", job.request().name());
  say("Folder", details.work_dir());
  const bool ends = order.type == MailType::kEnd || order.type == MailType::kFail;
  if (!(order.of_whole_array && ends)) {
    say("Job", LabelOf(job));
    say("Node list", job.allocation().node_list());
    say("Output", HasScript(job) && job.has_allocation() ? StreamPathsOf(job, details).output : "");
    say("Cause", job.requeue_cause().empty() ? job.outcome().explanation() : job.requeue_cause());
  }
  if (order.type == MailType::kInvalidDepend) say("Dependency", Excerpt(details.dependency()));
  if (!order.of_whole_array && order.type != MailType::kInvalidDepend) TellOfTimes(order, letter);
  if (ends) order.of_whole_array ? TellOfArray(results, cluster, letter) : TellOfEnd(job, cluster, letter);
  if (order.type == MailType::kIdle) {
    letter.body += fmt::format(
        "\n{}\nOthers cannot use what a job holds, and it counts towards your fair share. "
        "A job that asks for less also starts sooner.\n",
        order.figures);
  }
  return letter;
}

}  // namespace sluice
