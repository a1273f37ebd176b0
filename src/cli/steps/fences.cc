#include "cli/steps/fences.h"

#include "model/limits.h"

namespace sluice {

std::vector<pb::ToStep> Fences::Add(std::uint32_t node, const pb::Fence& piece) {
  unfinished_[node] += piece.data();
  if (piece.more()) return {};
  auto& parts = parts_[piece.name()];
  parts[node].push_back(std::move(unfinished_.extract(node).mapped()));
  if (parts.size() < piece.nodes()) return {};

  std::string whole;
  for (auto& [from, queue] : parts) {
    whole += queue.front();
    queue.pop_front();
  }
  std::erase_if(parts, [](const auto& entry) { return entry.second.empty(); });
  std::vector<pb::ToStep> messages;
  for (std::size_t start = 0; start == 0 || start < whole.size(); start += kMiB) {
    pb::Fence& fence = *messages.emplace_back().mutable_fence();
    fence.set_name(piece.name());
    fence.set_data(whole.substr(start, kMiB));
    fence.set_more(start + kMiB < whole.size());
  }
  return messages;
}

}  // namespace sluice
