// `--base` and `--cpu`, with which a subcommand takes raw images and those of flashing tools.
#pragma once

#include "plugin/cli/command.h"
#include "unwinders/module/module.h"
#include "unwinders/process/log/dump.h"

namespace clew::cli {

/// `base` and `cpu` are as the user typed them, or empty. Errors name `path`.
llvm::Expected<PlacedImage> placeImage(const std::string &path, llvm::StringRef base,
                                       llvm::StringRef cpu);

class ImageOptions {
public:
  explicit ImageOptions(Command &command);

  /// The path of a file with headers: `path` itself, or one that wraps it. Errors name `path`.
  llvm::Expected<std::string> withHeaders(const std::string &path) const;
  /// With `bias`, `--base` may move a file that has addresses of its own.
  llvm::Expected<Module> open(const std::string &path, Address *bias = nullptr) const;
  llvm::Expected<PlacedImage> place(const std::string &path) const;
  bool isGiven() const { return !base.empty() || !cpu.empty(); }

private:
  llvm::cl::opt<std::string> base;
  llvm::cl::opt<std::string> cpu;
};

} // namespace clew::cli
