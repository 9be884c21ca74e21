// When a debugger's module is analysed. Any other waits until a stack passes through code that its
// CFI leaves out, so a session on an ordinary program analyses nothing.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace clew {

/// What a command needs a module's plans for, while there is no process yet.
enum class Need : std::uint8_t { Now, ForNames, ForRun, Later };

/// What a debugger can tell of a module and its debug file at once.
struct SectionSizes {
  /// By the section headers of the files. `debugPath` may be empty.
  static SectionSizes of(llvm::StringRef path, llvm::StringRef debugPath);

  std::uint64_t code = 0;
  /// Or `.pdata`.
  std::uint64_t ehFrame = 0;
  std::uint64_t debugFrame = 0;
  std::uint64_t symbolTable = 0;
  std::uint64_t constants = 0;
  /// The code that has CFI, if that was looked up.
  std::uint64_t covered = 0;
  bool hasDebugInfo = false;
  bool hasThreadLocals = false;
  bool isPe = false;

  /// Compilers emit a byte of CFI for every 5 to 20 of code.
  bool mostlyLacksCfi() const {
    return (ehFrame + debugFrame) * 50 < code && covered < code - code / 8;
  }
  /// Whether the analysis is over before anyone would miss the time.
  bool isSmall() const { return code <= 4 << 20; }

  /// A stripped program gains names, which the user may want before it runs.
  bool isWorthAnalysingEarly(bool isProgram) const {
    // ICU's library of data has 31 MB, and none but the start-up code that every library gets.
    const bool isOnlyData = !isProgram && code * 1024 < constants;
    return (mostlyLacksCfi() && !isOnlyData) || (isProgram && symbolTable == 0 && isSmall());
  }
  /// Whether that takes long enough to be done while the user types, or the program starts.
  bool isWorthAnalysingInBackground(bool isProgram) const {
    return !isSmall() && isWorthAnalysingEarly(isProgram);
  }
  /// Whether the command can go on meanwhile. A module with symbols has its own names.
  bool canWait(Need need) const {
    return !isSmall() && need != Need::Now && (need != Need::ForNames || symbolTable != 0);
  }
};

} // namespace clew
