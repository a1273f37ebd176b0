#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <random>
#include <string>

#include "config/load.h"
#include "model/result.h"

namespace sluice {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <class T>
std::string ErrorOf(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

using FileContents = std::map<std::string, std::string>;

Result<Config> LoadFiles(const FileContents& files);

// For property tests. The same seed gives the same values.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  unsigned Below(std::size_t bound) { return static_cast<unsigned>(engine_() % bound); }
  std::string OneOf(const std::vector<std::string>& choices) { return choices[Below(choices.size())]; }
  // Up to `most` of the pieces, run together.
  std::string Jumble(const std::vector<std::string>& pieces, unsigned most);

 private:
  std::mt19937 engine_;
};

// The local time zone, for as long as it lasts.
class Zone {
 public:
  explicit Zone(const char* rule);
  ~Zone();

 private:
  std::optional<std::string> before_;
};

struct TemporaryFolder {
  TemporaryFolder();
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::string path;
};

}  // namespace sluice
