// A subcommand of `clew`. Each one is a file that defines a Command and its options.
#pragma once

#include "disasm/formats/image_file.h"

#include <llvm/Support/CommandLine.h>

namespace clew::cli {

class Command : public llvm::cl::SubCommand {
public:
  using Action = llvm::Error (*)();

  Command(llvm::StringRef name, llvm::StringRef description, Action action)
      : SubCommand(name, description), action(action) {
    all().push_back(this);
  }

  static std::vector<Command *> &all();

  const Action action;
};

/// Options outside this category are LLVM's own, and stay out of `--help`.
llvm::cl::OptionCategory &category();

/// Puts the file's name before the cause.
llvm::Error inFile(llvm::StringRef path, llvm::Error cause);

/// The error names the file, or `name` if that is what the user knows it by.
llvm::Expected<std::unique_ptr<ImageFile>> openImage(llvm::StringRef path,
                                                     llvm::StringRef name = {});

/// A number in hexadecimal, as debuggers and `objdump` print addresses, with or without `0x`.
llvm::Expected<Address> parseAddress(llvm::StringRef text);

} // namespace clew::cli
