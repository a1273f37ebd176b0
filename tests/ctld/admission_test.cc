// What keeps one user's requests from crowding out the rest.
#include <gmock/gmock.h>

#include "ctld/rate_limit.h"
#include "ctld/rations.h"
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

// Its clock moves only by what the tasks cost.
struct Kitchen {
  void Order(std::uint32_t uid, int tasks, std::chrono::microseconds cost) {
    for (int task = 0; task < tasks; ++task) rations.Post(uid, [=, this] { now += cost, served.push_back(uid); });
  }
  // Those that a user was served before the loop had gone round so often.
  std::ptrdiff_t Serve(std::uint32_t uid, int rounds = 1000) {
    GoRound(rounds);
    loop.Run();
    return std::ranges::count(served, uid);
  }
  void GoRound(int rounds) {
    rounds == 0 ? loop.Stop() : loop.Post([=, this] { GoRound(rounds - 1); });
  }

  Rations::Terms terms;
  Rations::Clock::time_point now = {};
  std::vector<std::uint32_t> served = {};
  Loop loop = {};
  Rations rations{loop, terms, [this] { return now; }};
};

TEST(Rations, UsersTakeTurnsAndQuickTasksShareOne) {
  Kitchen kitchen{{.threads = 1, .parts = 1}};
  kitchen.Order(1, 3, 1ms);
  kitchen.Order(2, 3, 100us);
  kitchen.Order(3, 1, 1ms);
  kitchen.Serve(1);
  EXPECT_THAT(kitchen.served, ElementsAre(1, 2, 2, 3, 1, 2, 1));
}

// So many parts make the rest last for hours.
TEST(Rations, AUserWhoHasHadABurstRestsWhileOthersGoOn) {
  Kitchen kitchen{{.threads = 1, .parts = 1'000'000}};
  kitchen.Order(1, 50, 30ms);
  kitchen.Order(2, 50, 1ms);
  EXPECT_EQ(kitchen.Serve(1), 4);
  EXPECT_EQ(std::ranges::count(kitchen.served, 2U), 50);
}

TEST(Rations, AUserWithinTheirPartNeverRests) {
  Kitchen kitchen{{.threads = 1, .parts = 4}};
  for (std::uint32_t uid = 1; uid <= 4; ++uid) kitchen.Order(uid, 500, 50ms);
  EXPECT_EQ(kitchen.Serve(1), 500);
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
