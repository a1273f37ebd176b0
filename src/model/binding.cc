#include "model/binding.h"

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::size_t kMostItems = 8192;

Result<std::vector<std::uint32_t>> ParseItem(std::string_view text, bool is_mask) {
  const Error malformed{"'" + Excerpt(text) + (is_mask ? "' is not a hexadecimal mask" : "' is not a number")};
  if (!is_mask) {
    const auto number = ParseNumber<std::uint16_t>(text);
    if (!number) return malformed;
    return std::vector<std::uint32_t>{*number};
  }
  Consume(text, "0x");
  std::vector<std::uint32_t> bits;
  for (std::uint32_t bit = 0; bit < 4 * text.size(); ++bit) {
    const std::size_t digit = std::string_view("0123456789abcdef").find(text[text.size() - 1 - bit / 4]);
    if (digit == std::string_view::npos || bit >= kMostItems) return malformed;
    if (((digit >> (bit % 4)) & 1) != 0) bits.push_back(bit);
  }
  if (bits.empty()) return malformed;
  return bits;
}

// A kind that takes items ends in ':'.
Result<Binding> ParseBinding(std::string_view text, std::string_view kinds) {
  Binding binding;
  bool takes_items = false;
  for (const std::string& word : SplitList(Lower(text))) {
    const auto [name, first_item] = Cut(word, ':');
    std::string_view item = word;
    if (word == "v" || word == "verbose" || word == "q" || word == "quiet") {
      binding.verbose = word.front() == 'v';
      continue;
    }
    if (word == "p" || word == "prefer") {
      binding.prefer = true;
      continue;
    }
    if (!takes_items || first_item) {
      const std::vector<std::string_view> known = Split(kinds, ',');
      const auto kind =
          std::ranges::find_if(known, [&, start = name](std::string_view full) { return Abbreviates(start, full, 2); });
      if (kind == known.end() || kind->ends_with(':') != first_item.has_value())
        return Error{"write one of: " + ReplaceAll(ReplaceAll(kinds, ":", ":LIST"), ",", ", ")};
      binding.kind = Cut(*kind, ':').before;
      takes_items = first_item.has_value();
      if (!takes_items) continue;
      item = *first_item;
    }
    const auto [value, times] = Cut(item, '*');
    const std::size_t count = ParseNumber<std::uint16_t>(times.value_or("1")).value_or(0);
    if (count == 0 || binding.items.size() + count > kMostItems) return Error{"a list may have from 1 to 8192 items"};
    binding.items.insert(binding.items.end(), count, TRY(ParseItem(value, binding.kind.starts_with("mask"))));
  }
  return binding;
}

}  // namespace

Result<Binding> ParseCpuBind(std::string_view text) {
  return ParseBinding(text, "none,threads,cores,sockets,ldoms,rank,map_cpu:,mask_cpu:,map_ldom:,mask_ldom:");
}

Result<Binding> ParseMemBind(std::string_view text) { return ParseBinding(text, "none,local,rank,map_mem:,mask_mem:"); }
Result<Binding> ParseGpuBind(std::string_view text) {
  return ParseBinding(text, "none,closest,per_task:,single:,map_gpu:,mask_gpu:");
}

}  // namespace sluice
