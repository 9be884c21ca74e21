#include "disasm/support/sandbox.h"

#include <gtest/gtest.h>

#include <csignal>
#include <unistd.h>

namespace clew {
namespace {

TEST(Sandbox, KeepsItsStateFromTheHost) {
  std::uint64_t sum = 1;
  Sandbox sandbox([&](Message &question, Message &answer) {
    sum += question.takeNumber();
    answer.add(sum).add(std::string(1 << 20, 'x'));
  });
  sandbox.ask(Message().add(2));
  Message answer = sandbox.ask(Message().add(4)).value_or(Message());
  EXPECT_EQ(answer.takeNumber(), 7U);
  EXPECT_EQ(answer.takeText().size(), 1U << 20);
  EXPECT_TRUE(answer.atEnd());
  EXPECT_EQ(sum, 1U);
}

TEST(Sandbox, FailsAloneOnACrash) {
  const auto original = std::signal(SIGSEGV, SIG_IGN);
  Sandbox sandbox([](Message &question, Message &) {
    if (question.takeNumber() != 0)
      std::raise(SIGSEGV);
  });
  EXPECT_TRUE(sandbox.ask());
  EXPECT_FALSE(sandbox.ask(Message().add(1)));
  EXPECT_FALSE(sandbox.ask());
  EXPECT_TRUE(sandbox.hasFailed());
  EXPECT_EQ(std::signal(SIGSEGV, original), SIG_IGN);
}

TEST(Sandbox, GivesUpOnAHang) {
  Sandbox sandbox([](Message &, Message &) { pause(); }, std::chrono::milliseconds(20));
  EXPECT_FALSE(sandbox.ask());
}

} // namespace
} // namespace clew
