#include "disasm/support/text.h"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>
#include <llvm/Support/WithColor.h>

namespace clew {

std::string printable(llvm::StringRef text) {
  std::string result;
  while (!text.empty()) {
    const llvm::StringRef character = text.take_front(llvm::getNumBytesForUTF8(text.front()));
    const bool isPlain = llvm::sys::unicode::columnWidthUTF8(character) >= 0;
    result += isPlain ? character.str() : "\\x" + llvm::toHex(text.take_front(), true);
    text = text.drop_front(isPlain ? character.size() : 1);
  }
  return result;
}

void warn(const std::string &message) {
  llvm::WithColor::warning(llvm::errs(), "clew") << printable(message) << "\n";
}

} // namespace clew
