#pragma once

#include <optional>
#include <string_view>

namespace sluice {

// 10, USR1 or SIGUSR1, in any case.
std::optional<int> ParseSignal(std::string_view text);

}  // namespace sluice
