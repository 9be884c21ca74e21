#include "plugin/remote/trap_breakpoints.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <utility>

namespace clew::remote {
namespace {

/// The value of a register in a stop reply, as it stands there.
llvm::StringRef valueIn(llvm::StringRef stop, const std::string &number) {
  return stop.split(";" + number + ":").second.split(';').first;
}

std::string inOtherByteOrder(llvm::StringRef digits) {
  std::string bytes;
  llvm::tryGetFromHex(digits, bytes);
  std::ranges::reverse(bytes);
  return llvm::toHex(bytes, /*LowerCase=*/true);
}

} // namespace

bool TrapBreakpoints::refuses(llvm::StringRef request) {
  isAskedForSoftware = request.starts_with("Z0,");
  isStepping = request.starts_with_insensitive("s") || request.starts_with_insensitive("vCont;s");
  if (std::uint64_t address = 0; lacksSoftware && request.consume_front("M") &&
                                 !request.consumeInteger(16, address) && request == ",1:cc")
    traps.insert(address);
  return lacksSoftware && request.starts_with("Z1,");
}

std::optional<std::string> TrapBreakpoints::onReply(std::string &reply) {
  lacksSoftware |= isAskedForSoftware && reply.empty();
  if (heldStop) {
    reply = *std::exchange(heldStop, std::nullopt);
    return std::nullopt;
  }
  std::optional<std::string> request =
      reply.starts_with("T05") && !isStepping ? rewind(reply) : std::nullopt;
  if (request)
    heldStop = reply;
  return request;
}

std::optional<std::string> TrapBreakpoints::rewind(std::string &stop) const {
  constexpr std::size_t wideDigits = 16;
  const std::string number = valueIn(stop, "00").size() == wideDigits ? "10" : "08";
  const llvm::StringRef digits = valueIn(stop, number);
  std::uint64_t pc = 0;
  if (digits.size() > wideDigits || !llvm::to_integer(inOtherByteOrder(digits), pc, 16) ||
      !traps.contains(pc - 1))
    return std::nullopt;
  const std::string earlier = inOtherByteOrder(llvm::utohexstr(pc - 1, true, digits.size()));
  stop.replace(digits.begin() - stop.data(), digits.size(), earlier);
  return "P" + number + "=" + earlier;
}

} // namespace clew::remote
