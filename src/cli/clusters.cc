#include "cli/clusters.h"

#include <fmt/core.h>

#include "cli/client.h"
#include "model/text.h"

namespace sluice {

Result<std::string> FindCluster(const std::string& list) {
  pb::Request request;
  request.mutable_ping();
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return ToError(reply.error());
  const std::string& own = reply->pong().cluster();
  for (const std::string& name : SplitList(Lower(list))) {
    if (name != own && name != "all")
      return Error{fmt::format("No cluster '{}' known by database.", Excerpt(name)), "the only cluster is " + own};
  }
  return own;
}

Option ClustersOption(std::string& name) {
  return {{"clusters", 'M', "LIST", "This cluster's name, or all."}, [&name](const std::string& list) -> Status {
            name = TRY(FindCluster(list));
            return Ok{};
          }};
}

}  // namespace sluice
