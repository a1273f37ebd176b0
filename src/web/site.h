// The controller's HTTP server: the dashboard, the REST API and the metrics.
//
// It is only another client. It asks what the commands ask, as the user whose token it was given, and writes the
// answers with the commands' own tables.
#pragma once

#include <functional>

#include "config/config.h"
#include "os/fd.h"
#include "proto/node.pb.h"
#include "proto/store.pb.h"

namespace sluice {

// The two functions are called from many threads.
struct WebSetting {
  std::function<std::shared_ptr<const Config>()> config;
  pb::Authority authority;
  std::string run_folder;
  std::function<Fd(const pb::Credentials& credentials)> connect;
};

// Serves for as long as the process lasts. Returns its URL, or nothing if HttpAddress turns it off.
Result<std::string> ServeWeb(WebSetting setting);

}  // namespace sluice
