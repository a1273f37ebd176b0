#include <fcntl.h>
#include <sys/stat.h>

#include <random>

#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/steps/reach.h"
#include "cli/steps/session.h"
#include "model/step.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"

namespace sluice {
namespace {

constexpr std::string_view kSbcastUsage = R"(Usage: sbcast [OPTION...] SOURCE DESTINATION
Copies a file to each of a job's nodes. In the destination, %j is the job and %N the node.)";

Result<int> Broadcast(Words words) {
  bool force = false;
  bool preserve = false;
  std::string job;
  const std::vector<Option> options = {
      Ignored({"compress", 'C', "[LIBRARY]"}),
      Unsupported({"exclude", 0, "LIST"}),
      Ignored({"fanout", 'F', "COUNT"}),
      {{"force", 'f', "", "Replace a file that is there already.", "SBCAST_FORCE"}, &force},
      {{"jobid", 'j', "JOB", "The job whose nodes get the file.", "SLURM_JOB_ID"}, &job},
      {{"preserve", 'p', "", "Keep the time when the file was last changed.", "SBCAST_PRESERVE"}, &preserve},
      Unsupported({"send-libs", 0, "[yes|no]"}),
      Ignored({"size", 's', "SIZE"}),
      Ignored({"timeout", 't', "SECONDS"}),
      Ignored({"treewidth", 0, "COUNT"}),
      Ignored({"verbose", 'v'})};
  const std::vector<std::string> paths = TRY(ReadCommandLine({kSbcastUsage, options}, words));
  if (paths.size() != 2)
    return Error{"Need two file names, have " + std::to_string(paths.size()), "write sbcast SOURCE DESTINATION"};
  if (job.empty())
    return Error{"Need a job id to run this command.  Run from within a Slurm job or use the --jobid option."};
  const OrRefusal<std::uint32_t> job_id = FindJobId(job);
  if (!job_id)
    return Error{"Invalid job id: " + Excerpt(job), "the file goes to all of a job's nodes, so name no step"};

  const Fd source(open(paths[0].c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!source || fstat(source.get(), &status) != 0) return SystemError("Can't open `" + paths[0] + "`");
  if (!S_ISREG(status.st_mode)) return Error{paths[0] + " is not a regular file", "pack a folder with tar first"};

  pb::TaskLaunch launch;
  launch.mutable_details()->set_work_dir("/");
  pb::FileCopy& copy = *launch.mutable_copy();
  copy.set_path(AbsolutePath(paths[1] + (paths[1].ends_with('/') ? paths[0].substr(paths[0].rfind('/') + 1) : "")));
  copy.set_size(static_cast<std::uint64_t>(status.st_size));
  copy.set_mode(status.st_mode);
  copy.set_replace(force);
  if (preserve) copy.set_modified_time(status.st_mtime);

  pb::StepId id;
  id.set_job(*job_id);
  id.set_step(kFirstCopyStep + std::random_device()() % (kInteractiveStep - kFirstCopyStep));
  const auto link = TRY(ReachStep(id, pb::StepCredential::COPY, std::move(launch)));
  return FollowStep(*link, {.input = source.get(), .first_interrupt = 2}, CatchSignals()) == 0 ? 0 : 1;
}

}  // namespace

int RunSbcast(Words words) {
  const Result<int> status = Broadcast(words);
  return status ? *status : Fail(status.error());
}

}  // namespace sluice
