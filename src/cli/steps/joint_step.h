// srun's words as the parts of one step: `A : B`, or one part for each of --het-group's components.
#pragma once

#include "cli/steps/step_plan.h"

namespace sluice {

// Leaves at least one plan, even if there is a mistake. The last has the options that are for the whole step.
OrMistake<> ReadStepPlans(Words words, const Environment& environment, std::vector<StepPlan>& plans);

// Adds a part's programs, for its `tasks` ranks from `first_rank` on. For the last part 0 will do: it has the rest.
void AddPrograms(const StepPlan& part, std::uint32_t first_rank, std::uint32_t tasks, pb::TaskLaunch& launch);

}  // namespace sluice
