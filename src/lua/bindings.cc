// Lua is linked as C++, so its errors unwind the stack as exceptions do.
#include "lua/bindings.h"

#include <fmt/format.h>

#include <lua.hpp>

#include "lua/job_fields.h"
#include "model/environment.h"
#include "model/limits.h"
#include "model/mail_types.h"
#include "model/slurm_errors.h"
#include "model/text.h"
#include "model/times.h"

namespace sluice {
namespace {

constexpr const char* kJobType = "job";
constexpr const char* kEnvironmentType = "environment";

constexpr std::pair<const char*, lua_Integer> kConstants[] = {
    {"SUCCESS", 0},
    {"ALLOC_SID_ADMIN_HOLD", 1},
    {"ALLOC_SID_USER_HOLD", 2},
    {"GRES_DISABLE_BIND", 0x80000},
    {"GRES_ENFORCE_BIND", 16},
    {"INFINITE", kNoValue + 1},
    {"JOB_SHARED_MCS", 3},
    {"JOB_SHARED_NONE", 0},
    {"JOB_SHARED_OK", 1},
    {"JOB_SHARED_USER", 2},
    {"KILL_INV_DEP", 1},
    {"NICE_OFFSET", kNiceOffset},
    {"NO_KILL_INV_DEP", 2},
    {"NO_VAL", kNoValue},
    {"NO_VAL16", kNoValue16},
    {"NO_VAL8", 0xFE},
    {"SHARED_FORCE", 0x8000},
    {"SPREAD_JOB", 256},
    {"USE_MIN_NODES", 512},
};

// The functions that take a format.
constexpr const char* kFormatters = R"lua(
local function formatter(say) return function(...) say(string.format(...)) end end
slurm.log_user = formatter(slurm.user_msg)
slurm.log_error = formatter(slurm.error)
for level, name in ipairs{"info", "verbose", "debug", "debug2", "debug3", "debug4"} do
  slurm["log_" .. name] = formatter(function(text) slurm.log(level - 1, text) end)
end
)lua";

// A script may keep one after its call, so it shares the job.
struct Handle {
  std::shared_ptr<pb::JobDescription> job;
  bool is_editable;
};

Handle& HandleIn(lua_State* lua, const char* type) { return *static_cast<Handle*>(luaL_checkudata(lua, 1, type)); }

void PushHandle(lua_State* lua, Handle handle, const char* type) {
  new (lua_newuserdatauv(lua, sizeof(Handle), 0)) Handle(std::move(handle));
  luaL_setmetatable(lua, type);
}

// It is emptied rather than destroyed, since a finalizer may be called twice.
int DropHandle(lua_State* lua) {
  static_cast<Handle*>(lua_touserdata(lua, 1))->job.reset();
  return 0;
}

std::string ArgumentText(lua_State* lua, int position) {
  std::size_t size = 0;
  const char* text = luaL_checklstring(lua, position, &size);
  return {text, size};
}

int PushText(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
  return 1;
}

int PushValue(lua_State* lua, const LuaValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return PushText(lua, *text);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) lua_pushinteger(lua, *whole);
  if (const auto* real = std::get_if<double>(&value)) lua_pushnumber(lua, *real);
  if (value.index() == 0) lua_pushnil(lua);
  return 1;
}

LuaValue ValueAt(lua_State* lua, int position) {
  if (lua_isnil(lua, position)) return {};
  if (lua_isinteger(lua, position) != 0) return std::int64_t{lua_tointeger(lua, position)};
  if (lua_type(lua, position) == LUA_TNUMBER) return lua_tonumber(lua, position);
  return ArgumentText(lua, position);
}

pb::FilterAnswer Tell(lua_State* lua, const pb::FilterReport& report) {
  return (**static_cast<Reporter**>(lua_getextraspace(lua)))(report);
}

pb::FilterAnswer AskAbout(lua_State* lua, pb::FilterReport::Topic topic) {
  pb::FilterReport report;
  report.set_question(topic);
  return Tell(lua, report);
}

