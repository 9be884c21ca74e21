#include "plugin/gdb/worker/command_line.h"

#include "disasm/formats/elf/elf_file.h"
#include "disasm/support/files.h"
#include "plugin/gdb/descriptors.h"
#include "plugin/gdb/stop_summary.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Support/FileSystem.h>

namespace clew::gdb {
namespace {

bool namesCore(llvm::StringRef word) {
  const llvm::StringRef path = word.starts_with('-') ? word.split('=').second : word;
  llvm::file_magic kind;
  return llvm::sys::fs::is_regular_file(path) && !llvm::identify_magic(path, kind) &&
         kind == llvm::file_magic::elf_core;
}

} // namespace

bool servesFrontEnd(llvm::StringRef folder) {
  // A worker serves one GDB.
  static const bool answer = llvm::sys::fs::exists(folder + "/" + frontEndFile);
  return answer;
}

llvm::Error awaitCore(const std::string &folder, Script &script) {
  const std::string name = "start";
  const std::string path = folder + "/" + name;
  const std::string words = contentsOrEmpty(processOf(folder) + "/cmdline");
  if (!servesFrontEnd(folder) || llvm::sys::fs::exists(path) ||
      llvm::none_of(llvm::split(words, '\0'), namesCore))
    return llvm::Error::success();
  const auto self = llvm::expectedToOptional(ElfFile::open("/proc/self/exe"));
  if (!self)
    return llvm::Error::success();
  ElfFile empty{.encoding = self->encoding, .type = llvm::ELF::ET_EXEC, .machine = self->machine};
  empty.sections.emplace_back();
  if (llvm::Error error = replaceFile(path, llvm::toStringRef(empty.write())))
    return error;
  script.allowAutoLoad();
  script.addSymbolFile(name, 0);
  return replaceFile(path + "-gdb.gdb", "_clew_look_anew 256\n");
}

} // namespace clew::gdb
