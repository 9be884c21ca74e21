// The part of Minidump that finds its modules' files on this machine.
#include "disasm/formats/pe/file_search.h"
#include "disasm/formats/pe/pdb.h"
#include "disasm/formats/pe/pe_file.h"
#include "disasm/support/text.h"
#include "unwinders/process/minidump.h"
#include "unwinders/process/module_search.h"

#include <llvm/Support/Path.h>

namespace clew {

namespace path = llvm::sys::path;
using State = LoadedModule::State;

std::string Minidump::Identity::differenceFrom(const ImageFile &image,
                                               const Architecture &cpu) const {
  const std::optional<PeFile> file = PeFile::of(image.object.get());
  if (!file)
    return "it is not a Windows program";
  if (&image.architecture != &cpu)
    return ("it is for " + image.architecture.name + ", and the dump is of " + cpu.name).str();
  // The signature outlasts tools that strip or sign a file, and no two links share one.
  if (!codeView.empty() && !image.buildId.empty())
    return codeView == image.buildId ? ""
                                     : "its PDB signature is " + llvm::toHex(image.buildId, true) +
                                           ", not " + llvm::toHex(codeView, true);
  if (file->size != size)
    return "its size in memory is " + hex(file->size) + ", not " + hex(size);
  if (file->timestamp != timestamp)
    return "its time stamp is " + hex(file->timestamp) + ", not " + hex(timestamp);
  return "";
}

void Minidump::adopt(std::size_t index, std::unique_ptr<ImageFile> file, llvm::StringRef where) {
  LoadedModule &module = modules[index];
  module.state = State::Found;
  module.path = where;
  module.bias = wrapped(module.range.start - PeFile::of(file->object.get())->base);
  files[index] = std::move(file);
}

void Minidump::findLibrary(std::size_t index, llvm::ArrayRef<std::string> folders) {
  LoadedModule &module = modules[index];
  const Identity &identity = identities[index];
  const std::string key = storeKeyOf(identity.timestamp, identity.size);
  std::string complaint;
  for (const std::string &candidate : findWindowsFiles(module.name, key, folders, paths.sysroot)) {
    auto file = ImageFile::open(candidate);
    const std::string how =
        file ? identity.differenceFrom(**file, architecture) : llvm::toString(file.takeError());
    if (how.empty())
      return adopt(index, std::move(*file), candidate);
    if (module.state == State::Missing) {
      module.state = State::Mismatched;
      module.path = candidate;
      complaint = (llvm::Twine(candidate) + " does not match the dump: " + how).str();
    }
  }
  // Nearly every dump lists dozens of system DLLs that are not here, so those get no warning.
  if (!complaint.empty())
    warnings.push_back(complaint);
  if (readBytes(module.range.start, 2) == "MZ" && !dumpedFrom(module.range.end - 1).empty()) {
    module.state = State::InMemory;
    module.bias = 0;
  }
}

llvm::Error Minidump::adoptWindowsProgram(llvm::StringRef programPath) {
  std::unique_ptr<ImageFile> program;
  if (llvm::Error error = ImageFile::open(programPath).moveInto(program))
    return error;
  const auto found = std::ranges::find_if(identities, [&](const Identity &identity) {
    return identity.differenceFrom(*program, architecture).empty();
  });
  if (found == identities.end()) {
    const auto namesake = std::ranges::find_if(modules, [&](const LoadedModule &module) {
      return path::filename(module.name, path::Style::windows)
          .equals_insensitive(path::filename(programPath));
    });
    const Identity &meant = identities[namesake == modules.end() ? 0 : namesake - modules.begin()];
    return makeError(meant.differenceFrom(*program, architecture));
  }
  const std::size_t programIndex = found - identities.begin();
  adopt(programIndex, std::move(program), programPath);
  modules[programIndex].isProgram = true;

  return llvm::Error::success();
}

/// Writers list the program first.
llvm::Error Minidump::findElfFiles(llvm::StringRef programPath, llvm::StringRef dumpPath) {
  for (const auto [index, module] : llvm::enumerate(modules)) {
    files[index] = findListedModule(module, *this, programPath.empty() ? dumpPath : programPath);
    module.isProgram =
        programPath.empty() ? index == 0 : files[index] && module.path == programPath;
    // A dump lists dozens of system libraries that are not here, so those get no warning.
    if (module.state == State::Mismatched &&
        llvm::any_of(threads, [&](const StoppedThread &thread) {
          return module.range.contains(thread.registers.pc.address);
        }))
      warnings.push_back(module.path + " does not match the dump: its build ID is another");
  }
  if (llvm::none_of(modules, std::mem_fn(&LoadedModule::isProgram)))
    return makeError("the dump lists no module with its build ID; its program is " +
                     modules.front().name);
  if (programPath.empty() && !files.front())
    warnings.push_back("cannot find " + modules.front().name +
                       "; give it before the dump, or --sysroot");
  return llvm::Error::success();
}

llvm::Error Minidump::findFiles(llvm::StringRef programPath, llvm::StringRef dumpPath) {
  if (!isWindows)
    return findElfFiles(programPath, dumpPath);
  if (programPath.empty())
    modules.front().isProgram = true;
  else if (llvm::Error error = adoptWindowsProgram(programPath))
    return error;
  std::vector<std::string> folders{folderOf(programPath.empty() ? dumpPath : programPath)};
  llvm::append_range(folders, paths.debugDirectories);
  if (!paths.sysroot.empty())
    folders.push_back(paths.sysroot);
  for (std::size_t index = 0; index < modules.size(); ++index) {
    if (!files[index])
      findLibrary(index, folders);
    if (files[index])
      if (llvm::Error failure = findPdb(*files[index], folders).moveInto(modules[index].debugPath))
        warnings.push_back(llvm::toString(std::move(failure)));
  }
  return llvm::Error::success();
}

} // namespace clew
