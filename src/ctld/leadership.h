// What the leader answers about the controllers themselves. These may wait for etcd, or for a look-up.
#pragma once

#include "core/caller.h"
#include "ctld/context.h"
#include "model/refusal.h"

namespace sluice {

pb::Pong Ping(const Context& context);
// If the lead has to move, this does not return. The command then asks its new holder.
OrRefusal<> HandOver(const Context& context, std::uint32_t position);
OrRefusal<pb::WebToken> MakeWebToken(const Context& context, const pb::Authority& authority, const Caller& caller,
                                     const pb::WebTokenRequest& request);

}  // namespace sluice
