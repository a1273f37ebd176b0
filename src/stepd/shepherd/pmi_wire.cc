#include "stepd/shepherd/pmi_wire.h"

#include <fmt/format.h>

#include "model/limits.h"
#include "model/step.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::size_t kLengthBytes = 6;
constexpr std::size_t kLongestRequest = kMiB;

PmiRequest ParseLine(std::string_view line) {
  PmiRequest request;
  while (!line.empty()) {
    // A value comes last, and may have spaces.
    const auto [pair, rest] = line.starts_with("value=") ? Halves{line, {}} : Cut(line, ' ');
    if (const auto [key, value] = Cut(pair, '='); value) request.emplace(key, *value);
    line = rest.value_or("");
  }
  return request;
}

PmiRequest ParseBody(std::string_view body) {
  PmiRequest request;
  std::string pair;
  while (!body.empty()) {
    if (Consume(body, ";;")) {
      pair += ';';
    } else if (Consume(body, ";")) {
      if (const auto [key, value] = Cut(pair, '='); value) request.emplace(key, *value);
      pair.clear();
    } else {
      pair += body.front();
      body.remove_prefix(1);
    }
  }
  return request;
}

}  // namespace

Result<std::optional<PmiRequest>> TakePmiRequest(std::string& bytes, int version) {
  const std::string_view view = bytes;
  std::optional<PmiRequest> request;
  if (const std::size_t end = view.find('\n'); version == 1 && end != std::string::npos) {
    request = ParseLine(view.substr(0, end));
    bytes.erase(0, end + 1);
  } else if (version == 2 && view.size() >= kLengthBytes) {
    const auto length = ParseNumber<std::size_t>(Trim(view.substr(0, kLengthBytes)));
    if (!length) return Error{"a PMI-2 request does not start with its length"};
    if (view.size() < kLengthBytes + *length) return request;
    request = ParseBody(view.substr(kLengthBytes, *length));
    bytes.erase(0, kLengthBytes + *length);
  } else if (view.size() > kLongestRequest) {
    return Error{"a PMI request is too long"};
  }
  return request;
}

std::string FormatPmiReply(const PmiReply& reply, int version) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : reply)
    pairs.push_back(key + "=" + (version == 1 ? value : ReplaceAll(value, ";", ";;") + ";"));
  return version == 1 ? Join(pairs, " ") + "\n" : fmt::format("{:<6}{}", Join(pairs, "").size(), Join(pairs, ""));
}

std::string ProcessMapping(const pb::Step& step) {
  struct Block {
    std::uint32_t first;
    std::uint32_t nodes;
    std::size_t ranks;
    bool operator==(const Block&) const = default;
  };
  std::vector<Block> blocks;
  const std::vector<std::uint32_t> nodes = NodesOfRanks(step);
  for (auto run = nodes.begin(); run != nodes.end();) {
    const auto end = std::find_if(run, nodes.end(), [&](std::uint32_t node) { return node != *run; });
    const auto ranks = static_cast<std::size_t>(end - run);
    const bool continues =
        !blocks.empty() && blocks.back().ranks == ranks && blocks.back().first + blocks.back().nodes == *run;
    continues ? void(++blocks.back().nodes) : blocks.push_back({*run, 1, ranks});
    run = end;
  }
  if (std::ranges::count(blocks, blocks.front()) == std::ssize(blocks)) blocks.resize(1);
  std::string text = "(vector";
  for (const Block& block : blocks) text += fmt::format(",({},{},{})", block.first, block.nodes, block.ranks);
  return text + ")";
}

}  // namespace sluice
