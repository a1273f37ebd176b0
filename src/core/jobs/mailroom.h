// Decides which events are mailed. An array gets one mail of each type, unless it asks for ARRAY_TASKS.
#pragma once

#include "config/config.h"
#include "core/journal.h"
#include "model/family.h"

namespace sluice {

class Mailroom {
 public:
  Mailroom(const Config& config, const pb::StoredState& stored, Journal& journal);

  // If the job has asked for that type.
  void Tell(const pb::Job& job, MailType type, Time now);
  void WarnOfIdleness(const pb::Job& job, std::string figures, Time now);
  // For a record that has ended for good. `family` is how its family stands, if it has one.
  void TellOfEnd(const pb::Job& job, const Standing* family, Time now);

 private:
  void Send(const pb::Job& job, MailType type, Time now, std::string figures = {});

  const Config& config_;
  Journal& journal_;
  std::map<std::uint32_t, std::uint32_t> mailed_;  // For each array, the types that it has had.
};

// A part of a running job's time limit that it wants to be told of.
struct TimeMark {
  MailType type;
  std::uint32_t percent;
  Time time;
};
std::optional<TimeMark> NextMarkOf(const pb::Job& job);

}  // namespace sluice
