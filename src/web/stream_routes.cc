// Streams of server-sent events, so that nothing has to poll.
#include <fmt/core.h>

#include "cli/job_filter.h"
#include "cli/live/job_feed.h"
#include "os/process.h"
#include "web/routes.h"

namespace sluice {
namespace {

// Nothing is sent until the controller has agreed, so that a refusal can still have its status.
class EventStream {
 public:
  explicit EventStream(WebCall& call) : call_(call) {}

  void Add(std::string_view event, std::string_view json_line) {
    unsent_ += fmt::format("event: {}\ndata: {}\n", event, json_line);
  }
  // With nothing to say it sends a comment, which keeps proxies from hanging up and shows whether the client has gone.
  void Flush() {
    if (Now() >= call_.signed_in_until) throw ClientGone();
    has_begun_ = true;
    call_.http.headers["Content-Type"] = "text/event-stream";
    call_.http.Write(unsent_.empty() ? ":\n\n" : std::exchange(unsent_, {}));
    call_.http.Flush();
  }
  void End(const OrRefusal<>& outcome) {
    if (!outcome) has_begun_ ? throw ClientGone() : call_.AnswerPlainly(outcome.error());
  }

 private:
  WebCall& call_;
  std::string unsent_;
  bool has_begun_ = false;
};

Status ChooseFollowed(const WebCall& call, pb::JobFilter& filter) {
  const std::string jobs = call.Parameter("job_id");
  if (!jobs.empty() && call.http.query.size() > call.http.query.count("job_id"))
    return Error{"name jobs or choose them by other parameters, not both"};
  if (!jobs.empty()) return Worded("that is not a job's id: ", AddIds(filter, jobs));
  if (const std::string users = call.Parameter("users"); !users.empty())
    TRY(Worded("there is no user ", AddUsers(filter, users)));
  for (const auto& [name, list] :
       {std::pair("account", filter.mutable_accounts()), std::pair("job_name", filter.mutable_names()),
        std::pair("partition", filter.mutable_partitions())}) {
    if (!call.Parameter(name).empty()) TRY(SetNames(*list, call.Parameter(name)));
  }
  return Ok{};
}

void StreamJobEvents(WebCall& call) {
  EventStream stream(call);
  JobFeed feed{.on_event =
                   [&](const pb::JobEvent& event, Time time) {
                     JsonWriter json([&](std::string_view line) { stream.Add(NameOf(event.kind()), line); },
                                     JsonWriter::Spacing::kCompact);
                     WriteJobEvent(event, time, json);
                   },
               .on_pause = [&] { stream.Flush(); },
               .on_gap = [&] { stream.Add("gap", "{\"event\":\"gap\"}\n"); },
               .patience = Seconds{30}};
  const OrRefusal<> chosen = OrBadRequest(ChooseFollowed(call, feed.filter));
  stream.End(chosen ? feed.Follow() : chosen);
}

void StreamPulse(WebCall& call) {
  EventStream stream(call);
  pb::Request request;
  request.mutable_follow_jobs()->set_only_pulse(true);
  stream.End(AskPageByPage(request, [&](Replies page) {
    if (page.pages.front()->events().changed()) stream.Add("changed", "{}\n");
    stream.Flush();
  }));
}

constexpr Route kStreamRoutes[] = {
    {"GET", "/sluice/v1/events",
     "Server-sent events: submitted, started, changed, requeued, ended and gap. With job_id, each job is first told as "
     "it stands, and the stream ends when all have ended.",
     StreamJobEvents, "account,job_id,job_name,partition,users"},
    {"GET", "/sluice/v1/pulse", "Server-sent events: changed, once a second at most, after anything has been stored.",
     StreamPulse},
};

}  // namespace

std::span<const Route> StreamRoutes() { return kStreamRoutes; }

}  // namespace sluice
