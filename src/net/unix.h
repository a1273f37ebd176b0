// Channels over Unix sockets.
#pragma once

#include "net/channel.h"
#include "os/fd.h"
#include "proto/node.pb.h"

namespace sluice {

ChannelPtr UnixChannel(Loop& loop, Fd socket);

using OnCommand = std::function<void(pb::Credentials credentials, std::string request, ChannelPtr replies)>;

// Serves commands for as long as the loop runs. Anyone may connect; the kernel says who they are.
Status ServeCommands(Loop& loop, const std::string& path, OnCommand on_command);

}  // namespace sluice
