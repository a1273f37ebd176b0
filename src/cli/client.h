// Asks the controller, through the socket of whichever daemon runs on this host.
#pragma once

#include <google/protobuf/arena.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/refusal.h"
#include "os/fd.h"

namespace sluice {

struct Patience {
  std::chrono::seconds to_connect{10};  // Long enough for the controller to restart.
  std::chrono::seconds to_answer{60};   // Zero means without end.
  bool repeatable = true;               // Otherwise a request that may have arrived is not sent again.
  std::string_view if_unknown = {};     // The hint for when it may have arrived, and no answer came.
  std::string socket = {};              // Found from the environment if empty.
};

// For a request that would do harm if it were carried out twice.
inline Patience OnlyOnce() {
  return {.repeatable = false, .if_unknown = "the request was sent, and may have been carried out"};
}

struct Replies {
  std::unique_ptr<google::protobuf::Arena> arena;
  std::vector<pb::Reply*> pages;
};

// While it lasts, this thread's requests go over connections that `connect` makes. That is how the controller's HTTP
// server asks, so that it has the commands' permissions and no others.
class OwnConnections {
 public:
  explicit OwnConnections(std::function<Fd()> connect);
  OwnConnections(const OwnConnections&) = delete;
  ~OwnConnections();

 private:
  const std::function<Fd()> connect_;
};

Refusal NoCluster();

// Passes on each reply as it comes. Once there has been one, the request is not tried again.
OrRefusal<> AskPageByPage(const pb::Request& request, const std::function<void(Replies page)>& take,
                          const Patience& patience = {});
// The same, for as long as `take` returns true.
OrRefusal<> AskWhile(const pb::Request& request, const std::function<bool(Replies page)>& take,
                     const Patience& patience = {});
// Passes on each reply as it comes. If they break off, it calls `begin` as it did at first, and asks again.
OrRefusal<> AskUntilWhole(const pb::Request& request, const std::function<void()>& begin,
                          const std::function<void(const pb::Reply& page)>& take);
OrRefusal<Replies> AskForPages(const pb::Request& request, const Patience& patience = {});
OrRefusal<pb::Reply> Ask(const pb::Request& request, const Patience& patience = {});

OrRefusal<pb::ClusterListing> AskForCluster();

// Prints "<before><the refusal's message><after>" as a line of its own, and the hint. Returns 1.
int Report(const Refusal& refusal, std::string_view before, std::string_view after = {});
// The same, after the refusal's detail as an error of its own.
int ReportWithDetail(const Refusal& refusal, std::string_view before);

}  // namespace sluice
