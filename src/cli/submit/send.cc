#include "cli/submit/send.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/clusters.h"
#include "model/submission.h"
#include "os/command_line.h"

namespace sluice {
namespace {

void PrintExpectation(const pb::Submitted& submitted) {
  const pb::Allocation& expected = submitted.expected();
  std::uint32_t cpus = 0;
  for (const pb::Share& share : expected.shares()) cpus += share.cpus();
  PrintRemark(fmt::format("Job {} to start at {} using {} processors on nodes {} in partition {}", submitted.job_id(),
                          FormatTime(FromUnix(expected.start_time())), cpus, expected.node_list(),
                          expected.partition()));
}

}  // namespace

OrRefusal<pb::Submitted> SendSubmission(pb::Submit submit, const JobOptions& options) {
  TRY(CheckSubmissionSize(submit));
  if (const Result<std::string> cluster =
          options.clusters.empty() ? Result<std::string>() : FindCluster(options.clusters);
      !cluster)
    return Refuse(Refusal::OTHER, cluster.error().hint, cluster.error().message);
  pb::Request request;
  *request.mutable_submit() = std::move(submit);
  const Patience patience{
      .to_connect = Seconds{30},
      .if_unknown = "it is not known whether the job was queued; look in squeue before you submit it again"};
  const OrRefusal<pb::Reply> reply = Ask(request, patience);
  if (!reply) {
    for (const std::string& line : reply.error().messages()) PrintError(line);
    return reply.error();
  }
  pb::Submitted submitted = reply->submitted();
  for (const std::string& line : submitted.messages()) options.quiet ? void() : PrintRemark(line);
  // Tools merge the two streams and parse them, so only a person gets hints with a success.
  if (!options.quiet && isatty(STDERR_FILENO) != 0) {
    for (const std::string& hint : options.details.hints()) PrintHint(hint);
    for (const std::string& hint : submitted.hints()) PrintHint(hint);
  }
  if (options.test_only) PrintExpectation(submitted);
  return submitted;
}

}  // namespace sluice
