// What keeps one user's requests from crowding out the rest.
#include <gmock/gmock.h>

#include "ctld/rate_limit.h"
#include "ctld/turnstile.h"
#include "net/quotas.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Turnstile, AFloodWaitsInOrderAndOthersPass) {
  Turnstile turnstile;
  std::vector<int> admitted;
  for (int request = 0; request < 11; ++request)
    turnstile.Enter(1, [&, request](bool) { admitted.push_back(request); });
  turnstile.Enter(2, [&](bool) { admitted.push_back(100); });
  turnstile.Leave(2);
  turnstile.Leave(1);
  turnstile.Leave(1);
  EXPECT_THAT(admitted, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 100, 8, 9));
}

TEST(RateLimit, ASecondsWorthMayComeAtOnceAndNoMoreIsSavedUp) {
  RateLimit limit;
  const auto admitted = [&](std::uint32_t uid, std::chrono::milliseconds at) {
    int count = 0;
    while (limit.Admits(uid, 100, RateLimit::Clock::time_point(at))) ++count;
    return count;
  };
  EXPECT_EQ(admitted(1, 0s), 100);
  EXPECT_EQ(admitted(2, 0s), 100);
  EXPECT_EQ(admitted(1, 250ms), 25);
  EXPECT_EQ(admitted(1, 1h), 100);
}

TEST(Quotas, AUsersLargeMessagesShareOneAllowanceUntilTheirConnectionsClose) {
  const auto quotas = std::make_shared<Quotas>();
  auto first = quotas->Open(1);
  const auto second = quotas->Open(1);
  EXPECT_TRUE(first->Cover(Quotas::kBytes));
  EXPECT_FALSE(second->Cover(kMiB));
  EXPECT_TRUE(second->Cover(kKiB));
  EXPECT_TRUE(quotas->Open(2)->Cover(kMiB));
  first.reset();
  EXPECT_TRUE(second->Cover(kMiB));
}

}  // namespace
}  // namespace sluice
