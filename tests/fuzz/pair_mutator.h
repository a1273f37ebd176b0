// Changes a text of Key=Value pairs a pair at a time. A change of single bytes nearly always ends at "unknown key".
#pragma once

#include <random>
#include <string>
#include <vector>

namespace sluice {

class PairMutator {
 public:
  // `words`: those that the parser knows, in the order of its source, where a key's values stand near the key.
  explicit PairMutator(std::vector<std::string> words) : words_(std::move(words)) {}

  std::string Mutate(std::string text, unsigned seed);

 private:
  std::size_t Below(std::size_t count) { return random_() % count; }
  std::string WordNear(std::string_view word);
  std::string KeyNear(std::string_view word);
  std::string WordOf(std::string_view text);
  std::string Atom(std::string_view key, std::string_view text);
  std::string Value(std::string_view key, std::string_view text);

  const std::vector<std::string> words_;
  std::mt19937 random_;
};

}  // namespace sluice
