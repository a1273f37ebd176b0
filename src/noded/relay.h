// Passes the commands of this host's users to the controller, with the kernel's word on who they are.
#pragma once

#include <string>

#include "model/result.h"
#include "net/rpc.h"
#include "noded/link_router.h"

namespace sluice {

Status ServeRelay(Loop& loop, const std::string& socket, RpcClient& controller, LinkRouter& links);

}  // namespace sluice
