#include "os/attempt_record.h"

#include "os/files.h"
#include "support/helpers.h"

namespace sluice {
namespace {

using enum AttemptRecord::Stage;

TEST(AttemptRecord, AStageThatIsTornAnywhereDoesNotCountAndCanBeWrittenAgain) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/record";
  ASSERT_TRUE(AttemptRecord::Open(path)->Write(kSpec, "spec"));
  ASSERT_TRUE(AttemptRecord::Open(path)->Write(kStarted, ""));
  const std::size_t started = ReadFile(path)->size();
  ASSERT_TRUE(AttemptRecord::Open(path)->Write(kResult, "a long first result"));
  const std::string whole = *ReadFile(path);

  for (std::size_t size = started; size < whole.size(); ++size) {
    ASSERT_TRUE(ReplaceFile(path, whole.substr(0, size), 0600));
    Result<AttemptRecord> torn = AttemptRecord::Open(path);
    EXPECT_EQ(torn->At(kStarted), "");
    EXPECT_EQ(torn->At(kResult), std::nullopt);
    ASSERT_TRUE(torn->Write(kResult, "short"));
    EXPECT_EQ(AttemptRecord::Open(path)->At(kSpec), "spec");
    EXPECT_EQ(AttemptRecord::Open(path)->At(kResult), "short");
  }
}

TEST(AttemptRecord, AnAttemptThatCouldNotStartStillHasAResult) {
  const TemporaryFolder folder;
  const std::string path = folder.path + "/record";
  ASSERT_TRUE(AttemptRecord::Open(path)->Write(kResult, "no spec"));
  EXPECT_EQ(AttemptRecord::Open(path)->At(kResult), "no spec");
}

}  // namespace
}  // namespace sluice
