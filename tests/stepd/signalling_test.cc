#include "stepd/signalling.h"

#include <gtest/gtest.h>

namespace sluice {
namespace {

TEST(Signalling, WhatAHandlerStartsIsNotAmongThoseSignalled) {
  static volatile std::sig_atomic_t handled = 0;
  const auto before = std::signal(SIGUSR1, [](int) { handled = 1; });
  bool was_listed_first = false;
  const auto list_all = [&] {
    was_listed_first = handled == 0;
    return std::vector{getpid()};
  };
  SignalFamily({getpid()}, list_all, SIGUSR1);
  while (handled == 0) sched_yield();  // Another thread may have been given it.
  std::signal(SIGUSR1, before);
  EXPECT_TRUE(was_listed_first);
}

}  // namespace
}  // namespace sluice
