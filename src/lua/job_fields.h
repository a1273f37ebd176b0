// The fields of job_desc and job_rec, under Slurm's names and with its numbers for what is not set.
#pragma once

#include <variant>

#include "model/result.h"
#include "proto/filter.pb.h"

namespace sluice {

// A number past 2^63 is a double, as it is in Slurm.
using LuaValue = std::variant<std::monostate, std::string, std::int64_t, double>;

inline constexpr std::int64_t kNoValue16 = 0xFFFE;
inline constexpr std::int64_t kNoValue = 0xFFFF'FFFE;
inline constexpr double kNoValue64 = 0x1p64;
inline constexpr double kMemoryPerCpu = 0x1p63;
inline constexpr std::int64_t kNiceOffset = 0x8000'0000;

struct LuaField {
  std::string_view names;  // A comma list.
  LuaValue (*get)(const pb::JobDescription& job);
  Status (*set)(pb::JobDescription& job, const LuaValue& value) = nullptr;
};

const LuaField* FindLuaField(std::string_view name);

}  // namespace sluice
