#include "cli/steps/labeller.h"

#include "model/step.h"
#include "model/text.h"

namespace sluice {

std::string Labeller::Label(std::uint32_t rank, std::uint32_t tasks, std::string_view data) {
  const std::string label = RankLabel(rank, tasks);
  std::string text = open_line_ == rank ? "" : EndLine();
  while (!data.empty()) {
    if (!open_line_) text += label;
    open_line_ = rank;
    const auto [line, rest] = Cut(data, '\n');
    text += line;
    if (rest) text += EndLine();
    data = rest.value_or("");
  }
  return text;
}

}  // namespace sluice
