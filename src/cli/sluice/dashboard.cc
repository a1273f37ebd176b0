#include <fmt/core.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "model/address.h"
#include "model/text.h"
#include "model/times.h"
#include "os/command_line.h"

namespace sluice {
namespace {

Status PrintDashboardLink(Words words) {
  std::string lifetime = "12h";
  bool only_url = false;
  TRY(ReadOptions({.usage = "Usage: sluice dashboard [OPTION...]\n"
                            "Prints a link that signs you in to the dashboard. Whoever has it can act as you.",
                   .options = {{{"lifetime", 0, "TIME", "How long it works (12h)."}, &lifetime},
                               {{"url", 0, "", "Print only the server's address, for the REST API."}, &only_url}},
                   .speaks_as_slurm = false},
                  words));
  pb::Request request;
  const Seconds length = std::min(TRY(ParseDuration(lifetime)), Seconds{std::numeric_limits<std::uint32_t>::max()});
  request.mutable_create_web_token()->set_seconds(static_cast<std::uint32_t>(length.count()));
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return ToError(reply.error());
  const std::string& url = reply->web_token().url();
  if (url.empty()) return Error{"the controller serves no HTTP", "an admin can set HttpAddress in slurm.conf"};

  // A browser sends no server what follows the #, so the token reaches no log.
  Print(only_url ? url + "\n" : fmt::format("{}/#token={}\n", url, reply->web_token().token()));
  if (std::string_view address = url; !only_url && Consume(address, "http://") && isatty(STDERR_FILENO) != 0) {
    PrintHint(fmt::format("that is on the controller's host; from elsewhere, first run: ssh -N -L {}:{} THAT-HOST",
                          TRY(Address::Parse(address, kHttpPort)).port, address));
  }
  return Ok{};
}

}  // namespace

int RunDashboard(Words words) {
  const Status done = PrintDashboardLink(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
