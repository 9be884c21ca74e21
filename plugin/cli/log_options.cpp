#include "plugin/cli/log_options.h"

#include "disasm/support/text.h"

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

llvm::Expected<std::string> readFile(llvm::StringRef path) {
  // A device might never end.
  if (const fs::file_type type = fs::get_file_type(path);
      type == fs::file_type::character_file || type == fs::file_type::block_file)
    return inFile(path, makeError("a device; save its output to a file first"));
  const auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return inFile(path, llvm::errorCodeToError(file.getError()));
  return (*file)->getBuffer().str();
}

} // namespace

LogOptions::LogOptions(Command &command)
    : log("log", cl::desc("Text with registers and a dump of the stack; - is standard input"),
          cl::value_desc("FILE"), cl::sub(command), cl::cat(category())),
      memory("memory", cl::desc("A binary copy of the memory at an address"),
             cl::value_desc("FILE@ADDRESS"), cl::sub(command), cl::cat(category())),
      registers("register", cl::desc("A register's value, in hexadecimal"),
                cl::value_desc("NAME=VALUE"), cl::sub(command), cl::cat(category())) {}

llvm::Error LogOptions::inLog(llvm::Error cause) const {
  return log.empty() ? std::move(cause) : inFile(log, std::move(cause));
}

llvm::Expected<std::string> LogOptions::readText() const {
  if (log.empty())
    return "";
  auto bytes = readFile(log);
  if (!bytes)
    return bytes;
  if (bytes->size() > maxLogMegabytes << 20)
    return inLog(makeError("it is larger than " + llvm::Twine(maxLogMegabytes) +
                           " MiB; keep the part with the fault"));
  const llvm::ArrayRef<char> units(bytes->data(), bytes->size());
  if (std::string text;
      llvm::hasUTF16ByteOrderMark(units) && llvm::convertUTF16ToUTF8String(units, text))
    return text;
  return bytes;
}

llvm::Expected<NamedValues> LogOptions::read(llvm::StringRef text, Dump &dump) const {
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
    auto bytes = readFile(path);
    if (!bytes)
      return bytes.takeError();
    dump.addFile(*start, std::move(*bytes));
  }

  std::vector<Line> lines = splitIntoWords(text);
  if (llvm::Error error = readRegisters(lines, names, values, dump.warnings))
    return inLog(std::move(error));
  for (const DumpRow &row : readDumps(lines, abi.pointerSize, dump.isBigEndian))
    dump.addRow(row);
  return values;
}

} // namespace clew::cli
