#include "plugin/remote/channel.h"

#include <gtest/gtest.h>

namespace clew::remote {
namespace {

TEST(Channel, GivesUpOnAPeerThatTalksAndNeverReads) {
  auto [near, far] = llvm::cantFail(Socket::makePair(std::chrono::milliseconds(20)));
  // Fill the way to the peer, so that no acknowledgement fits.
  while (!llvm::errorToBool(near.send("+")))
    continue;
  Channel channel(std::move(near), "the stub");
  llvm::cantFail(far.send(encode(Message::packet("T05"))));
  EXPECT_EQ(llvm::toString(channel.receive().takeError()), "the stub stopped reading");
}

} // namespace
} // namespace clew::remote
