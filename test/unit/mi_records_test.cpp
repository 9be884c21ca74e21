#include "plugin/gdb/mi_records.h"

#include <gtest/gtest.h>

namespace clew::gdb {
namespace {

TEST(MiRecords, PlainTextStaysAsItIs) {
  const std::string text = "a \\n b\n~\"\n\n~\"unfinished";
  EXPECT_EQ(withoutMiRecords(text), text);
}

// The form of these records is that of GDB 18.1.
TEST(MiRecords, AreUnwrappedAtEveryDepth) {
  EXPECT_EQ(withoutMiRecords(R"(  Num  Description
~"\t`/caf\303\251 \"a\\b\"', file type\n"
~"1"
~"\n"
~"~\"~\\\"0x1185\\\"\\n~\\\"\\\\n\\\"\\n\"\n"
)"),
            "  Num  Description\n\t`/caf\303\251 \"a\\b\"', file type\n1\n0x1185\n");
}

} // namespace
} // namespace clew::gdb
