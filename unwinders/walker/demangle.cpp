#include "unwinders/walker/demangle.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Demangle/Demangle.h>

namespace clew {

/// Rust's older names pass for C++, with a hash at the end and escapes for what C++ does not allow:
///
///     _$LT$alloc..vec..Vec$u20$as$u20$Drop$GT$::drop::h0123456789abcdef
std::string readableName(const std::string &symbol) {
  constexpr std::size_t hashSize = 16;
  std::string name = llvm::demangle(symbol);
  auto [rest, hash] = llvm::StringRef(name).rsplit("::h");
  if (hash.take_while(llvm::isHexDigit).size() != hashSize ||
      !hash.drop_front(hashSize).take_front().trim(" .").empty())
    return name;
  std::string plain;
  while (!rest.empty()) {
    if (rest.starts_with("_$") && (plain.empty() || plain.ends_with(':')))
      rest = rest.drop_front();
    const auto [code, after] = rest.drop_front().split('$');
    char escaped = llvm::StringSwitch<char>(code)
                       .Case("LT", '<')
                       .Case("GT", '>')
                       .Case("RF", '&')
                       .Case("BP", '*')
                       .Case("LP", '(')
                       .Case("RP", ')')
                       .Case("SP", '@')
                       .Case("C", ',')
                       .Default(0);
    if (unsigned number = 0;
        code.starts_with('u') && llvm::to_integer(code.drop_front(), number, 16) && number < 0x80)
      escaped = static_cast<char>(number);
    if (rest.starts_with('$') && escaped != 0) {
      plain += escaped;
      rest = after;
    } else if (rest.consume_front("..")) {
      plain += "::";
    } else {
      plain += rest.front();
      rest = rest.drop_front();
    }
  }
  return plain;
}

} // namespace clew
