#include "cli/json_output.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/client.h"
#include "model/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/users.h"

namespace sluice {
namespace {

JsonMeta DescribeThisCall(const std::string& cluster) {
  const std::optional<SystemUser> user = FindUser(getuid());
  const char* terminal = ttyname(STDIN_FILENO);
  JsonMeta meta{.cluster = cluster,
                .source = terminal != nullptr ? terminal : "",
                .user = user ? user->name : std::to_string(getuid()),
                .group = GroupName(getgid())};
  if (const Result<std::string> line = ReadFile("/proc/self/cmdline"); line && line->ends_with('\0')) {
    for (const std::string_view word : Split(*line, '\0')) meta.command.emplace_back(word);
    meta.command.pop_back();
  }
  return meta;
}

}  // namespace

Option JsonOption(bool& wanted) {
  const auto choose = [&wanted](const std::string& text) -> Status {
    const std::string version = Lower(Trim(text));
    if (version == "list") {
      PrintToErrors("Possible data_parser plugins:\n");
      Print(fmt::format("{}\n", kDataParser));
      std::exit(0);
    }
    const std::string_view own = *Cut(kDataParser, '/').after;
    if (!version.empty() && version != "latest" && version != own && version != kDataParser)
      return Error{fmt::format("--json={} is not supported", Excerpt(text)),
                   fmt::format("the only version is {}, without parameters", own)};
    wanted = true;
    return Ok{};
  };
  return {{"json", 0, "[VERSION]", "Print every field as JSON. The version is v0.0.45, or list."}, choose};
}

Option YamlOption() {
  return {{"yaml", 0, "[VERSION]"}, [](const std::string&) -> Status {
            return Error{"--yaml is not supported", "--json prints the same fields"};
          }};
}

OrRefusal<> PrintJsonDocument(const std::string& cluster, const JsonMembers& write_members) {
  const bool compact = EqualsIgnoreCase(GetVariable("SLURM_JSON").value_or(""), "compact");
  JsonWriter json(Print, compact ? JsonWriter::Spacing::kCompact : JsonWriter::Spacing::kIndented);
  return WriteJsonDocument(DescribeThisCall(cluster), write_members, json);
}

OrRefusal<> PrintJsonDocument(const JsonMembers& write_members) {
  pb::Request request;
  request.mutable_ping();
  return PrintJsonDocument(TRY(Ask(request)).pong().cluster(), write_members);
}

void PrintJsonListing(const std::string& cluster, const std::function<void(JsonWriter& json)>& write_members) {
  std::ignore = PrintJsonDocument(cluster, [&](JsonWriter& json) -> OrRefusal<> {
    write_members(json);
    return Ok{};
  });
}

}  // namespace sluice
