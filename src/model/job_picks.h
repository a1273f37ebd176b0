// The jobs that a command names: 42, 42_7, 42_[1-9] or 42+1.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/family.h"

namespace sluice {

struct JobPick {
  static Result<JobPick> Parse(std::string_view text);

  // The record's members that it names. A family's id names them all; any other names only its own record.
  IndexSet Among(const pb::Job& job) const;

  JobId id;
  std::optional<IndexSet> members;
  std::string text;
};

// At the commas that are outside brackets.
std::vector<std::string> SplitJobList(std::string_view list);

class JobPicks {
 public:
  static Result<JobPicks> Parse(const google::protobuf::RepeatedPtrField<std::string>& texts);

  bool empty() const { return picks_.empty(); }
  // One for each id, with all the members that are named of it.
  const std::map<JobId, JobPick>& by_id() const { return picks_; }
  IndexSet Among(const pb::Job& job) const;

 private:
  std::map<JobId, JobPick> picks_;
};

}  // namespace sluice
