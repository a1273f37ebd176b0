#include "web/call.h"

#include <fmt/core.h>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

unsigned StatusFor(const Refusal& refusal, const WebCall& call) {
  switch (refusal.code()) {
    case Refusal::ACCESS_DENIED:
    case Refusal::INVALID_USER:
      return 403;
    case Refusal::INVALID_JOB:
      return 404;
    case Refusal::INVALID_NODE_NAME:
    case Refusal::INVALID_PARTITION:
    case Refusal::INVALID_RESERVATION:
      return call.http.method == "GET" ? 404 : 400;
    case Refusal::JOB_FINISHED:
    case Refusal::JOB_NOT_PENDING:
    case Refusal::JOB_NOT_RUNNING:
      return 409;
    case Refusal::TOO_LARGE:
      return 413;
    case Refusal::ASK_AGAIN:
    case Refusal::NOT_STORED:
    case Refusal::OUT_OF_REACH:
    case Refusal::QUEUE_FULL:
      return 503;
    default:
      return 400;
  }
}

}  // namespace

WebCall::WebCall(HttpExchange& exchange, const std::string& cluster)
    : http(exchange), meta_{.cluster = cluster, .command = {}, .source = exchange.peer, .user = {}, .group = {}} {}

void WebCall::SetUser(const SystemUser& signed_in) {
  user = signed_in;
  meta_.user = user.name;
  meta_.group = GroupName(user.gid);
}

std::string WebCall::Parameter(const std::string& name) const {
  std::vector<std::string_view> values;
  for (auto [at, end] = http.query.equal_range(name); at != end; ++at) values.emplace_back(at->second);
  return Join(values);
}

OrRefusal<Json> WebCall::ReadObject() {
  constexpr std::size_t kMostValues = 100'000;
  constexpr int kMostMembers = 1000;  // Looking one up goes through those before it.
  const std::optional<std::string> body = http.ReadBody();
  if (!body) return Refuse(Refusal::TOO_LARGE, fmt::format("a body may be at most {} bytes", kMaxMessageBytes));
  if (Trim(*body).empty()) return Json::object();
  std::size_t values = 0;
  std::vector<int> members(kMaxNesting + 2);
  const auto check = [&](int depth, Json::parse_event_t event, const Json& /*parsed*/) {
    if (depth > kMaxNesting || ++values > kMostValues)
      throw std::length_error("it is too deep, or has too many values");
    if (event == Json::parse_event_t::object_start) members[static_cast<std::size_t>(depth) + 1] = 0;
    if (event == Json::parse_event_t::key && ++members[static_cast<std::size_t>(depth)] > kMostMembers)
      throw std::length_error("an object has too many members");
    return true;
  };
  try {
    Json object = Json::parse(*body, check);
    if (object.is_object()) return object;
    return BadRequest({"the body must be a JSON object"});
  } catch (const std::exception& failure) {
    return BadRequest({"the body cannot be read as JSON: " + Printable(std::string(failure.what()).substr(0, kKiB))});
  }
}

void WebCall::Answer(const JsonMembers& write_members) {
  http.headers["Content-Type"] = "application/json";
  JsonWriter json([this](std::string_view piece) { http.Write(piece); }, JsonWriter::Spacing::kCompact);
  if (const OrRefusal<> written = WriteJsonDocument(meta_, write_members, json); !written)
    http.status = StatusFor(written.error(), *this);
}

void WebCall::Fail(unsigned status, const Refusal& refusal) {
  Answer([&](JsonWriter&) { return refusal; });
  http.status = status;
}

void WebCall::AnswerPlainly(const OrRefusal<Json>& answer) {
  if (!answer) return Fail(StatusFor(answer.error(), *this), answer.error());
  http.headers["Content-Type"] = "application/json";
  http.Write(answer->dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

Refusal BadRequest(const Error& error) {
  Refusal refusal = Refuse(Refusal::OTHER, error);
  refusal.set_wording("Invalid request");
  return refusal;
}

Result<std::string> TextOfMember(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number() || value.is_boolean()) return value.dump();
  if (value.is_object()) {
    const auto is = [&](const char* key, bool truth) { return value.contains(key) && value[key] == truth; };
    if (is("infinite", true)) return "UNLIMITED";
    if (value.empty() || is("set", false)) return "";
    if (value.contains("number")) return TextOfMember(value["number"]);
    return Error{"it cannot be an object"};
  }
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(TRY(TextOfMember(item)));
  return Join(items);
}

}  // namespace sluice
