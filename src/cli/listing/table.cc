#include "cli/listing/table.h"

#include <fmt/core.h>

#include <utility>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {

bool NamesOneOf(std::string_view word, std::string_view names, std::size_t shortest) {
  return std::ranges::any_of(Split(names, ','), [&](std::string_view name) {
    return Abbreviates(word, name, std::min(shortest, name.size()));
  });
}

std::vector<Option> TableStyle::Options() {
  const auto choose_parsable = [this](bool ends_with_it) {
    return [=, this](const std::string&) -> Status {
      parsable = true;
      ends_with_delimiter = ends_with_it;
      return Ok{};
    };
  };
  return {{{"noheader", 'n', "", "Leave out the header."}, &no_header},
          {{"parsable", 'p', "", "End each field with a bar."}, choose_parsable(true)},
          {{"parsable2", 'P', "", "Put a bar between fields."}, choose_parsable(false)}};
}

Status TableColumn::ChooseWidth(std::optional<std::string_view> text) {
  const std::optional<std::int16_t> chosen = ParseNumber<std::int16_t>(text.value_or("0"));
  if (!chosen || std::cmp_greater(std::abs(*chosen), kMaxColumnWidth)) {
    return Error{fmt::format("'{}' is not a width", Excerpt(*text))};
  }
  if (*chosen != 0) width = *chosen;
  return Ok{};
}

Table::Table(std::vector<TableColumn> columns, TableStyle style)
    : columns_(std::move(columns)), style_(std::move(style)) {
  if (style_.no_header) return;
  PrintLine([&](std::size_t column) { return std::string(columns_[column].header); }, "");
  if (!style_.parsable) PrintLine([](std::size_t) { return std::string(kMaxColumnWidth, '-'); }, "");
}

void Table::PrintLine(const GetText& get, std::string_view cut_mark) {
  line_.clear();
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    std::string text = Printable(get(column));
    if (style_.parsable) {
      line_ += text;
      if (column + 1 < columns_.size() || style_.ends_with_delimiter) line_ += style_.delimiter;
      continue;
    }
    const bool at_left = columns_[column].width < 0;
    const auto width = static_cast<std::size_t>(std::abs(columns_[column].width));
    if (text.size() > width) text.replace(width - cut_mark.size(), std::string::npos, cut_mark);
    const std::size_t padding = width - text.size();
    line_.append(at_left ? 0 : padding, ' ').append(text).append(at_left ? padding + 1 : 1, ' ');
  }
  Print(line_ += '\n');
}

}  // namespace sluice
