#include "plugin/cli/log_options.h"

#include "disasm/cpus/registry.h"
#include "disasm/support/text.h"
#include "plugin/cli/image_options.h"
#include "unwinders/process/dump_file.h"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FileSystem.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

constexpr std::uint64_t maxLogMegabytes = 16;

llvm::Error inOption(const cl::Option &option, llvm::StringRef argument, const llvm::Twine &cause) {
  return makeError("--" + option.ArgStr + " " + argument + ": " + cause);
}

llvm::Expected<Address> parseWord(llvm::StringRef text, const Process &process) {
  auto value = parseAddress(text);
  if (value && process.wrapped(*value) != *value)
    return makeError("'" + text + "' is too wide for " + process.architecture.name);
  return value;
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readInput(llvm::StringRef path, bool unpacks) {
  // A device might never end.
  if (const fs::file_type type = fs::get_file_type(path);
      type == fs::file_type::character_file || type == fs::file_type::block_file)
    return inFile(path, makeError("a device; save its output to a file first"));
  auto file = unpacks ? readDumpFile(path)
                      : llvm::errorOrToExpected(llvm::MemoryBuffer::getFileOrSTDIN(path));
  return file ? std::move(file) : inFile(path, file.takeError());
}

} // namespace

LogOptions::LogOptions(Command &command)
    : log("log", cl::desc("Text with registers and a dump of the stack; - is standard input"),
          cl::value_desc("FILE"), cl::sub(command), cl::cat(category())),
      memory("memory", cl::desc("A binary copy of the memory at an address"),
             cl::value_desc("FILE@ADDRESS"), cl::sub(command), cl::cat(category())),
      registers("register", cl::desc("A register's value, in hexadecimal"),
                cl::value_desc("NAME=VALUE"), cl::sub(command), cl::cat(category())),
      images("image", cl::desc("Further code, such as a boot loader or a ROM"),
             cl::value_desc("FILE[@ADDRESS]"), cl::sub(command), cl::cat(category())) {}

llvm::Expected<std::string> asLog(llvm::StringRef bytes) {
  if (bytes.size() > maxLogMegabytes << 20)
    return makeError("it is larger than " + llvm::Twine(maxLogMegabytes) +
                     " MiB; keep the part with the fault");
  const llvm::ArrayRef<char> units(bytes.data(), bytes.size());
  if (std::string text;
      llvm::hasUTF16ByteOrderMark(units) && llvm::convertUTF16ToUTF8String(units, text))
    return text;
  bytes.consume_front("\xef\xbb\xbf");
  return bytes.str();
}

llvm::Expected<std::string> LogOptions::readText() const {
  if (log.empty())
    return "";
  auto file = readInput(log, /*unpacks=*/true);
  if (!file)
    return file.takeError();
  auto text = asLog((*file)->getBuffer());
  return text ? std::move(text) : inFile(log, text.takeError());
}

llvm::Expected<NamedValues> LogOptions::read(Dump &dump) const {
  const Architecture &abi = dump.architecture;
  const RegisterNames names(abi);
  NamedValues values;
  for (const llvm::StringRef argument : registers) {
    const auto [spelling, digits] = argument.split('=');
    const llvm::StringRef name = names.find(spelling);
    if (digits.empty())
      return inOption(registers, argument, "write NAME=VALUE");
    if (name.empty())
      return inOption(registers, argument, abi.name + " has no register '" + spelling + "'");
    if (llvm::Error error = parseWord(digits, dump).moveInto(values[name.str()]))
      return inOption(registers, argument, llvm::toString(std::move(error)));
  }
  for (const llvm::StringRef argument : memory) {
    const auto [path, digits] = argument.rsplit('@');
    auto start = digits.empty() ? makeError("write FILE@ADDRESS") : parseWord(digits, dump);
    if (!start)
      return inOption(memory, argument, llvm::toString(start.takeError()));
    auto bytes = readInput(path, /*unpacks=*/false);
    if (!bytes)
      return bytes.takeError();
    dump.addFile(*start, (*bytes)->getBuffer().str());
  }
  for (const llvm::StringRef argument : images) {
    const auto [path, base] =
        fs::exists(argument) ? std::pair(argument, llvm::StringRef()) : argument.rsplit('@');
    auto placed = placeImage(path.str(), base, nameOfCpu(dump));
    if (!placed)
      return inOption(images, argument, llvm::toString(placed.takeError()));
    dump.addImage(*placed);
  }
  return values;
}

} // namespace clew::cli
