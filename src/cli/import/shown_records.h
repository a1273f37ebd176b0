// Records as `scontrol show` prints them: Key=Value pairs, after a line that is not indented.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace sluice {

struct ShownRecord {
  // Empty if it is missing, or is one of Slurm's words for none. `keys` is a comma list.
  std::string operator[](std::string_view keys) const;

  std::string_view text;
  std::map<std::string_view, std::string_view> pairs;
};

// Each begins with a line that begins with `opening`. They keep views of `text`.
std::vector<ShownRecord> ReadShownRecords(std::string_view text, std::string_view opening);

}  // namespace sluice
