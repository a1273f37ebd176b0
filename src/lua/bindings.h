// What a script sees: the table `slurm`, jobs, and tables of facts.
#pragma once

#include <functional>
#include <memory>

#include "proto/filter.pb.h"

struct lua_State;

namespace sluice {

// Passes a report to the controller. For a question, it returns the answer.
using Reporter = std::function<pb::FilterAnswer(const pb::FilterReport& report)>;

// `reporter` must outlive the state.
void OpenSlurmTable(lua_State* lua, const std::string& cluster, Reporter& reporter);
// So that slurm.jobs and slurm.reservations are asked for anew.
void ForgetAnswers(lua_State* lua);

void PushJob(lua_State* lua, std::shared_ptr<pb::JobDescription> job, bool is_editable);
// By their names.
void PushFacts(lua_State* lua, const google::protobuf::RepeatedPtrField<pb::Facts>& all);

}  // namespace sluice
