#include "cli/steps/stream_routes.h"

#include <fcntl.h>

#include "model/job.h"
#include "model/step.h"
#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

class Router {
 public:
  Router(const pb::Job& job, const pb::Step& step, const pb::JobDetails& details)
      : job_(job), step_(step), details_(details) {}

  // `fd` is left as it is unless a file is opened.
  Result<pb::Route> Route(const std::string& text, bool is_input, int& fd) {
    pb::Route route;
    if (text.empty() || EqualsIgnoreCase(text, "all")) return route;
    if (const auto rank = ParseNumber<std::uint32_t>(text); rank && *rank < step_.tasks()) {
      route.set_only_rank(*rank);
    } else if (EqualsIgnoreCase(text, "none") || text == "/dev/null") {
      route.set_kind(pb::Route::NOWHERE);
    } else if (const std::string name = Expand(text, "a", 0); name != Expand(text, "b", 1)) {
      route.set_kind(pb::Route::FILE);
      route.set_file(text);
    } else {
      fd = files.emplace_back(TRY(Open(name.starts_with('/') ? name : details_.work_dir() + "/" + name, is_input)))
               .get();
    }
    return route;
  }

  std::vector<Fd> files;

 private:
  std::string Expand(const std::string& pattern, const std::string& node, std::uint32_t number) const {
    return ExpandFilePattern(pattern, job_, {StepName(step_.id()), node, number, number});
  }

  Result<Fd> Open(const std::string& path, bool is_input) const {
    if (!is_input) return OpenOutput(path, details_.open_mode() == pb::JobDetails::APPEND);
    Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return SystemError("Could not open stdin file " + path);
    return file;
  }

  const pb::Job& job_;
  const pb::Step& step_;
  const pb::JobDetails& details_;
};

}  // namespace

Result<std::vector<Fd>> RouteStreams(const pb::Job& job, const pb::Step& step, pb::TaskLaunch& launch,
                                     SessionOptions& session) {
  const pb::JobDetails& details = launch.details();
  Router router(job, step, details);
  session.input = STDIN_FILENO;
  *launch.mutable_input() = TRY(router.Route(details.input(), true, session.input));
  if (launch.input().kind() != pb::Route::COMMAND) session.input = -1;

  *launch.mutable_output() = TRY(router.Route(details.output(), false, session.output));
  if (!details.error().empty() && details.error() != details.output()) {
    *launch.mutable_errors() = TRY(router.Route(details.error(), false, session.errors));
  } else if (launch.output().kind() == pb::Route::COMMAND && session.output == STDOUT_FILENO) {
    *launch.mutable_errors() = launch.output();
  } else {
    launch.mutable_errors()->set_kind(pb::Route::OUTPUT);
    if (session.output != STDOUT_FILENO) session.errors = session.output;
  }
  return std::move(router.files);
}

}  // namespace sluice
