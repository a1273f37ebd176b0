// Writes JSON as it is made, so that a listing of any length takes little memory.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

namespace sluice {

class JsonWriter {
 public:
  enum class Spacing { kIndented, kCompact };
  using Sink = std::function<void(std::string_view piece)>;

  // The last piece reaches `sink` when the outermost object ends.
  JsonWriter(Sink sink, Spacing spacing) : sink_(std::move(sink)), spacing_(spacing) {}

  // Within an object, each value follows one. It is not escaped.
  JsonWriter& Key(std::string_view key);

  // Bytes that are not UTF-8 become U+FFFD.
  void Text(std::string_view text);
  void Integer(std::integral auto number) { Whole(static_cast<std::int64_t>(number)); }
  void Real(double number);
  void Boolean(bool truth) { Literal(truth ? "true" : "false"); }

  void Object(std::invocable auto write_members) {
    Open('{');
    write_members();
    Close('}');
  }
  // Returns what `write_items` does, such as a failure that ended the list early.
  auto List(std::invocable auto write_items) {
    Open('[');
    if constexpr (std::is_void_v<decltype(write_items())>) {
      write_items();
      Close(']');
    } else {
      auto result = write_items();
      Close(']');
      return result;
    }
  }
  void Texts(const auto& texts) {
    List([&] {
      for (const auto& text : texts) Text(text);
    });
  }

 private:
  void Whole(std::int64_t number);
  void Literal(std::string_view text);
  void Open(char bracket);
  void Close(char bracket);
  void BreakLine();

  const Sink sink_;
  const Spacing spacing_;
  std::string buffer_;
  std::size_t depth_ = 0;
  bool is_empty_ = true;  // The innermost object or list.
  bool has_key_ = false;
};

}  // namespace sluice
