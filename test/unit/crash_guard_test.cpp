#include "disasm/support/crash_guard.h"

#include <gtest/gtest.h>

#include <csignal>

namespace clew {
namespace {

volatile std::sig_atomic_t hostHeard = 0;

TEST(CrashGuard, DropsOnlyAReaderThatCrashed) {
  auto reader = std::make_unique<int>(1);
  EXPECT_TRUE(survives(reader, [&] { ++*reader; }));
  ASSERT_TRUE(reader);
  EXPECT_EQ(*reader, 2);
  EXPECT_FALSE(survives(reader, [] { std::raise(SIGSEGV); }));
  EXPECT_FALSE(reader);
}

TEST(CrashGuard, GivesTheHostItsHandlerBack) {
  const auto original = std::signal(SIGSEGV, [](int) { hostHeard = 1; });
  EXPECT_FALSE(survives([] { std::raise(SIGSEGV); }));
  EXPECT_EQ(hostHeard, 0);
  struct sigaction current{};
  sigaction(SIGSEGV, nullptr, &current);
  current.sa_handler(SIGSEGV);
  EXPECT_EQ(hostHeard, 1);
  std::signal(SIGSEGV, original);
}

} // namespace
} // namespace clew
