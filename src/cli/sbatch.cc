#include <fmt/format.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/submit/batch_job.h"
#include "model/submission.h"
#include "model/text.h"
#include "model/times.h"
#include "model/version.h"
#include "os/command_line.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kUsage = R"(Usage: sbatch [OPTION...] [SCRIPT [ARGUMENT...]]
Queues a script, or standard input, to run as a job.

Options also come from the script's #SBATCH lines, above its first command, and from the variables in brackets.
The command line beats the variables, which beat the script.

Options:
)";

template <class Hints>
void PrintHints(const Hints& hints) {
  for (const std::string& hint : hints) PrintHint(hint);
}

int ReportRefusal(const Refusal& refusal, bool test_only) {
  if (test_only) return Report(refusal, "allocation failure: ");
  if (!refusal.detail().empty()) PrintError(refusal.detail());
  return Report(refusal, refusal.code() == Refusal::INVALID_GRES ? "sbatch: error: "
                                                                 : "sbatch: error: Batch job submission failed: ");
}

void PrintExpectation(const pb::Submitted& submitted) {
  const pb::Allocation& expected = submitted.expected();
  std::uint32_t cpus = 0;
  for (const pb::Share& share : expected.shares()) cpus += share.cpus();
  PrintToErrors(fmt::format("sbatch: Job {} to start at {} using {} processors on nodes {} in partition {}\n",
                            submitted.job_id(), FormatTime(FromUnix(expected.start_time())), cpus, expected.node_list(),
                            expected.partition()));
}

int AwaitEnd(std::uint32_t job) {
  std::fflush(stdout);
  pb::Request request;
  request.set_await_job(job);
  const OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = std::chrono::years{1}, .to_answer = 0s});
  if (!reply) return Report(reply.error(), fmt::format("sbatch: error: Cannot wait for job {}: ", job));
  const pb::Outcome& outcome = reply->outcome();
  if (outcome.exit_code() != 0) return static_cast<int>(outcome.exit_code());
  return outcome.state() == pb::COMPLETED ? 0 : 1;
}

OrRefusal<pb::Submitted> Send(pb::Submit submit) {
  TRY(CheckSubmissionSize(submit));
  pb::Request request;
  *request.mutable_submit() = std::move(submit);
  const Patience patience{
      .to_connect = 30s,
      .if_unknown = "it is not known whether the job was queued; look in squeue before you submit it again"};
  return TRY(Ask(request, patience)).submitted();
}

}  // namespace

int RunSbatch(Words words) {
  JobOptions options;
  OrMistake<pb::Submit> submit = ReadBatchJob(words, options);
  if (!submit) {
    const Mistake& mistake = submit.error();
    for (const std::string_view line : Split(mistake.error.message, '\n')) {
      PrintToErrors(fmt::format("sbatch: {}{}\n", mistake.label, Printable(line)));
    }
    PrintHint(mistake.error.hint);
    PrintHints(options.details.hints());
    return mistake.status;
  }
  if (options.help || options.version) {
    Print(options.help ? std::string(kUsage) + FormatOptionHelp(SpecsOf(JobOptionTable()))
                       : fmt::format("slurm {}\n", kSlurmVersion));
    return 0;
  }

  const OrRefusal<pb::Submitted> submitted = Send(*std::move(submit));
  if (!submitted) {
    const int status = ReportRefusal(submitted.error(), options.test_only);
    PrintHints(options.details.hints());
    return status;
  }
  // Tools merge the two streams and parse them, so only a person gets hints with a success.
  if (!options.quiet && isatty(STDERR_FILENO) != 0) {
    PrintHints(options.details.hints());
    PrintHints(submitted->hints());
  }
  if (options.test_only) {
    PrintExpectation(*submitted);
    return 0;
  }
  if (options.parsable || !options.quiet)
    Print(fmt::format("{}{}\n", options.parsable ? "" : "Submitted batch job ", submitted->job_id()));
  return options.wait ? AwaitEnd(submitted->job_id()) : 0;
}

}  // namespace sluice
