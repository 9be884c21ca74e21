// `--log`, `--memory`, `--register` and `--image`: what `clew bt` takes in place of a core file.
#pragma once

#include "plugin/cli/command.h"
#include "unwinders/process/log/dump.h"
#include "unwinders/process/log/logged_registers.h"

namespace clew::cli {

/// Text as UTF-8, and anything else as it is. Fails if it is too large for a log.
llvm::Expected<std::string> asLog(llvm::StringRef bytes);

class LogOptions {
public:
  explicit LogOptions(Command &command);

  bool isGiven() const { return !log.empty() || !memory.empty() || !registers.empty(); }
  bool hasImages() const { return !images.empty(); }
  /// Empty if there is no log.
  const std::string &path() const { return log; }
  llvm::Expected<std::string> readText() const;
  /// Adds the images and the memory to `dump`, and returns the registers.
  llvm::Expected<NamedValues> read(Dump &dump) const;

private:
  llvm::cl::opt<std::string> log;
  llvm::cl::list<std::string> memory;
  llvm::cl::list<std::string> registers;
  llvm::cl::list<std::string> images;
};

} // namespace clew::cli
