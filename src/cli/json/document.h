// What surrounds every JSON listing: meta, errors and warnings.
#pragma once

#include <string>
#include <vector>

#include "cli/json/writer.h"
#include "model/refusal.h"
#include "model/times.h"

namespace sluice {

// The version of Slurm's shapes that is written.
inline constexpr std::string_view kDataParser = "data_parser/v0.0.45";

struct JsonMeta {
  std::string cluster;
  std::vector<std::string> command;
  std::string source;
  std::string user;
  std::string group;
  std::vector<std::string> warnings = {};  // They may be added to while the members are written.
};

// The number by which programs know it, or -1.
int ErrorNumberOf(const Refusal& refusal);

// It may fail after it has written some of them.
using JsonMembers = std::function<OrRefusal<>(JsonWriter& json)>;

// A failure is returned, and is also in the document's errors.
OrRefusal<> WriteJsonDocument(const JsonMeta& meta, const JsonMembers& write_members, JsonWriter& json);

// The member by which a listing of jobs, nodes and the like says how fresh it is.
void WriteLastUpdate(Time time, JsonWriter& json);

}  // namespace sluice
