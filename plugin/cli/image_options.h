// `--base` and `--cpu`, with which a subcommand takes Intel HEX and raw images as well as ELF.
#pragma once

#include "plugin/cli/command.h"
#include "unwinders/module/module.h"

namespace clew::cli {

class ImageOptions {
public:
  explicit ImageOptions(Command &command);

  /// The path of a file with headers: `path` itself, or one that wraps it. Errors name `path`.
  llvm::Expected<std::string> withHeaders(const std::string &path);
  llvm::Expected<Module> open(const std::string &path);
  bool isGiven() const { return !base.empty() || !cpu.empty(); }

private:
  /// An ELF file that says what `--cpu` does. Empty if `contents` will do as it is.
  llvm::Expected<Bytes> retarget(llvm::StringRef contents) const;
  llvm::Expected<Bytes> wrap(llvm::StringRef path, llvm::StringRef contents) const;

  llvm::cl::opt<std::string> base;
  llvm::cl::opt<std::string> cpu;
};

} // namespace clew::cli
