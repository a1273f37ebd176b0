// The SLURM_* variables that are the same on every node of a job.
#pragma once

#include <fmt/format.h>

#include "model/environment.h"
#include "proto/job.pb.h"

namespace sluice {

class Variables {
 public:
  enum When { kAlways, kUnlessSet };

  explicit Variables(Environment& environment) : environment_(environment) {}

  template <class Value>
  void Set(std::initializer_list<const char*> names, const Value& value, When when = kAlways) {
    for (const char* name : names) {
      if (when == kAlways || !environment_.contains(name)) environment_[name] = fmt::to_string(value);
    }
  }
  // Does nothing for zero or an empty text.
  template <class Value>
  void SetIfGiven(const char* name, const Value& value) {
    if (value != Value{}) Set({name}, value);
  }
  void Erase(std::initializer_list<const char*> names) {
    for (const char* name : names) environment_.erase(name);
  }

 private:
  Environment& environment_;
};

// Who and where the job is.
void DescribeJob(const pb::Job& job, const pb::JobDetails& details, Variables& variables);
// All that a Prolog or an Epilog is told of it, wherever that runs. What its user wrote is cut to 64 KiB.
Environment JobVariablesForHooks(const pb::Job& job, const pb::JobDetails& details);
// How it has ended.
void DescribeEnd(const pb::Job& job, Variables& variables);
// What it asked for and got, which srun reads as its defaults, and MPI launchers as their room.
void DescribeShape(const pb::Job& job, Variables& variables);

// Both of those for a component of a heterogeneous job, under names that end in _HET_GROUP_<offset>.
void DescribeComponent(const pb::Job& component, const pb::JobDetails& details, Environment& environment);
// The plain names describe the first component. This makes them describe another.
void EnterComponent(std::uint32_t offset, Environment& environment);

}  // namespace sluice
