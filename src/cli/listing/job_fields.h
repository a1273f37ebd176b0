// What can be shown of a job.
#pragma once

#include <span>

#include "cli/listing/layout.h"
#include "proto/command.pb.h"

namespace sluice {

struct JobView {
  const pb::Job& job() const { return row->job(); }
  const pb::JobRequest& request() const { return job().request(); }
  const pb::Resources& asked() const { return request().resources(); }
  const pb::JobDetails& details() const { return row->details(); }

  // "42_7", and the "7" of that.
  std::string Label() const;
  std::string Tasks() const;
  // Orders a family's members under its id.
  std::int64_t Rank() const;
  // "42-44", for a component.
  std::string ComponentIds() const;

  std::optional<Time> EligibleTime() const;
  // What is expected, where it has not happened yet.
  std::optional<Time> StartTime() const;
  std::optional<Time> EndTime() const;
  std::optional<Time> PreemptTime() const;
  Seconds Elapsed() const;

  std::string Reason() const;
  std::string ExitCode() const;
  std::string DerivedExitCode() const;
  std::string FailedNode() const;
  std::string TresPerJob() const;
  std::string TresPerNode() const;
  std::string TresPerSocket() const;

  const pb::JobRow* row;
  const std::string* cluster;
  Time now;
  std::optional<std::uint32_t> task = {};  // It shows only this one of the row's folded tasks.
};

struct JobField {
  FieldSpec spec;
  Cell (*get)(const JobView& view);
  std::uint32_t needs = pb::BASICS;  // The controller sends only the parts that a format needs.
};

std::span<const JobField> JobFields();

// "cpu02,cpu01" as "cpu[01-02]".
std::string TidyHostList(const std::string& list);

}  // namespace sluice
