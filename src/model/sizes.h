// Amounts of memory and disk. As in Slurm, a megabyte is 2^20 bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/result.h"

namespace sluice {

using Megabytes = std::uint64_t;

// 4000, 4G, 4gb, 4GiB, 1.5G: megabytes unless a unit follows, rounded up.
Result<Megabytes> ParseMegabytes(std::string_view text);

// In the largest unit that shows it exactly in wholes or halves: 4000M, 1.50G, 2G.
std::string FormatMegabytes(Megabytes size);

constexpr std::uint64_t DivideUp(std::uint64_t dividend, std::uint64_t divisor) {
  return dividend / divisor + (dividend % divisor == 0 ? 0 : 1);
}

}  // namespace sluice
