// What squeue can show of a step.
#pragma once

#include "cli/listing/job_fields.h"

namespace sluice {

struct StepView {
  const JobView* of_job;
  const pb::Step* step;
};

struct StepField {
  FieldSpec spec;
  Cell (*get)(const StepView& view);
  std::uint32_t needs = pb::BASICS;
};

std::span<const StepField> StepFields();

}  // namespace sluice
