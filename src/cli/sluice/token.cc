#include "cli/client.h"
#include "cli/commands.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

Result<pb::JoinToken> ReadTokenOptions(Words words) {
  pb::JoinToken token;
  std::string role = "compute";
  std::string lifetime = "24h";
  bool reusable = false;
  TRY(ReadOptions(
      {.usage = "Usage: sluice token --nodes=NODES [OPTION...]\n"
                "Prints a token that sluice-noded exchanges for a certificate. Only root and SlurmUser may make one.",
       .options = {{{"nodes", 0, "NODES", "The nodes that may use it, such as 'cpu[01-64]'."}, token.mutable_nodes()},
                   {{"role", 0, "ROLE", "compute (the default), or login, which speaks for any user."}, &role},
                   {{"lifetime", 0, "TIME", "How long it can be used (24h), or unlimited."}, &lifetime},
                   {{"reusable", 0, "", "Let a node use it again and again, as diskless ones must."}, &reusable}},
       .speaks_as_slurm = false},
      words));
  if (token.nodes().empty()) return Error{"a token must name its nodes", "add --nodes=NODES"};
  if (role != "compute" && role != "login") return Error{"there is no role " + Excerpt(role), "write compute or login"};
  token.set_role(role == "login" ? pb::LOGIN : pb::COMPUTE);
  token.set_reusable(reusable);
  if (const TimeLimit limit = TRY(ParseTimeLimit(lifetime)); !limit.unlimited())
    token.set_expiry_time(ToUnix(Now() + limit.duration()));
  return token;
}

}  // namespace

int RunToken(Words words) {
  const Result<pb::JoinToken> token = ReadTokenOptions(words);
  if (!token) return Fail(token.error());
  pb::Request request;
  *request.mutable_create_token() = *token;
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return Report(reply.error(), "sluice: error: ");
  Print(reply->token() + "\n");
  return 0;
}

int RunRevoke(Words words) {
  const Result<std::vector<std::string>> nodes = ReadCommandLine(
      {.usage =
           "Usage: sluice revoke NODES\n"
           "Voids the certificates of these nodes, and their right to use the tokens made so far. Each is cut off\n"
           "at once. Only root and SlurmUser may.",
       .speaks_as_slurm = false},
      words);
  if (!nodes) return Fail(nodes.error());
  if (nodes->empty()) return Fail({"name the nodes", "write: sluice revoke 'cpu[01-02]'"});
  pb::Request request;
  request.set_revoke(Join(*nodes));
  const OrRefusal<pb::Reply> reply = Ask(request);
  return reply ? 0 : Report(reply.error(), "sluice: error: ");
}

}  // namespace sluice