int LogAt(lua_State* lua, lua_Integer level, const std::string& text) {
  pb::FilterReport report;
  report.mutable_log()->set_level(static_cast<std::int32_t>(level));
  report.mutable_log()->set_text(text.substr(0, kMaxRequestBytes));
  Tell(lua, report);
  return 0;
}

int PushArguments(lua_State* lua, const pb::JobDetails& details) {
  if (details.command().empty()) return PushValue(lua, {});
  lua_newtable(lua);
  for (int position = 0; position <= details.arguments_size(); ++position) {
    PushText(lua, position == 0 ? details.command() : details.arguments(position - 1));
    lua_rawseti(lua, -2, position);
  }
  return 1;
}

int ReadJobField(lua_State* lua) {
  const Handle& handle = HandleIn(lua, kJobType);
  const std::string name = ArgumentText(lua, 2);
  if (name == "argv") return PushArguments(lua, handle.job->submission().details());
  if (name == "environment") {
    PushHandle(lua, handle, kEnvironmentType);
    return 1;
  }
  const LuaField* field = FindLuaField(name);
  return PushValue(lua, field != nullptr ? field->get(*handle.job) : LuaValue());
}

int WriteJobField(lua_State* lua) {
  const Handle& handle = HandleIn(lua, kJobType);
  const std::string name = ArgumentText(lua, 2);
  const LuaField* field = FindLuaField(name);
  const LuaValue value = ValueAt(lua, 3);
  if (field != nullptr && field->get(*handle.job) == value) return 0;
  if (field == nullptr || field->set == nullptr || !handle.is_editable)
    return LogAt(lua, -1, fmt::format("the field {} cannot be set, and stays as it was", name));
  const Status set = field->set(*handle.job, value);
  return set ? 0 : luaL_error(lua, "job_desc.%s: %s", name.c_str(), set.error().message.c_str());
}

int ReadVariable(lua_State* lua) {
  const Environment all = UnpackEnvironment(HandleIn(lua, kEnvironmentType).job->submission().environment());
  const auto found = all.find(ArgumentText(lua, 2));
  return PushValue(lua, found != all.end() ? found->second : LuaValue());
}

int WriteVariable(lua_State* lua) {
  pb::Submission& submission = *HandleIn(lua, kEnvironmentType).job->mutable_submission();
  Environment all = UnpackEnvironment(submission.environment());
  lua_isnil(lua, 3) ? void(all.erase(ArgumentText(lua, 2))) : void(all[ArgumentText(lua, 2)] = ArgumentText(lua, 3));
  submission.set_environment(PackEnvironment(all));
  return 0;
}

int ListVariables(lua_State* lua) {
  const Environment all = UnpackEnvironment(HandleIn(lua, kEnvironmentType).job->submission().environment());
  lua_getglobal(lua, "next");
  lua_newtable(lua);
  for (const auto& [name, value] : all) {
    PushText(lua, value);
    lua_setfield(lua, -2, name.c_str());
  }
  return 2;
}

int TellUser(lua_State* lua) {
  pb::FilterReport report;
  report.set_for_user(ArgumentText(lua, 1).substr(0, kMaxRequestBytes));
  Tell(lua, report);
  return 0;
}

int MinutesOf(lua_State* lua) {
  const std::string text = ArgumentText(lua, 1);
  const Result<TimeLimit> limit = ParseTimeLimit(text);
  return PushValue(lua, text == "0" ? 0 : limit ? std::int64_t{limit->minutes()} : kNoValue);
}

int QosPriority(lua_State* lua) {
  const std::string name = Lower(ArgumentText(lua, 1));
  const pb::FilterAnswer answer = AskAbout(lua, pb::FilterReport::QOS_PRIORITIES);
  for (const pb::Facts::Fact& fact : answer.facts(0).facts()) {
    if (fact.name() == name) return PushValue(lua, static_cast<std::int64_t>(fact.number()));
  }
  return PushValue(lua, {});
}

