// Starts each line of one stream with the rank that wrote it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sluice {

class Labeller {
 public:
  // A line that another rank has left open is ended first.
  std::string Label(std::uint32_t rank, std::uint32_t tasks, std::string_view data);
  std::string EndLine() { return std::exchange(open_line_, std::nullopt) ? "\n" : ""; }

 private:
  std::optional<std::uint32_t> open_line_;
};

}  // namespace sluice
