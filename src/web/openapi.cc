// The OpenAPI document. Its schemas are read off what the field tables write for blank records.
#include "model/text.h"
#include "model/version.h"
#include "web/routes.h"

namespace sluice {
namespace {

// Of a list that is empty in the sample, it cannot say what the items are.
Json SchemaOf(const Json& sample) {
  if (sample.is_array())
    return {{"type", "array"}, {"items", sample.empty() ? Json::object() : SchemaOf(sample.front())}};
  if (sample.is_number_integer()) return {{"type", "integer"}, {"format", "int64"}};
  if (!sample.is_object()) return {{"type", sample.type_name()}};
  Json properties = Json::object();
  for (const auto& member : sample.items()) properties[member.key()] = SchemaOf(member.value());
  return {{"type", "object"}, {"properties", properties}};
}

Json AsContent(const Json& schema) { return {{"application/json", {{"schema", schema}}}}; }

Json SchemaOfAnswer(void (*write_sample)(JsonWriter&)) {
  std::string text;
  JsonWriter json([&](std::string_view piece) { text += piece; }, JsonWriter::Spacing::kCompact);
  const auto write = [&](JsonWriter& members) {
    write_sample(members);
    return Refuse(Refusal::OTHER);
  };
  std::ignore = WriteJsonDocument({.command = {""}, .warnings = {""}}, write, json);
  return SchemaOf(Json::parse(text));
}

Json DescribeOperation(const Route& route) {
  Json parameters = Json::array();
  const auto add = [&](std::string_view name, const char* place, bool is_needed) {
    parameters.push_back({{"name", name}, {"in", place}, {"required", is_needed}, {"schema", {{"type", "string"}}}});
  };
  if (const std::optional<std::string_view> rest = Cut(route.path, '{').after)
    add(Cut(*rest, '}').before, "path", true);
  for (const std::string& name : SplitList(route.parameters)) add(name, "query", false);
  if (route.path.ends_with("/submit")) add("Idempotency-Key", "header", false);

  Json answer = {{"description", "The answer. With any other status, its errors say what went wrong."}};
  if (route.write_sample != nullptr) answer["content"] = AsContent(SchemaOfAnswer(route.write_sample));
  Json operation = {{"summary", route.summary}, {"parameters", parameters}, {"responses", {{"200", answer}}}};
  if (route.body_schema != nullptr) operation["requestBody"] = {{"content", AsContent(route.body_schema())}};
  if (route.access == Route::Access::kOpen) operation["security"] = Json::array();
  return operation;
}

Json DescribeApi() {
  Json paths = Json::object();
  for (const Route* route : AllRoutes()) {
    if (!route->summary.empty()) paths[std::string(route->path)][Lower(route->method)] = DescribeOperation(*route);
  }
  const Json schemes = {{"token", {{"type", "apiKey"}, {"in", "header"}, {"name", "X-SLURM-USER-TOKEN"}}},
                        {"bearer", {{"type", "http"}, {"scheme", "bearer"}, {"bearerFormat", "JWT"}}}};
  return {{"openapi", "3.0.3"},
          {"info", {{"title", "Sluice"}, {"version", kVersion}}},
          {"security", Json::array({{{"token", Json::array()}}, {{"bearer", Json::array()}}})},
          {"components", {{"securitySchemes", schemes}}},
          {"paths", paths}};
}

void SendOpenApi(WebCall& call) {
  static const std::string kDocument = DescribeApi().dump() + "\n";
  call.http.headers["Content-Type"] = "application/json";
  call.http.Write(kDocument);
}

constexpr Route kOpenApiRoutes[] = {
    {.method = "GET",
     .path = "/openapi.json",
     .summary = "This document.",
     .serve = SendOpenApi,
     .access = Route::Access::kOpen},
    {.method = "GET", .path = "/openapi/v3", .summary = {}, .serve = SendOpenApi, .access = Route::Access::kOpen},
    {.method = "GET", .path = "/openapi", .summary = {}, .serve = SendOpenApi, .access = Route::Access::kOpen},
};

}  // namespace

std::span<const Route> OpenApiRoutes() { return kOpenApiRoutes; }

}  // namespace sluice