// These two cost as much as they are long, so they are fetched only for a script that looks at them.
int FetchListing(lua_State* lua) {
  const std::string name = ArgumentText(lua, 2);
  if (name == "reservations") {
    PushFacts(lua, AskAbout(lua, pb::FilterReport::RESERVATIONS).facts());
  } else if (name == "jobs") {
    pb::FilterAnswer answer = AskAbout(lua, pb::FilterReport::JOBS);
    if (answer.jobs_size() > kMaxJobsForLua) return luaL_error(lua, "slurm.jobs holds at most %d", kMaxJobsForLua);
    lua_newtable(lua);
    for (pb::JobDescription& job : *answer.mutable_jobs()) {
      const std::string id = std::to_string(job.job_id());
      PushJob(lua, std::make_shared<pb::JobDescription>(std::move(job)), false);
      lua_setfield(lua, -2, id.c_str());
    }
  } else {
    return PushValue(lua, {});
  }
  lua_pushvalue(lua, -1);
  lua_setfield(lua, 1, name.c_str());
  return 1;
}

void SetFunctions(lua_State* lua, std::initializer_list<std::pair<const char*, lua_CFunction>> functions) {
  for (const auto& [name, function] : functions) {
    lua_pushcfunction(lua, function);
    lua_setfield(lua, -2, name);
  }
}

}  // namespace

void OpenSlurmTable(lua_State* lua, const std::string& cluster, Reporter& reporter) {
  *static_cast<Reporter**>(lua_getextraspace(lua)) = &reporter;
  luaL_newmetatable(lua, kJobType);
  SetFunctions(lua, {{"__index", ReadJobField}, {"__newindex", WriteJobField}, {"__gc", DropHandle}});
  luaL_newmetatable(lua, kEnvironmentType);
  SetFunctions(
      lua,
      {{"__index", ReadVariable}, {"__newindex", WriteVariable}, {"__pairs", ListVariables}, {"__gc", DropHandle}});
  lua_pop(lua, 2);

  lua_newtable(lua);
  const auto set = [&](std::string_view name, const LuaValue& value) {
    PushValue(lua, value);
    lua_setfield(lua, -2, std::string(name).c_str());
  };
  for (const auto& [name, number] : kConstants) set(name, std::int64_t{number});
  for (const SlurmError& error : SlurmErrors()) set(error.name, error.number);
  for (const MailTypeName& type : MailTypeNames()) set(type.lua_name, std::int64_t{type.slurm_bit});
  set("CLUSTER_NAME", cluster);
  set("INFINITE64", kNoValue64);
  set("MEM_PER_CPU", kMemoryPerCpu);
  set("NO_VAL64", kNoValue64);
  SetFunctions(
      lua, {{"error", [](lua_State* state) { return LogAt(state, -1, ArgumentText(state, 1)); }},
            {"get_qos_priority", QosPriority},
            {"log", [](lua_State* state) { return LogAt(state, luaL_checkinteger(state, 1), ArgumentText(state, 2)); }},
            {"time_str2mins", MinutesOf},
            {"user_msg", TellUser}});
  lua_newtable(lua);
  SetFunctions(lua, {{"__index", FetchListing}});
  lua_setmetatable(lua, -2);
  lua_setglobal(lua, "slurm");
  luaL_loadstring(lua, kFormatters);
  lua_call(lua, 0, 0);
}

void ForgetAnswers(lua_State* lua) {
  lua_getglobal(lua, "slurm");
  for (const char* name : {"jobs", "reservations"}) {
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
  }
  lua_pop(lua, 1);
}

void PushJob(lua_State* lua, std::shared_ptr<pb::JobDescription> job, bool is_editable) {
  PushHandle(lua, {std::move(job), is_editable}, kJobType);
}

void PushFacts(lua_State* lua, const google::protobuf::RepeatedPtrField<pb::Facts>& all) {
  lua_newtable(lua);
  for (const pb::Facts& facts : all) {
    lua_newtable(lua);
    for (const pb::Facts::Fact& fact : facts.facts()) {
      PushValue(lua, fact.has_text() ? LuaValue(fact.text()) : static_cast<std::int64_t>(fact.number()));
      lua_setfield(lua, -2, fact.name().c_str());
    }
    lua_setfield(lua, -2, facts.name().c_str());
  }
}

}  // namespace sluice
