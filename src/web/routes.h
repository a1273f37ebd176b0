// Every route is one row, which serves requests and the OpenAPI document alike.
#pragma once

#include <span>

#include "web/call.h"

namespace sluice {

struct Route {
  enum class Access {
    kToken,
    kLocal,  // A token, unless the server is on loopback and nothing is private.
    kOpen,
  };

  std::string_view method;
  std::string_view path;     // One segment may be a {name}.
  std::string_view summary;  // Without one it is left out of the document, and may change.
  void (*serve)(WebCall& call);
  std::string_view parameters = {};  // A comma list. Any other is refused.
  // The members of an answer, made from blank records, from which its schema is read. Without it, it is not Slurm's
  // shape.
  void (*write_sample)(JsonWriter& json) = nullptr;
  Json (*body_schema)() = nullptr;
  Access access = Access::kToken;
};

// For a route whose answer is a document in Slurm's shape.
template <OrRefusal<> (*write)(WebCall& call, JsonWriter& json)>
void AsDocument(WebCall& call) {
  call.Answer(std::bind_front(write, std::ref(call)));
}

std::span<const Route> ClusterRoutes();
std::span<const Route> DashboardRoutes();
std::span<const Route> HistoryRoutes();
std::span<const Route> JobRoutes();
std::span<const Route> MetricsRoutes();
std::span<const Route> OpenApiRoutes();
std::span<const Route> StreamRoutes();

std::vector<const Route*> AllRoutes();
// It sets the call's subject. If there is none, or a parameter is not the route's, it has answered the call.
const Route* FindRoute(WebCall& call);

}  // namespace sluice
