#include "plugin/gdb/worker/script.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "plugin/gdb/stop_summary.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/raw_ostream.h>

namespace clew::gdb {
namespace {

/// For `echo`, which reads C's escapes.
std::string escaped(llvm::StringRef text) {
  std::string result;
  llvm::raw_string_ostream out(result);
  for (const unsigned char byte : text)
    if (llvm::isAlnum(byte))
      out << byte;
    else
      out << llvm::format("\\%03o", byte);
  return result;
}

std::string asArgument(llvm::StringRef path) {
  std::string result;
  // No command can hold a newline.
  for (const char byte : path.take_until([](char byte) { return byte == '\n'; }))
    result += {'\\', byte};
  return result;
}

constexpr const char *ordinaryFile = "ordinary";

/// A binary search for `$_clew_value`, with the one comparison that all languages spell alike.
std::string searchAmong(llvm::ArrayRef<AddressRange> ranges) {
  if (ranges.empty())
    return "";
  const std::size_t middle = ranges.size() / 2;
  return llvm::formatv("if $_clew_value < {0}\n{1}else\nif $_clew_value < {2}\n_clew_wait_in "
                       "{0} {4} $arg0\nelse\n{3}end\nend\n",
                       hex(ranges[middle].start), searchAmong(ranges.take_front(middle)),
                       hex(ranges[middle].end), searchAmong(ranges.drop_front(middle + 1)),
                       hex(ranges[middle].end - 1));
}

} // namespace

void Script::addSymbolFile(llvm::StringRef name, Address bias) {
  changesSymbolFiles = true;
  const std::string path = (folder + "/" + name).str();
  std::ignore = llvm::sys::fs::remove(receiptOf(path));
  quiet += llvm::formatv("add-symbol-file {0} -o {1}\ndump binary value {2} 0\n", path, hex(bias),
                         receiptOf(path));
}

void Script::removeSymbolFile(llvm::StringRef path) {
  changesSymbolFiles = true;
  quiet += "remove-symbol-file " + asArgument(path) + "\n";
}

void Script::reloadSymbols(llvm::StringRef path, Address bias) {
  quiet += "with auto-solib-add off -- symbol-file " + asArgument(path) +
           (bias == 0 ? "" : " -o " + hex(bias)) + "\n";
}

void Script::forgetLibraries() { quiet += "nosharedlibrary\n"; }

void Script::readLibraries(llvm::ArrayRef<std::string> paths, std::optional<Address> vdso) {
  // Any change of the search path makes GDB watch the loader anew.
  quiet += "with auto-solib-add off -- with solib-search-path / -- echo\n";
  std::vector<std::string> patterns;
  for (const llvm::StringRef path : paths) {
    std::string &pattern = patterns.emplace_back("^");
    for (const char byte : path)
      pattern += llvm::isAlnum(byte) || byte == '/' ? byte : '.';
    pattern += '$';
  }
  if (!patterns.empty())
    quiet += attempt + "sharedlibrary " + llvm::join(patterns, "\\|") + "\n";
  if (vdso)
    quiet += attempt + "add-symbol-file-from-memory " + hex(*vdso) + "\n";
}

void Script::restore(llvm::ArrayRef<Display> displays) {
  // Their new numbers are not known, so the disabled ones come first.
  for (const bool isEnabled : {false, true}) {
    for (const Display &display : displays)
      if (display.isEnabled == isEnabled)
        quiet += attempt + "display " + display.arguments + "\n";
    if (!isEnabled)
      quiet += "disable display\n";
  }
}

void Script::set(llvm::StringRef variable, Address value) {
  // Such a digit is the same in every radix, and in Modula-2, which has no `0x`.
  commands += llvm::formatv("_clew_set {0} {1}\n", variable,
                            value < 8 ? std::to_string(value) : hex(value));
}

void Script::defineOrdinaryCode(llvm::ArrayRef<AddressRange> ranges) {
  files[folder + "/" + ordinaryFile] =
      "_clew_set $_clew_is_defining 1\nserver define _clew_wait_if_ordinary\n" +
      searchAmong(ranges) + "end\n";
  commands += llvm::formatv("source {0}/{1}\n", folder, ordinaryFile);
}

void Script::fetch(llvm::StringRef remotePath, llvm::StringRef name) {
  quiet +=
      llvm::formatv("{0}remote get {1} {2}/{3}\n", attempt, asArgument(remotePath), folder, name);
}

void Script::dumpMemory(AddressRange range, llvm::StringRef name) {
  quiet += llvm::formatv("{0}{1}dump binary memory {2}/{3} {4} {5}\n{6}",
                         isHiding ? "disable mem\n" : "", attempt, folder, name, hex(range.start),
                         hex(range.end), isHiding ? "enable mem\n" : "");
}

void Script::hide(AddressRange range) {
  quiet += llvm::formatv("set mem inaccessible-by-default off\nmem {0} {1} wo\n", hex(range.start),
                         hex(range.end));
}

void Script::hideNothing() { quiet += "mem auto\nset mem inaccessible-by-default on\n"; }

void Script::capture(llvm::ArrayRef<std::string> questions, llvm::StringRef name) {
  const std::string path = (folder + "/" + name).str();
  for (const std::string &question : questions)
    files[path + ".gdb"] += attempt + question + "\n";
  quiet += llvm::formatv("pipe source {0}.gdb | cat >{0}\n_clew_restore\n", path);
}

void Script::print(llvm::StringRef text) { commands += "echo " + escaped(text) + "\n"; }

void Script::work(llvm::StringRef request, unsigned frames, std::uint64_t number) {
  commands += llvm::formatv("_clew_work {0} {1} {2}\n", request, frames, number);
}

llvm::Error Script::write() const {
  const std::string path = folder + "/" + scriptFile;
  for (const auto &[other, contents] : files)
    if (llvm::Error error = replaceFile(other, contents))
      return error;
  if (quiet.empty())
    return replaceFile(path, commands);
  // After a `run` that could not insert a breakpoint, GDB takes the threads for running until it
  // lists them. Any change of symbol files would try that breakpoint again, and fail.
  const char *listThreads = changesSymbolFiles ? "info threads 999999\n" : "";
  if (llvm::Error error = replaceFile(folder + "/quiet", listThreads + quiet))
    return error;
  return replaceFile(path, "pipe _clew_unlimited source " + folder +
                               "/quiet | cat >/dev/null\n_clew_restore\n" + commands);
}

llvm::Error replaceFile(const llvm::Twine &path, llvm::StringRef contents) {
  const std::error_code failure = writeAtomically(path, contents, {.isScratch = true});
  return failure ? llvm::createFileError(path, failure) : llvm::Error::success();
}

} // namespace clew::gdb
