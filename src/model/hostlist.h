// Host lists such as "cpu[01-04,07],r[1-2]n[1-8]-ib".
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace sluice {

// Keeps order and repeats. A list past kMaxHosts is refused before its names are made.
Result<std::vector<std::string>> ExpandHostList(std::string_view list);

// Keeps order and repeats.
std::string FoldHostList(std::span<const std::string> hosts);
// In order, without repeats.
std::string FoldSortedHostList(std::vector<std::string> hosts);

// Whether it is safe as a node's name, which goes into paths and certificates.
bool IsNodeName(std::string_view name);

// Orders n9 before n10.
bool HostLess(std::string_view a, std::string_view b);

// {0, 1, 2, 5} as "0-2,5".
std::string FoldNumbers(std::span<const std::uint32_t> ascending);
Result<std::vector<std::uint32_t>> ExpandNumbers(std::string_view ranges);

// {2, 2, 2, 1} as "2(x3),1".
std::string FoldRepeats(std::span<const std::uint32_t> counts);

}  // namespace sluice
