// What a mail about a job says. What its user wrote can begin no line, and so no header or escape.
#pragma once

#include "model/environment.h"
#include "model/mail_types.h"
#include "model/times.h"

namespace sluice {

struct MailOrder {
  MailType type;
  pb::Job job;
  Time time;
  bool of_whole_array = false;  // Then `job` is the record that gave the occasion.
  std::string figures = {};     // For kIdle.
};

// How the tasks of an array have ended.
struct ArrayResults {
  void Add(const pb::Job& record);

  std::map<pb::JobState, std::uint64_t> tasks;
  std::uint32_t least_exit_code = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t most_exit_code = 0;
  std::uint32_t most_signal = 0;
  pb::Job longest;  // Of those that ran.
};

struct Letter {
  std::string to;
  std::string subject;
  std::string body;
  Environment variables;
};

// `results` are needed only for the end of a whole array.
Letter WriteLetter(const MailOrder& order, const pb::JobDetails& details, const ArrayResults& results,
                   const std::string& cluster, const std::string& domain);

}  // namespace sluice
