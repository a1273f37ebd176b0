#include <fmt/format.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/submit/batch_job.h"
#include "config/load.h"
#include "model/submission.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kCheckUsage = R"(Usage: sluice check FILE
Says how a slurm.conf or a job script would be read.
For a slurm.conf, and the files beside it, it lists each key that has no effect, and contacts nothing.
For a script it prints the hints that sbatch would, and asks the cluster, if one answers, whether it would take the job.
Nothing is submitted.)";

int CheckConfiguration(const std::string& path) {
  const Result<Config> config = LoadConfig(path);
  if (!config) return Fail(config.error());
  for (const Notice& notice : config->notices) Print(FormatNotice(notice) + "\n");
  if (config->submit_filters.runs_lua()) {
    const Result<std::string> compiled = OutputOf({SiblingProgram("sluice-lua"), "--check", LuaScriptBeside(path)});
    if (!compiled) return Fail({compiled.error().message, "until that is mended, every job is refused"});
  }
  Print(fmt::format("nodes={} partitions={}\n", config->nodes.size(), config->partitions.size()));
  return 0;
}

int CheckScript(const std::string& path) {
  JobOptions options;
  const std::string words[] = {"--", path};
  OrMistake<pb::Submit> submit = ReadBatchJob(words, options);
  if (!submit) return Report(submit.error(), options);
  const auto say = [&](const auto& lines) {
    const std::string place = Printable(path) + ": ";
    for (const std::string& line : lines) Print(fmt::format("{}{}\n", line.starts_with(place) ? "" : place, line));
  };
  say(options.details.hints());
  if (const OrRefusal<> fits = CheckSubmissionSize(*submit); !fits) return Fail(ToError(fits.error()));

  pb::Request request;
  *request.mutable_submit() = *std::move(submit);
  request.mutable_submit()->set_test_only(true);
  const OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = Seconds{0}});
  if (!reply && reply.error().code() == Refusal::OUT_OF_REACH) {
    say(std::array{std::string("sbatch can read it; no cluster answers, so what it asks for is not checked")});
    return 0;
  }
  say(reply ? reply->submitted().messages() : reply.error().messages());
  if (!reply) return ReportWithDetail(reply.error(), "the job would not run: ");
  say(reply->submitted().hints());
  const pb::Allocation& expected = reply->submitted().expected();
  say(std::array{fmt::format("it would start at {} on {}, in partition {}", FormatTime(FromUnix(expected.start_time())),
                             expected.node_list(), expected.partition())});
  return 0;
}

// The zero bytes are those of UTF-16, for which sbatch has a message of its own.
bool IsJobScript(const std::string& path) {
  const Result<std::string> bytes = ReadFile(path, kMaxScriptBytes);
  if (path.ends_with(".conf")) return false;
  if (!bytes) return path.ends_with(".sh") || path.ends_with(".sbatch");
  const std::string text = "\n" + Lower(ReplaceAll(*bytes, std::string_view("\0", 1), ""));
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  if (has("#sbatch") || has("#pbs")) return true;
  return has("#!/") && !has("\npartitionname=") && !has("\nclustername=");
}

}  // namespace

int RunCheck(Words words) {
  const auto files = ReadCommandLine({.usage = kCheckUsage, .speaks_as_slurm = false}, words);
  if (!files) return Fail(files.error());
  if (files->size() != 1) return Fail({"check takes one file", "write: sluice check /etc/slurm/slurm.conf"});
  return IsJobScript(files->front()) ? CheckScript(files->front()) : CheckConfiguration(files->front());
}

}  // namespace sluice
