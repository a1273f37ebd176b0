#pragma once

#include <string_view>

namespace sluice {

inline constexpr std::string_view kVersion = SLUICE_VERSION;
// The Slurm whose behaviour is followed. Clients choose their flags by it.
inline constexpr std::string_view kSlurmVersion = "26.05.3";

}  // namespace sluice
