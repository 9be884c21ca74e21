#include "plugin/cli/needed_libraries.h"

#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "unwinders/writers/trace/elf_embed.h"
#include "unwinders/writers/trace/table_writer.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/Path.h>

#include <filesystem>
#include <set>

namespace clew::cli {
namespace {

using namespace llvm::ELF;
namespace fs = llvm::sys::fs;

/// A link in a sysroot may name a path from the target's root.
std::string withinRoot(std::string path, llvm::StringRef sysroot) {
  constexpr unsigned maxLinks = 16;
  std::error_code isNoLink;
  for (unsigned count = 0; count < maxLinks; ++count) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, isNoLink);
    if (isNoLink)
      break;
    path = (target.is_absolute() ? sysroot.str() : folderOf(path) + "/") + target.string();
  }
  return path;
}

std::vector<std::string> libraryFolders(const ElfFile &program, llvm::StringRef path,
                                        llvm::StringRef sysroot) {
  std::vector<std::string> folders;
  for (const std::uint64_t tag : {DT_RUNPATH, DT_RPATH})
    for (const llvm::StringRef list : program.dynamicStrings(tag))
      for (llvm::StringRef folder : llvm::split(list, ':'))
        folders.push_back(folder.consume_front("$ORIGIN") || folder.consume_front("${ORIGIN}")
                              ? folderOf(path) + folder.str()
                              : (sysroot + folder).str());
  for (const char *usual : {"/lib", "/usr/lib", "/lib64", "/usr/lib64", "/usr/local/lib"}) {
    folders.push_back(sysroot.str() + usual);
    // Debian has a folder for each CPU.
    std::error_code failure;
    for (fs::directory_iterator entry(folders.back(), failure), end; !failure && entry != end;
         entry.increment(failure))
      if (llvm::sys::path::filename(entry->path()).contains("-linux-"))
        folders.push_back(entry->path());
  }
  folders.push_back(folderOf(path));
  return folders;
}

bool hasOwnCfi(const Module &library) {
  std::uint64_t covered = 0;
  for (const FdeIndex::Entry &entry : library.fdes().entries)
    covered += entry.isEhFrame ? entry.range.size() : 0;
  return library.elf().findSegment(PT_GNU_EH_FRAME) && 2 * covered >= library.image().sizeOfCode();
}

} // namespace

llvm::Expected<Bytes> tablesOfLibraries(const ImageFile &program, llvm::StringRef path,
                                        llvm::StringRef sysroot) {
  Bytes tables;
  // Only a program's are looked for.
  if (!program.elf.findSegment(PT_INTERP))
    return tables;
  const std::vector<std::string> folders = libraryFolders(program.elf, path, sysroot);
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> names;
  const auto addNeedsOf = [&](const ElfFile &file) {
    for (const llvm::StringRef name : file.dynamicStrings(DT_NEEDED))
      names.insert(name.str());
  };
  addNeedsOf(program.elf);
  // The list grows meanwhile.
  for (std::size_t done = 0; done != names.size();) {
    const std::string name = llvm::StringRef(names[done++]).str();
    std::optional<Module> library;
    for (const std::string &folder : folders) {
      const std::string candidate = withinRoot(
          name.starts_with('/') ? sysroot.str() + name : (llvm::Twine(folder) + "/" + name).str(),
          sysroot);
      if (auto file = library ? std::nullopt : llvm::expectedToOptional(Module::open(candidate));
          file && file->elf().isForSameCpu(program.elf))
        library.emplace(std::move(*file));
    }
    if (!library) {
      warn("cannot find " + name +
           (sysroot.empty() ? ", so backtraces may end there; give --sysroot to carry its table"
                            : " in " + sysroot.str() + ", so backtraces may end there"));
      continue;
    }
    addNeedsOf(library->elf());
    if (!embeddedTables(library->image().file->getBuffer()).empty())
      continue;
    if (sysroot.empty() && !hasOwnCfi(*library))
      warn(name + " has neither a table nor CFI, so backtraces will end there; give --sysroot to "
                  "carry its table");
    auto table = sysroot.empty() ? Bytes() : writeTable(*library);
    if (!table)
      return inFile(name, table.takeError());
    llvm::append_range(tables, *table);
  }
  return tables;
}

} // namespace clew::cli
