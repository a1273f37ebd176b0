#pragma once

#include <nlohmann/json.hpp>

#include "os/command_line.h"

namespace sluice {

using Json = nlohmann::ordered_json;

// Users' text need not be UTF-8.
inline void PrintJson(const Json& json) { Print(json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"); }

}  // namespace sluice
