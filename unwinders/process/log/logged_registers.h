// Finds the values of registers in a log, however its author chose to print them.
#pragma once

#include "disasm/isa/architecture.h"
#include "unwinders/process/log/words.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Error.h>

#include <map>

namespace clew {

/// Beside the names in Architecture::registers and LogNames::faultRegisters.
namespace logged {
inline constexpr const char *programCounter = "pc";
inline constexpr const char *status = "xpsr";
inline constexpr const char *mainStack = "msp";
inline constexpr const char *token = "exc_return";
/// No log has these; see producers.h. The first two are as the file has them, before any bias.
inline constexpr const char *linkedPc = "linkedpc";
inline constexpr const char *linkedLink = "linkedlr";
inline constexpr const char *bias = "loadbias";
} // namespace logged

/// By each register's usual name.
using NamedValues = std::map<std::string, std::uint64_t, std::less<>>;

inline std::optional<std::uint64_t> valueOf(const NamedValues &values, llvm::StringRef name) {
  const auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

class RegisterNames {
public:
  explicit RegisterNames(const Architecture &architecture);

  /// The usual name for any spelling of a register. Empty if it is none.
  llvm::StringRef find(llvm::StringRef spelling) const;

  const Architecture &architecture;

private:
  llvm::StringMap<std::string> usual;
};

/// A run of lines that give registers, with a pc among them.
struct RegisterDump {
  unsigned firstLine = 0;
  unsigned lastLine = 0;
  Address pc = 0;
};

/// In order. Marks the words that it used.
std::vector<RegisterDump> findRegisterDumps(llvm::MutableArrayRef<Line> lines,
                                            const RegisterNames &names);

/// Adds the registers that `values` lacks, and marks the words that it used. Fails if the log gives
/// two values for a register that a backtrace starts from.
llvm::Error readRegisters(llvm::MutableArrayRef<Line> lines, const RegisterNames &names,
                          NamedValues &values, std::vector<std::string> &warnings);

} // namespace clew
