#pragma once

#include "config/config.h"
#include "net/channel.h"
#include "proto/command.pb.h"
#include "store/reader.h"

namespace sluice {

// What all parts of the controller share. It has four kinds of thread: `io` for sockets; the engine's, for the core;
// the commit thread; and `workers`, for whatever may block or take long: user look-ups, SQL and listings.
struct Context {
  Context(const Config& site, std::string store) : config(site), store_path(std::move(store)) {}

  // The calling thread's own connection.
  StoreReader& reader() const;
  // Runs `work` on a worker. If that cannot read the store, `replies` is told so.
  void Work(ChannelPtr replies, Task work);

  const Config& config;
  const std::string store_path;
  Loop io;
  Loop workers;
};

// Sends the last reply to a command.
void Answer(const ChannelPtr& replies, const pb::Reply& reply);

}  // namespace sluice
