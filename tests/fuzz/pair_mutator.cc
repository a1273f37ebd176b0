#include "fuzz/pair_mutator.h"

#include <array>

#include "model/text.h"

namespace sluice {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kEndsLine = "\n\0"sv;
constexpr std::string_view kEndsPair = " \n\0"sv;
constexpr std::string_view kEndsWord = " =,:\n\0"sv;
// Past the 15 bytes that a string holds within itself, so that it has something to free.
constexpr std::string_view kLong = "_longer_than_a_small_string";

struct Span {
  std::size_t begin;
  std::size_t end;

  std::size_t size() const { return end - begin; }
};

Span Around(std::string_view text, std::size_t at, std::string_view ends) {
  const std::size_t before = text.substr(0, at).find_last_of(ends);
  return {before == std::string_view::npos ? 0 : before + 1, std::min(text.find_first_of(ends, at), text.size())};
}

}  // namespace

std::string PairMutator::WordNear(std::string_view word) {
  constexpr std::size_t kReach = 60;
  std::size_t at = Below(words_.size());
  for (std::size_t left = words_.size(); left > 0 && words_[at] != word; --left) at = (at + 1) % words_.size();
  const std::size_t reach = 1 + Below(kReach);
  return words_[(at + words_.size() - reach + Below(2 * reach)) % words_.size()];
}

std::string PairMutator::KeyNear(std::string_view word) {
  std::string key = WordNear(word);
  while (std::isupper(key.front()) == 0 || key == Upper(key)) key = WordNear(key);
  return key;
}

std::string PairMutator::WordOf(std::string_view text) {
  const Span word = Around(text, Below(text.size() + 1), kEndsWord);
  return std::string(text.substr(word.begin, word.size()));
}

std::string PairMutator::Atom(std::string_view key, std::string_view text) {
  static constexpr std::array kNumbers{
      "",    "0",  "1",          "2",         "3",   "4",   "8",  "-1",    "65",  "101",  "65536",
      "1.5", "2G", "4294967295", "1-2:03:04", "0-3", "yes", "no", "[1-3]", "50%", "1e99", "18446744073709551616"};
  switch (Below(7)) {
    case 0:
      return words_[Below(words_.size())];
    case 1:
    case 2:
      return WordNear(key);
    case 3:
      return WordOf(text);
    case 4:
      return WordOf(text).append(kLong);
    default:
      return kNumbers.at(Below(kNumbers.size()));
  }
}

std::string PairMutator::Value(std::string_view key, std::string_view text) {
  static constexpr std::array kJoints{",", ",", "=", ":", "/", ""};
  std::string value = (Below(8) == 0 ? "/" : "") + Atom(key, text);
  while (Below(3) == 0) value += kJoints.at(Below(kJoints.size())) + Atom(key, text);
  return value;
}

std::string PairMutator::Mutate(std::string text, unsigned seed) {
  random_.seed(seed);
  const std::size_t at = Below(text.size() + 1);
  const Span line = Around(text, at, kEndsLine);
  const Span pair = Around(text, at, kEndsPair);
  const std::string key(Cut(std::string_view(text).substr(pair.begin, pair.size()), '=').before);
  const auto pair_for = [&](const std::string& name) { return name + "=" + Value(name, text); };
  switch (Below(9)) {
    case 0:
      return text.insert(line.begin, pair_for(KeyNear(words_[Below(words_.size())])) + "\n");
    case 1:
    case 2:
      return text.insert(line.end, " " + pair_for(KeyNear(key)));
    case 3:
      return text.replace(pair.begin, pair.size(), pair_for(key));
    case 4:
      return text.insert(pair.end, " " + pair_for(key));
    case 5:
      return text.insert(pair.end, "," + Value(key, text));
    case 6:
      return text.insert(line.end, "\n" + text.substr(line.begin, line.size()));
    case 7:
      return text.erase(pair.begin, pair.size());
    default:  // A name, in all the lines that must agree on it.
      const std::string name = WordOf(text);
      return name.empty() ? text : ReplaceAll(text, name, name + std::string(kLong));
  }
}

}  // namespace sluice
