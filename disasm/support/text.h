// Text for people: errors, addresses, and names that came out of an untrusted file.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Error.h>

namespace clew {

inline llvm::Error makeError(const llvm::Twine &message) {
  return llvm::createStringError(llvm::inconvertibleErrorCode(), message);
}

inline std::string hex(Address address) { return "0x" + llvm::utohexstr(address, true); }

/// `text` with whatever a terminal might act on written as `\xNN`.
std::string printable(llvm::StringRef text);

/// To standard error, made printable. A debugger's plugin has its own way to warn.
void warn(const std::string &message);

} // namespace clew
