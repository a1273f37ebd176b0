#include "cli/listing/layout.h"

#include <fmt/format.h>
#include <unistd.h>

#include "model/limits.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::size_t kNamedWidth = 20;

std::optional<std::size_t> FindField(FieldSpecs fields, std::string_view name) {
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (name.size() == 1 ? fields[index]->letter == name.front()
                         : std::ranges::any_of(Split(fields[index]->names, ','),
                                               [&](auto own) { return EqualsIgnoreCase(own, name); })) {
      return index;
    }
  }
  return std::nullopt;
}

// "[.]width"
Status ConsumeShape(std::string_view& text, Column& column) {
  column.right = Consume(text, ".");
  column.fits_widest = Consume(text, "#");
  const std::string_view digits = ConsumeAny(text, kDigits);
  column.width = digits.empty() ? 0 : ParseNumber<std::size_t>(digits).value_or(kMaxColumnWidth + 1);
  if (column.width > kMaxColumnWidth) return Error{fmt::format("a column may be at most {} wide", kMaxColumnWidth)};
  return Ok{};
}

Layout AllLetters(FieldSpecs fields) {
  Layout layout;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (fields[index]->letter != 0) layout.columns.push_back({.field = index, .suffix = "|"});
  }
  layout.columns.back().suffix.clear();
  return layout;
}

}  // namespace

Result<Layout> Layout::FromLetters(FieldSpecs fields, std::string_view format) {
  if (format == "%all") return AllLetters(fields);
  Layout layout;
  while (true) {
    auto [literal, rest] = Cut(format, '%');
    std::string& text = layout.columns.empty() ? layout.prefix : layout.columns.back().suffix;
    text += literal;
    if (!rest || rest->empty()) return layout;
    format = *rest;
    if (Consume(format, "%")) {
      text += '%';
      continue;
    }
    Column& column = layout.columns.emplace_back();
    Consume(format, "-");
    TRY(ConsumeShape(format, column));
    const std::string_view letter = format.substr(0, 1);
    format.remove_prefix(letter.size());
    column.field = FindField(fields, letter);
    if (!column.field) layout.unknown.emplace_back(letter);
  }
}

Result<Layout> Layout::FromNames(FieldSpecs fields, std::string_view format) {
  if (EqualsIgnoreCase(format, "all")) return AllLetters(fields);
  Layout layout;
  for (const std::string_view item : Split(format, ',')) {
    auto [name, shape] = Cut(item, ':');
    name = Trim(name);
    if (name.empty()) continue;
    Column& column = layout.columns.emplace_back(
        Column{.field = name.size() > 1 ? FindField(fields, name) : std::nullopt, .width = kNamedWidth});
    if (!column.field) layout.unknown.emplace_back(name);
    if (!shape) continue;
    TRY(ConsumeShape(*shape, column));
    column.suffix = *shape;
  }
  return layout;
}

Result<std::vector<SortKey>> ParseSortKeys(FieldSpecs fields, std::string_view text) {
  std::vector<SortKey> keys;
  for (const std::string& item : SplitList(text)) {
    std::string_view name = item;
    const std::string_view signs = ConsumeAny(name, "+-#");
    const std::optional<std::size_t> field = FindField(fields, name);
    if (!field) return Error{"Invalid sort specification: " + Excerpt(item), "--help lists the fields"};
    const SortKey key{*field, Contains(signs, '-'), Contains(signs, '#')};
    if (std::ranges::count(keys, key.field, &SortKey::field) == 0) keys.push_back(key);
  }
  return keys;
}

std::string DescribeFields(FieldSpecs fields) {
  constexpr std::size_t kColumns = 4;
  std::string text = "Fields, by letter for -o and by name for -O:";
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const FieldSpec& field = *fields[index];
    if (index % kColumns == 0) text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n  ");
    text +=
        fmt::format("{:3}{:21}", field.letter == 0 ? "" : std::string{'%', field.letter}, Cut(field.names, ',').before);
  }
  return std::string(Trim(text));
}

Status ReadInterval(const std::string& text, unsigned& seconds) {
  seconds = ParseNumber<unsigned>(text).value_or(0);
  if (seconds == 0) return Error{"Invalid --iterate specification", "write a number of seconds"};
  return Ok{};
}

int Iterate(unsigned seconds, bool dated, const std::function<int()>& list) {
  while (true) {
    if (dated) Print(FormatTime(Now(), "%a %b %d %H:%M:%S %Y") + "\n");
    const int status = list();
    if (seconds == 0 || status != 0) return status;
    Print("\n");
    std::fflush(stdout);
    sleep(seconds);
  }
}

}  // namespace sluice
