// What can be shown of a job.
#pragma once

#include <span>

#include "cli/json/shape.h"
#include "cli/listing/layout.h"
#include "model/job.h"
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
  // These three have nothing for a job that is in no array. Of the last two, only one has anything.
  Cell ArrayId() const;
  Cell OneTask() const;
  std::string FoldedTasks() const;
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
  // "ReqNodeNotAvail", without the words that may follow it.
  std::string BriefReason() const;
  bool IsHeld() const;
  Cell MemoryPer(pb::Memory::Per per) const;
  std::string Exclusivity() const;
  std::string Oversubscription() const;
  ExitStatus ExitCode() const;
  ExitStatus DerivedExitCode() const;
  // Empty for a job without a script.
  std::string StreamPath(std::string StreamPaths::*stream) const;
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
  JsonField<JobView> json;
  Cell (*get)(const JobView& view);
  std::uint32_t needs = pb::BASICS;  // The controller sends only the parts that a format needs.
};

std::span<const JobField> JobFields();

// "gpu:a40:2(IDX:0-1)"
std::string GresHeldIn(const pb::Share& share);

// "cpu02,cpu01" as "cpu[01-02]".
std::string TidyHostList(const std::string& list);

}  // namespace sluice
