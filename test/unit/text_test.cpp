#include "disasm/support/text.h"

#include <gtest/gtest.h>

namespace clew {
namespace {

TEST(Text, AddressesAreLowerCaseHex) { EXPECT_EQ(hex(0xABCDEF0123), "0xabcdef0123"); }

TEST(Text, TerminalControlsAreEscaped) {
  EXPECT_EQ(printable("main"), "main");
  EXPECT_EQ(printable("a\x1b[2J\n").find_first_of("\x1b\n"), std::string::npos);
}

} // namespace
} // namespace clew
