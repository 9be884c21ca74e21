#include "unwinders/process/debug_files.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"

#include <llvm/Object/BuildID.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/Path.h>

#include <dlfcn.h>
#include <unistd.h>

namespace clew {
namespace {

std::optional<ElfFile> withSections(llvm::StringRef path) {
  auto file = llvm::expectedToOptional(readFile(path, Access::Map));
  auto elf =
      file ? llvm::expectedToOptional(ElfFile::read((*file)->getBuffer(), ElfFile::Parts::Sections))
           : std::nullopt;
  if (elf)
    elf->file = std::move(*file);
  return elf;
}

/// A debug file's program headers are those of its module, and may not lead to its own notes.
std::vector<std::uint8_t> idInSections(const ElfFile &elf) {
  constexpr std::size_t headerSize = 16;
  const ElfSection *note = elf.findSection(".note.gnu.build-id");
  return note && note->contents.size() > headerSize ? note->contents.drop_front(headerSize).vec()
                                                    : elf.buildId();
}

std::vector<std::string> debugFoldersOf(const SearchPaths &paths) {
  std::vector<std::string> folders = paths.debugDirectories;
  folders.push_back(paths.sysroot + "/usr/lib/debug");
  return folders;
}

std::string findById(llvm::ArrayRef<std::uint8_t> id, const SearchPaths &paths) {
  for (const std::string &given : paths.debugFiles)
    if (const std::optional<ElfFile> file = withSections(given);
        file && !id.empty() && id.equals(idInSections(*file)))
      return given;
  return id.size() > 1 ? llvm::object::BuildIDFetcher(debugFoldersOf(paths)).fetch(id).value_or("")
                       : "";
}

std::string realFolderOf(llvm::StringRef path) {
  llvm::SmallString<128> real;
  return folderOf(llvm::sys::fs::real_path(path, real) ? path : real.str());
}

} // namespace

std::string findDebugFile(const LoadedModule &module, const SearchPaths &paths) {
  if (std::string found = findById(module.buildId, paths); !found.empty())
    return found;
  const std::optional<ElfFile> own = withSections(module.path);
  const ElfSection *link = own ? own->findSection(".gnu_debuglink") : nullptr;
  if (!link || link->contents.size() < 4) {
    // Nothing else tells whose it is.
    const auto given =
        paths.debugFiles.size() == 1 ? withSections(paths.debugFiles[0]) : std::nullopt;
    return module.isProgram && module.buildId.empty() && given && idInSections(*given).empty()
               ? paths.debugFiles[0]
               : "";
  }
  const llvm::StringRef contents = llvm::toStringRef(link->contents);
  const std::string name = "/" + llvm::sys::path::filename(contents.split('\0').first).str();
  std::uint64_t at = contents.size() - 4;
  const std::uint32_t checksum = own->extractor(contents).getU32(&at);

  std::vector<std::string> candidates = paths.debugFiles;
  for (const std::string &folder : {folderOf(module.path), realFolderOf(module.path)})
    candidates.insert(candidates.end(),
                      {folder + name, (llvm::Twine(folder) + "/.debug" + name).str()});
  for (const std::string &root : debugFoldersOf(paths))
    for (const std::string &folder :
         {folderOf(module.name), realFolderOf(module.path), std::string()})
      candidates.push_back((llvm::Twine(root) + "/" + folder + name).str());
  for (const std::string &candidate : candidates)
    if (const std::optional<ElfFile> file = withSections(candidate);
        file && !llvm::sys::fs::equivalent(candidate, module.path) &&
        (module.buildId.empty() || idInSections(*file).empty()
             ? llvm::crc32(llvm::arrayRefFromStringRef(file->file->getBuffer())) == checksum
             : idInSections(*file) == module.buildId))
      return candidate;
  return "";
}

std::string findSharedDebugFile(const ElfFile &dwarf, llvm::StringRef dwarfPath,
                                const SearchPaths &paths) {
  const ElfSection *link = dwarf.findSection(".gnu_debugaltlink");
  if (!link)
    return "";
  const auto [name, rest] = llvm::toStringRef(link->contents).split('\0');
  const llvm::ArrayRef<std::uint8_t> id = llvm::arrayRefFromStringRef(rest);
  std::vector<std::string> candidates{
      paths.sysroot + name.str(), (realFolderOf(dwarfPath) + "/" + name).str(),
      (folderOf(dwarfPath) + "/" + llvm::sys::path::filename(name)).str()};
  for (const std::string &root : debugFoldersOf(paths))
    candidates.push_back((root + "/.dwz/" + name.rsplit("/.dwz/").second).str());
  for (const std::string &candidate : candidates)
    if (const std::optional<ElfFile> file = withSections(candidate);
        file && id.equals(idInSections(*file)))
      return candidate;
  const std::string found = findById(id, paths);
  return found.empty() ? download(Download::DebugFile, id, paths) : found;
}

/// elfutils' client brings curl and a TLS library with it, so it is loaded only when it is wanted.
std::string download(Download what, llvm::ArrayRef<std::uint8_t> buildId,
                     const SearchPaths &paths) {
  if (!paths.mayDownload || buildId.empty() ||
      llvm::StringRef(std::getenv("DEBUGINFOD_URLS")).trim().empty())
    return "";
  static void *const library = dlopen("libdebuginfod.so.1", RTLD_NOW);
  static void *const client = [] {
    if (library)
      return reinterpret_cast<void *(*)()>(dlsym(library, "debuginfod_begin"))();
    warn("DEBUGINFOD_URLS is set, but libdebuginfod.so.1 is not installed");
    return library;
  }();
  if (!client)
    return "";
  const auto find = reinterpret_cast<int (*)(void *, const unsigned char *, int, char **)>(
      dlsym(library, what == Download::DebugFile ? "debuginfod_find_debuginfo"
                                                 : "debuginfod_find_executable"));
  char *path = nullptr;
  const int file = find(client, buildId.data(), static_cast<int>(buildId.size()), &path);
  if (file < 0)
    return "";
  close(file);
  return std::unique_ptr<char, decltype(&std::free)>(path, std::free).get();
}

} // namespace clew
