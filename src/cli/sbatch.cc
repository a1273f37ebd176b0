#include <fmt/format.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/submit/batch_job.h"
#include "cli/submit/send.h"
#include "os/command_line.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kUsage = R"(Usage: sbatch [OPTION...] [SCRIPT [ARGUMENT...]]
Queues a script, or standard input, to run as a job.

Options also come from the script's #SBATCH lines, above its first command, and from the variables in brackets.
The command line beats the variables, which beat the script.
A heterogeneous job has " : " between its components' options, or "#SBATCH hetjob" between their lines.)";

int ReportRefusal(const Refusal& refusal, bool test_only) {
  if (test_only) return Report(refusal, "allocation failure: ");
  if (!refusal.detail().empty()) PrintError(refusal.detail());
  return Report(refusal, refusal.code() == Refusal::INVALID_GRES ? "sbatch: error: "
                                                                 : "sbatch: error: Batch job submission failed: ");
}

int AwaitEnd(std::uint32_t job) {
  std::fflush(stdout);
  pb::Request request;
  request.mutable_watch()->set_job(job);
  const OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = std::chrono::years{1}, .to_answer = 0s});
  if (!reply) return Report(reply.error(), fmt::format("sbatch: error: Cannot wait for job {}: ", job));
  const pb::Outcome& outcome = reply->job().outcome();
  if (outcome.exit_code() != 0) return static_cast<int>(outcome.exit_code());
  return outcome.state() == pb::COMPLETED ? 0 : 1;
}

}  // namespace

int RunSbatch(Words words) {
  JobOptions options;
  OrMistake<pb::Submit> submit = ReadBatchJob(words, options);
  if (!submit) return Report(submit.error(), options);
  if (PrintHelp(kUsage, options)) return 0;

  const OrRefusal<pb::Submitted> submitted = SendSubmission(*std::move(submit), options);
  if (!submitted) {
    const int status = ReportRefusal(submitted.error(), options.test_only);
    for (const std::string& hint : options.details.hints()) PrintHint(hint);
    return status;
  }
  if (options.test_only) return 0;
  const std::string cluster =
      options.clusters.empty() ? "" : (options.parsable ? ";" : " on cluster ") + submitted->cluster();
  if (options.parsable || !options.quiet)
    Print(fmt::format("{}{}{}\n", options.parsable ? "" : "Submitted batch job ", submitted->job_id(), cluster));
  return options.wait ? AwaitEnd(submitted->job_id()) : 0;
}

}  // namespace sluice
