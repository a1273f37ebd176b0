// Follows jobs through the controller's stream of events, across its restarts.
#pragma once

#include "cli/client.h"
#include "cli/json/writer.h"
#include "model/times.h"

namespace sluice {

struct JobFeed {
  // If the filter has ids, each of those jobs is first told as it stands, and this returns when all have ended.
  OrRefusal<> Follow() const;

  pb::JobFilter filter;
  std::function<void(const pb::JobEvent& event, Time time)> on_event;
  // After each reply, which may be only a sign of life.
  std::function<void()> on_pause = [] {};
  // The stream broke, and events have been missed. Jobs that are named are told anew instead.
  std::function<void()> on_gap = [] {};
  Seconds patience = std::chrono::years{1};  // For a controller that has gone.
};

// "submitted", "started", "changed", "requeued" or "ended".
std::string_view NameOf(pb::JobEvent::Kind kind);
void WriteJobEvent(const pb::JobEvent& event, Time time, JsonWriter& json);

}  // namespace sluice
