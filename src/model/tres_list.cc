#include "model/tres_list.h"

#include "model/sizes.h"
#include "model/text.h"

namespace sluice {

std::vector<std::pair<std::string_view, std::uint64_t>> ParseTresList(std::string_view text) {
  std::vector<std::pair<std::string_view, std::uint64_t>> list;
  for (const std::string_view item : Split(text, ',')) {
    const auto [name, amount] = Cut(item, '=');
    if (!amount) continue;
    if (name != "mem") {
      list.emplace_back(name, ParseNumber<std::uint64_t>(*amount).value_or(0));
    } else if (const Result<Megabytes> size = ParseMegabytes(*amount)) {
      list.emplace_back(name, *size);
    }
  }
  return list;
}

std::uint64_t CountIn(std::string_view tres_list, std::string_view name) {
  for (const auto& [each, count] : ParseTresList(tres_list)) {
    if (each == name) return count;
  }
  return 0;
}

double AmountIn(const google::protobuf::RepeatedPtrField<pb::TresAmount>& amounts, std::string_view name) {
  const auto found =
      std::ranges::find_if(amounts, [&](const pb::TresAmount& each) { return EqualsIgnoreCase(each.name(), name); });
  return found == amounts.end() ? 0 : found->amount();
}

void AddAmount(google::protobuf::RepeatedPtrField<pb::TresAmount>& amounts, std::string_view name, double amount) {
  const auto found =
      std::find_if(amounts.begin(), amounts.end(), [&](const auto& each) { return each.name() == name; });
  pb::TresAmount& sum = found == amounts.end() ? *amounts.Add() : *found;
  sum.set_name(std::string(name));
  sum.set_amount(sum.amount() + amount);
}

}  // namespace sluice
