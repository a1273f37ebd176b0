#include "support/helpers.h"

namespace sluice {

Result<Config> LoadFiles(const FileContents& files) {
  return LoadConfig("slurm.conf", [&](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  });
}

std::string Dice::Jumble(const std::vector<std::string>& pieces, unsigned most) {
  std::string text;
  for (unsigned count = Below(most + 1); count > 0; --count) text += OneOf(pieces);
  return text;
}

TemporaryFolder::TemporaryFolder() : path(testing::TempDir() + "sluice-XXXXXX") {
  EXPECT_NE(mkdtemp(path.data()), nullptr);
}

}  // namespace sluice
