#pragma once

#include "ctld/context.h"
#include "ctld/engine.h"
#include "ctld/screening_line.h"
#include "store/reader.h"

namespace sluice {

// Cancels, signals, holds or releases jobs. They are picked from the store on the workers and given to the core a
// page at a time, so that a hundred thousand do not keep it from other work.
OrRefusal<> ControlJobs(Context& context, Engine& engine, ScreeningLine& screening, Caller caller,
                        const pb::ControlJobs& request, ChannelPtr replies);

// Fills in the standings of the jobs that have ended.
void LookUp(StoreReader& reader, History& history);

// What a command is told when the commit that it waited for has failed.
Refusal NotStored(const Error& cause);

}  // namespace sluice
