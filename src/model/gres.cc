#include "model/gres.h"

#include <fmt/core.h>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

Result<Gres> ParseGres(std::string_view text) {
  if (!Consume(text, "gres/")) Consume(text, "gres:");
  const std::string colons = ReplaceAll(text, "=", ":");
  std::vector<std::string_view> fields = Split(colons, ':');
  Gres gres{.name = std::string(fields.front())};
  if (const auto count = ParseGresCount(fields.back()); count && fields.size() > 1) {
    gres.count = *count;
    fields.pop_back();
  }
  if (fields.size() > 2 || Contains(fields, "")) {
    return Error{fmt::format("'{}' is not NAME[:TYPE][:COUNT]", Excerpt(text)),
                 "the count comes last, as in gpu:2 or gpu:a40:2"};
  }
  if (fields.size() == 2) gres.type = fields.back();
  return gres;
}

Result<std::vector<Gres>> ParseList(std::string_view text, std::string_view prefix) {
  std::vector<Gres> list;
  for (const std::string& item : SplitList(text)) {
    if (list.size() == kMaxGresKinds) return Error{fmt::format("a list may name at most {} resources", kMaxGresKinds)};
    list.push_back(TRY(ParseGres(std::string(prefix) + item)));
  }
  return list;
}

}  // namespace

Result<std::uint64_t> ParseGresCount(std::string_view text) {
  constexpr std::uint64_t kLargest = std::uint64_t{1} << 50;
  std::string_view unit = text;
  const auto number = ParseNumber<std::uint64_t>(ConsumeAny(unit, kDigits));
  const std::size_t power = unit.size() > 1 ? std::string_view::npos : std::string_view(" kmgt").find(Lower(unit));
  if (!number || power == std::string_view::npos || *number > (kLargest >> (10 * power))) {
    return Error{fmt::format("'{}' is not a count", Excerpt(text))};
  }
  return *number << (10 * power);
}

Result<std::vector<Gres>> ParseGresList(std::string_view text) {
  return ParseList(EqualsIgnoreCase(text, "none") ? "" : text, "");
}

Result<std::vector<Gres>> ParseGpuList(std::string_view text) { return ParseList(text, "gpu:"); }

Result<std::vector<Gres>> ParseLicences(std::string_view text) {
  if (Contains(text, '|')) return Error{"a choice between licences is not supported", "name those that are needed"};
  std::vector<Gres> list;
  for (const std::string& item : SplitList(ReplaceAll(text, ";", ","))) {
    const std::size_t mark = item.find_first_of(":=*");
    const std::string name = item.substr(0, mark);
    const auto count = mark == std::string::npos ? 1U : ParseNumber<std::uint32_t>(item.substr(mark + 1));
    if (name.empty() || !count) return Error{fmt::format("'{}' is not NAME[:COUNT]", Excerpt(item))};
    if (list.size() == kMaxLicenceKinds) return Error{fmt::format("a list may name {} licences", kMaxLicenceKinds)};
    const auto same = std::ranges::find(list, name, &Gres::name);
    same == list.end() ? list.push_back({name, "", *count}) : void(same->count += *count);
  }
  return list;
}

std::string FormatGres(std::string_view name, std::string_view type, std::uint64_t count) {
  return fmt::format("{}:{}{}{}", name, type, type.empty() ? "" : ":", count);
}

}  // namespace sluice
