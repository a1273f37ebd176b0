#include "lua/script.h"

#include <lua.hpp>

#include "model/limits.h"
#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

void* AllocateWithinLimit(void* /*owner*/, void* block, std::size_t old_size, std::size_t size) {
  static std::size_t taken = 0;
  if (block == nullptr) old_size = 0;
  if (size > old_size && taken + (size - old_size) > kMaxLuaBytes) return nullptr;
  void* resized = size > 0 ? std::realloc(block, size) : (std::free(block), nullptr);
  if (size == 0 || resized != nullptr) taken += size - old_size;
  return resized;
}

// Any of Lua's calls may raise an error, which is caught only within one such as this.
Status Protected(lua_State* lua, std::function<void()> work) {
  lua_settop(lua, 0);
  lua_pushcfunction(lua, [](lua_State* state) {
    (*static_cast<std::function<void()>*>(lua_touserdata(state, 1)))();
    return 0;
  });
  lua_pushlightuserdata(lua, &work);
  if (lua_pcall(lua, 1, 0, 0) == LUA_OK) return Ok{};
  return Error{lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "it raised an error that is not text"};
}

void Compile(lua_State* lua, std::string_view text) {
  Consume(text, kByteOrderMark);
  if (text.starts_with('#')) text.remove_prefix(std::min(text.find('\n'), text.size()));
  if (luaL_loadbufferx(lua, text.data(), text.size(), "@job_submit.lua", "t") != LUA_OK) lua_error(lua);
}

}  // namespace

Status SubmitScript::CheckSyntax(const std::string& path) {
  const std::string text = TRY(ReadFile(path, kMaxConfigBytes));
  const State state(luaL_newstate(), lua_close);
  return Protected(state.get(), [&] { Compile(state.get(), text); });
}

Result<SubmitScript::State> SubmitScript::Load(const std::string& text, const std::string& cluster) {
  State state(lua_newstate(AllocateWithinLimit, nullptr), lua_close);
  lua_State* lua = state.get();
  if (lua == nullptr) return Error{"there is not enough memory to load it"};
  TRY(Protected(lua, [&] {
    luaL_openlibs(lua);
    OpenSlurmTable(lua, cluster, reporter_);
    Compile(lua, text);
    lua_call(lua, 0, 0);
    if (lua_getglobal(lua, "slurm_job_submit") != LUA_TFUNCTION) luaL_error(lua, "it has no function slurm_job_submit");
  }));
  return state;
}

// The texts are compared, since two edits may fall within one tick of the file's clock.
Status SubmitScript::Refresh(const std::string& cluster) {
  const Result<std::string> text = ReadFile(path_, kMaxConfigBytes);
  const std::string& seen = text ? *text : text.error().message;
  if (state_ && (seen == loaded_ || seen == passed_over_)) return Ok{};
  Result<State> fresh = text ? Load(*text, cluster) : text.error();
  if (fresh) {
    state_ = *std::move(fresh);
    loaded_ = seen;
    return Ok{};
  }
  if (!state_) return fresh.error();
  passed_over_ = seen;
  pb::FilterReport report;
  report.mutable_log()->set_level(-1);
  report.mutable_log()->set_text("the version before stays in use: " + fresh.error().message);
  reporter_(report);
  return Ok{};
}

pb::FilterReport::Verdict SubmitScript::Call(pb::FilterCall call) {
  pb::FilterReport::Verdict verdict;
  const auto job = std::make_shared<pb::JobDescription>(std::move(*call.mutable_description()));
  Status outcome = Refresh(call.cluster());
  lua_State* lua = state_.get();
  const auto run = [&] {
    ForgetAnswers(lua);
    if (lua_getglobal(lua, call.has_updated() ? "slurm_job_modify" : "slurm_job_submit") == LUA_TNIL &&
        call.has_updated())
      return;
    PushJob(lua, job, true);
    if (call.has_updated()) PushJob(lua, std::make_shared<pb::JobDescription>(call.updated()), false);
    PushFacts(lua, call.partitions());
    lua_pushinteger(lua, call.caller());
    lua_call(lua, call.has_updated() ? 4 : 3, 1);
    verdict.set_code(lua_tointeger(lua, -1));  // As in Slurm, what is not a number lets the job pass.
  };
  if (outcome) outcome = Protected(lua, run);
  if (!outcome)
    verdict.set_failure(outcome.error().message.empty() ? "it raised an empty error" : outcome.error().message);
  // Lua does not know how large a job is, and would be slow to collect it.
  *verdict.mutable_description() = std::exchange(*job, {});
  return verdict;
}

}  // namespace sluice
