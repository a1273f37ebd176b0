#include "ctld/leadership.h"

#include <fmt/core.h>

#include "model/text.h"
#include "net/web_token.h"
#include "os/process.h"
#include "twin/twin.h"

namespace sluice {

pb::Pong Ping(const Context& context) {
  const std::shared_ptr<const Config> config = context.config();
  pb::Pong pong;
  pong.set_host(context.twin != nullptr ? context.twin->host() : HostName());
  pong.set_cluster(config->cluster_name);
  if (config->controller_hosts.size() < 2) return pong;
  Result<std::set<std::string>> up;
  if (context.twin != nullptr) up = context.twin->ListUp();
  for (const ControllerHost& host : config->controller_hosts) {
    pb::Pong::Controller& each = *pong.add_controllers();
    each.set_host(host.name);
    each.set_leads(context.twin != nullptr ? host.name == pong.host() : pong.controllers_size() == 1);
    each.set_up(each.leads() || (up && up->contains(host.name)));
  }
  return pong;
}

OrRefusal<> HandOver(const Context& context, std::uint32_t position) {
  const std::vector<ControllerHost> hosts = context.config()->controller_hosts;
  if (context.twin == nullptr) return Refuse(Refusal::DISABLED, "there is no standby, which needs EtcdEndpoints");
  if (position >= hosts.size())
    return Refuse(Refusal::DISABLED, fmt::format("the controllers are numbered from 0 to {}", hosts.size() - 1));
  if (hosts[position].name == context.twin->host()) return Ok{};
  return Refuse(Refusal::DISABLED, context.twin->HandOver(hosts[position].name));
}

OrRefusal<pb::WebToken> MakeWebToken(const Context& context, const pb::Authority& authority, const Caller& caller,
                                     const pb::WebTokenRequest& request) {
  // It would outlast the job for whose sake the node is believed.
  if (caller.compute_node)
    return Refuse(Refusal::ACCESS_DENIED, "make the token on a login node, and pass it to the job");
  if (request.seconds() == 0 || Seconds{request.seconds()} > kLongestWebToken)
    return Refuse(Refusal::INVALID_TIME, fmt::format("a token lasts from 1 to {} seconds", kLongestWebToken.count()));
  std::string user = caller.user;
  if (!request.user().empty() && request.user() != caller.user) {
    if (!caller.superuser) return Refuse(Refusal::ACCESS_DENIED, "only root or SlurmUser may make another's token");
    const std::optional<SystemUser> named = FindUser(request.user());
    if (!named) return Refuse(Refusal::INVALID_USER, "the controller's host has no user " + Excerpt(request.user()));
    user = named->name;
  }
  pb::WebToken made;
  made.set_token(WebTokens(authority).Make(user, Now(), Seconds{request.seconds()}));
  made.set_url(context.web_url);
  return made;
}

}  // namespace sluice
