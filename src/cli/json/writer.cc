#include "cli/json/writer.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

namespace sluice {

JsonWriter& JsonWriter::Key(std::string_view key) {
  Literal("\"");
  buffer_.append(key).append(spacing_ == Spacing::kIndented ? "\": " : "\":");
  has_key_ = true;
  return *this;
}

void JsonWriter::Text(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    Literal("\"");
    buffer_.append(text) += '"';
    return;
  }
  // JSON allows DEL and the controls from U+0080 as they are, but one user must not drive another's terminal.
  const bool only_ascii = text.find_first_of("\x7F\xC2") != std::string_view::npos;
  Literal(nlohmann::json(text).dump(-1, ' ', only_ascii, nlohmann::json::error_handler_t::replace));
}

void JsonWriter::Real(double number) { Literal(nlohmann::json(number).dump()); }

void JsonWriter::Whole(std::int64_t number) {
  char digits[sizeof "-9223372036854775808"];
  Literal({digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr});
}

void JsonWriter::Literal(std::string_view text) {
  if (!std::exchange(has_key_, false) && depth_ > 0) {
    if (!is_empty_) buffer_ += ',';
    BreakLine();
  }
  is_empty_ = false;
  buffer_ += text;
}

void JsonWriter::Open(char bracket) {
  Literal({&bracket, 1});
  ++depth_;
  is_empty_ = true;
}

void JsonWriter::Close(char bracket) {
  constexpr std::size_t kPieceBytes = 1 << 16;
  --depth_;
  if (!std::exchange(is_empty_, false)) BreakLine();
  buffer_ += bracket;
  if (depth_ > 0 && buffer_.size() < kPieceBytes) return;
  if (depth_ == 0) buffer_ += '\n';
  sink_(buffer_);
  buffer_.clear();
}

void JsonWriter::BreakLine() {
  if (spacing_ == Spacing::kIndented) (buffer_ += '\n').append(2 * depth_, ' ');
}

}  // namespace sluice
