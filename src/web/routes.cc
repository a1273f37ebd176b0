#include "web/routes.h"

#include <fmt/core.h>

#include "model/text.h"

namespace sluice {
namespace {

// What stands for the {name}, or "". Nothing if it is another path.
std::optional<std::string> MatchPath(std::string_view pattern, const std::vector<std::string>& path) {
  std::string subject;
  auto segment = path.begin();
  for (const std::string_view wanted : Split(pattern, '/')) {
    if (wanted.empty()) continue;
    if (segment == path.end() || (!wanted.starts_with('{') && wanted != *segment)) return std::nullopt;
    if (wanted.starts_with('{')) subject = *segment;
    ++segment;
  }
  return segment == path.end() ? std::optional(subject) : std::nullopt;
}

}  // namespace

std::vector<const Route*> AllRoutes() {
  std::vector<const Route*> all;
  for (const std::span<const Route> table : {JobRoutes(), ClusterRoutes(), HistoryRoutes(), StreamRoutes(),
                                             MetricsRoutes(), OpenApiRoutes(), DashboardRoutes()}) {
    for (const Route& route : table) all.push_back(&route);
  }
  return all;
}

const Route* FindRoute(WebCall& call) {
  static const std::vector<const Route*> kAll = AllRoutes();
  std::vector<std::string_view> methods;
  for (const Route* route : kAll) {
    const std::optional<std::string> subject = MatchPath(route->path, call.http.path);
    if (subject) methods.push_back(route->method);
    if (!subject || route->method != call.http.method) continue;
    call.subject = *subject;
    for (const auto& [name, value] : call.http.query) {
      if (Contains(Split(route->parameters, ','), name)) continue;
      call.Fail(
          400, BadRequest({fmt::format("the parameter '{}' is not supported", Excerpt(name)),
                           fmt::format("this route has: {}", route->parameters.empty() ? "none" : route->parameters)}));
      return nullptr;
    }
    return route;
  }
  if (!methods.empty()) call.http.headers["Allow"] = Join(methods, ", ");
  call.Fail(
      methods.empty() ? 404 : 405,
      Refuse(Refusal::NOT_SUPPORTED, "there is no such route; /openapi.json lists them, and the version is v0.0.45"));
  return nullptr;
}

}  // namespace sluice
