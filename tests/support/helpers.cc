#include "support/helpers.h"

#include "os/process.h"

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

Zone::Zone(const char* rule) : before_(GetVariable("TZ")) {
  setenv("TZ", rule, 1);
  tzset();
}

Zone::~Zone() {
  before_ ? setenv("TZ", before_->c_str(), 1) : unsetenv("TZ");
  tzset();
}

TemporaryFolder::TemporaryFolder() : path(testing::TempDir() + "sluice-XXXXXX") {
  EXPECT_NE(mkdtemp(path.data()), nullptr);
}

}  // namespace sluice
