#include "plugin/cli/command.h"

#include "disasm/support/text.h"

namespace clew::cli {

std::vector<Command *> &Command::all() {
  static std::vector<Command *> commands;
  return commands;
}

llvm::cl::OptionCategory &category() {
  static llvm::cl::OptionCategory options("Options");
  return options;
}

llvm::Error inFile(llvm::StringRef path, llvm::Error cause) {
  return makeError(path + ": " + llvm::toString(std::move(cause)));
}

llvm::Expected<std::unique_ptr<ImageFile>> openImage(llvm::StringRef path, llvm::StringRef name) {
  auto image = ImageFile::open(path);
  if (!image)
    return inFile(name.empty() ? path : name, image.takeError());
  return image;
}

llvm::Expected<Address> parseAddress(llvm::StringRef text) {
  // A colon comes along when an address is copied from a listing.
  llvm::StringRef digits = text.trim().rtrim(':');
  digits.consume_front_insensitive("0x");
  Address address = 0;
  if (digits.getAsInteger(16, address))
    return makeError("'" + text + "' is not a hexadecimal address");
  return address;
}

} // namespace clew::cli
