// `--log`, `--memory` and `--register`: what `clew bt` takes in place of a core file.
#pragma once

#include "plugin/cli/command.h"
#include "unwinders/process/log/dump.h"
#include "unwinders/process/log/logged_registers.h"

namespace clew::cli {

class LogOptions {
public:
  explicit LogOptions(Command &command);

  bool isGiven() const { return !log.empty() || !memory.empty() || !registers.empty(); }
  /// As UTF-8. Empty if there is no log.
  llvm::Expected<std::string> readText() const;
  /// Adds the memory to `dump`, and returns the registers. `text` is the log's.
  llvm::Expected<NamedValues> read(llvm::StringRef text, Dump &dump) const;
  /// Puts the log's name before the cause, if there is a log.
  llvm::Error inLog(llvm::Error cause) const;

private:
  llvm::cl::opt<std::string> log;
  llvm::cl::list<std::string> memory;
  llvm::cl::list<std::string> registers;
};

} // namespace clew::cli
