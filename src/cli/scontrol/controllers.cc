// What scontrol asks of the controllers themselves.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/json_output.h"
#include "cli/listing/cluster_json.h"
#include "cli/scontrol/actions.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

void PrintControllers(const pb::Pong& pong, bool with_leader) {
  for (int position = 0; const pb::Pong::Controller& each : pong.controllers()) {
    const std::string rank = position == 0                  ? "primary"
                             : pong.controllers_size() == 2 ? "backup"
                                                            : fmt::format("backup{}", position);
    Print(fmt::format("Slurmctld({}) at {} is {}\n", rank, each.host(), each.up() ? "UP" : "DOWN"));
    ++position;
  }
  if (pong.controllers().empty()) return Print(fmt::format("Slurmctld(primary) at {} is UP\n", pong.host()));
  if (with_leader) return Print(fmt::format("Leader={}\n", pong.host()));
  if (isatty(STDERR_FILENO) != 0) PrintHint(pong.host() + " leads");
}

}  // namespace

int Ping(const ScontrolOptions& options, Words /*words*/) {
  pb::Request request;
  request.mutable_ping();
  const auto asked = std::chrono::steady_clock::now();
  const OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = Seconds{0}, .to_answer = Seconds{10}});
  const auto latency = std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - asked);
  if (options.json) {
    PrintJsonListing(reply ? reply->pong().cluster() : "",
                     [&](JsonWriter& json) { WritePings(reply ? &reply->pong() : nullptr, latency, json); });
  } else {
    reply ? PrintControllers(reply->pong(), options.details) : Print("Slurmctld(primary) at (unknown) is DOWN\n");
  }
  if (!reply) PrintHint(reply.error().hint());
  return reply ? 0 : 1;
}

int TakeOver(const ScontrolOptions& /*options*/, Words words) {
  const std::optional<std::uint32_t> position = words.empty() ? 1 : ParseNumber<std::uint32_t>(words.front());
  if (!position || words.size() > 1)
    return Complain({"Invalid backup controller index", "count the SlurmctldHost lines from 0"});
  pb::Request request;
  request.set_take_over(*position);
  const OrRefusal<pb::Reply> reply = Ask(request, {.to_connect = Seconds{60}});
  return reply ? 0 : Report(reply.error(), "slurm_takeover error: ");
}

int MakeToken(const ScontrolOptions& /*options*/, Words words) {
  constexpr std::uint32_t kUsualSeconds = 1800;
  pb::Request request;
  pb::WebTokenRequest& wanted = *request.mutable_create_web_token();
  wanted.set_seconds(kUsualSeconds);
  for (const std::string& word : words) {
    const auto [key, value] = Cut(word, '=');
    if (value && EqualsIgnoreCase(key, "username")) {
      wanted.set_user(std::string(*value));
    } else if (value && EqualsIgnoreCase(key, "lifespan")) {
      wanted.set_seconds(ParseNumber<std::uint32_t>(*value).value_or(0));
    } else {
      return Complain({"Invalid option: " + Excerpt(word), "write [username=NAME] [lifespan=SECONDS]"});
    }
  }
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return Report(reply.error(), "scontrol: error: ");
  Print(fmt::format("SLURM_JWT={}\n", reply->web_token().token()));
  return 0;
}

}  // namespace sluice
