// One request to a route, and the ways to answer it.
#pragma once

#include "cli/json/document.h"
#include "cli/listing/json.h"
#include "net/http/server.h"
#include "os/users.h"

namespace sluice {

class WebCall {
 public:
  WebCall(HttpExchange& exchange, const std::string& cluster);

  void SetUser(const SystemUser& signed_in);
  const std::string& cluster() const { return meta_.cluster; }
  // Its values, joined by commas.
  std::string Parameter(const std::string& name) const;
  bool IsSet(const std::string& name) const { return Parameter(name) == "true" || Parameter(name) == "1"; }
  // The body, as an object. An empty one counts as {}.
  OrRefusal<Json> ReadObject();
  void Warn(std::string warning) { meta_.warnings.push_back(std::move(warning)); }

  // In Slurm's shape, with meta, errors and warnings. A failure sets the status, unless much has been sent by then.
  void Answer(const JsonMembers& write_members);
  void Fail(unsigned status, const Refusal& refusal);
  // For the dashboard's own routes. Only a failure has Slurm's shape.
  void AnswerPlainly(const OrRefusal<Json>& answer);

  HttpExchange& http;
  SystemUser user{};
  Time signed_in_until = Time::max();
  std::string subject;  // What stands in the path for the route's {name}, if it has one.

 private:
  JsonMeta meta_;
};

// For a request that makes no sense.
Refusal BadRequest(const Error& error);
template <class T>
OrRefusal<T> OrBadRequest(Result<T> result) {
  if (!result) return BadRequest(result.error());
  return *std::move(result);
}

// A member of a request, as an option would have it: a list is joined by commas, and Slurm's {set, infinite, number}
// is its number or UNLIMITED. Empty if it says nothing.
Result<std::string> TextOfMember(const Json& value);

}  // namespace sluice
