#include "load/workload.h"

#include <fmt/core.h>

#include <cmath>
#include <ctime>

namespace sluice {

std::uint32_t Workload::Between(double least, double most) {
  return static_cast<std::uint32_t>(
      std::exp(std::uniform_real_distribution(std::log(least), std::log(most + 1))(random_)));
}

void Workload::Shape(pb::JobRequest& request) {
  pb::Resources& asked = *request.mutable_resources();
  const std::uint32_t percentile = Below(100);
  if (percentile < 2) {
    request.add_partitions("cpu");
    asked.set_min_nodes(Between(2, 64));
    asked.set_max_nodes(asked.min_nodes());
    asked.set_tasks_per_node(64);
    asked.set_sharing(pb::Resources::EXCLUSIVE);
    return;
  }
  if (percentile < 20) {
    request.add_partitions("gpu");
    asked.set_gres(fmt::format("gpu:{}{}", percentile < 6 ? "h100:" : "", Between(1, 4)));
  } else {
    request.add_partitions("cpu");
  }
  asked.set_cpus_per_task(Between(1, 32));
  asked.mutable_memory()->set_megabytes(std::uint64_t{asked.cpus_per_task()} * Between(500, 6000));
}

pb::Request Workload::Submission(std::uint32_t uid) {
  constexpr int kVariables = 60;
  pb::Request message;
  pb::Submit& submit = *message.mutable_submit();
  submit.set_key(fmt::format("{:08x}{:016x}", std::time(nullptr), random_()));
  pb::JobRequest& request = *submit.mutable_request();
  request.set_name(fmt::format("run-{}", Below(1'000'000)));
  request.set_time_limit_minutes(Between(5, 48 * 60));
  if (Below(20) == 0) request.set_qos("high");
  Shape(request);

  pb::Submission& submission = *submit.mutable_submission();
  const std::string home = fmt::format("/home/user{}", uid);
  submission.set_script(fmt::format("#!/bin/bash\nmodule load python\nsrun python {}/step{}.py\n", home, Below(4)));
  std::string& environment = environments_[uid];
  for (int variable = environment.empty() ? 0 : kVariables; variable < kVariables; ++variable)
    environment += fmt::format("VARIABLE_{}={}/.local/share/something{}", variable, home, '\0');
  submission.set_environment(environment);
  pb::JobDetails& details = *submission.mutable_details();
  details.set_work_dir(home);
  details.set_submit_dir(home);
  details.set_submit_host("login1");
  details.set_command(home + "/job.sh");
  details.set_submit_line(fmt::format("sbatch --job-name={} job.sh", request.name()));
  return message;
}

pb::Request Workload::QueueListing() {
  pb::Request request;
  for (const pb::JobState state : {pb::PENDING, pb::RUNNING, pb::COMPLETING})
    request.mutable_list_jobs()->mutable_filter()->add_states(state);
  return request;
}

pb::Request Workload::RequestOf(std::string_view command, std::uint32_t uid, std::uint32_t last_job) {
  constexpr std::int64_t kHour = 3600;
  const std::int64_t now = std::time(nullptr);
  pb::Request request = command.starts_with("sbatch")   ? Submission(uid)
                        : command.starts_with("squeue") ? QueueListing()
                                                        : pb::Request();
  if (command == "sbatch --test-only") request.mutable_submit()->set_test_only(true);
  if (command == "squeue -u") request.mutable_list_jobs()->mutable_filter()->add_uids(uid);
  if (command == "squeue -j")
    request.mutable_list_jobs()->mutable_filter()->add_ids(std::to_string(1 + Below(last_job)));
  if (command == "sluice why") request.set_diagnose(1 + Below(last_job));
  if (command == "sinfo") request.mutable_list_cluster();
  if (command == "sshare") request.mutable_list_balances();
  if (command == "sreport") {
    request.mutable_report_usage()->set_since(now - 24 * kHour);
    request.mutable_report_usage()->set_until(now + kHour);
  }
  if (command == "sacct") {
    pb::ListJobs& listing = *request.mutable_list_jobs();
    listing.mutable_filter()->add_uids(uid);
    listing.set_parts(pb::ALL_STEPS);
    listing.mutable_window()->set_since(now - kHour);
  }
  return request;
}

}  // namespace sluice
