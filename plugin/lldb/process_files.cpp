#include "plugin/lldb/process_files.h"

#include "disasm/formats/elf/elf_file.h"
#include "disasm/formats/elf/fingerprint.h"
#include "disasm/formats/image_file.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/memory/process_view.h"
#include "plugin/lldb/module_facts.h"
#include "plugin/lldb/symbol_files.h"

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBModuleSpec.h>
#include <lldb/API/SBProcess.h>
#include <llvm/Support/Path.h>

#include <unistd.h>

namespace clew {
namespace {

namespace fs = llvm::sys::fs;

std::uint64_t statusField(std::uint64_t pid, llvm::StringRef name) {
  const std::string status = contentsOrEmpty("/proc/" + llvm::Twine(pid) + "/status");
  std::uint64_t value = 0;
  llvm::StringRef(status).split(("\n" + name + ":\t").str()).second.consumeInteger(10, value);
  return value;
}

/// The number that a stub gives its process may be any other's here, so the tracer must be the
/// lldb-server that this LLDB started.
std::vector<MappedFile> filesOf(lldb::SBTarget target) {
  const std::uint64_t pid = target.GetProcess().GetProcessID();
  if (statusField(statusField(pid, "TracerPid"), "PPid") != static_cast<std::uint64_t>(getpid()))
    return {};
  return readMappedFiles(pid);
}

lldb::SBModule moduleIn(lldb::SBTarget target, AddressRange range) {
  lldb::SBModule module = target.ResolveLoadAddress(range.start).GetModule();
  // LLDB places a program by its entry point, so another build of it is a little out.
  if (lldb::SBModule program = target.GetModuleAtIndex(0);
      !module.IsValid() &&
      range.contains(program.GetObjectFileEntryPointAddress().GetLoadAddress(target)))
    return program;
  return nameOf(module) == memoryModuleName ? lldb::SBModule() : module;
}

bool isAnotherBuild(const lldb::SBTarget &target, const lldb::SBModule &module,
                    const MappedFile &file) {
  const std::string path = pathOf(module.GetFileSpec());
  const auto ours = fs::equivalent(path, file.path) || !module.IsFileBacked()
                        ? std::nullopt
                        : llvm::expectedToOptional(ImageFile::open(path));
  if (!ours || !(*ours)->object->isELF())
    return false;
  if (const auto theirs = llvm::expectedToOptional(ImageFile::open(file.path)))
    return !isSameBuild(**ours, **theirs);
  const std::optional<LldbProcess> memory = memoryOf(target);
  return memory && Fingerprint(**ours).differsFrom(*memory, loadBias(target, module).value_or(0));
}

} // namespace

void ProcessFiles::synchronize(lldb::SBTarget target, llvm::function_ref<void()> beforeChange) {
  lldb::SBProcess process = target.GetProcess();
  const std::pair now(process.GetUniqueID(), target.GetNumModules());
  if (!hasLiveProcess(target) || now == lastSeen)
    return;
  if (std::exchange(lastSeen, now).first != now.first)
    seen.clear();
  for (const MappedFile &file : filesOf(target)) {
    if (!seen.emplace(file.range.start, file.name).second)
      continue;
    const lldb::SBModule module = moduleIn(target, file.range);
    // LLDB will find a file that is where its name says, unless it has lost the loader's list.
    const bool isMissing = (!module.IsValid() || !module.IsFileBacked()) && !file.path.empty() &&
                           (file.path != file.name || !changes.empty());
    if (!isMissing && (!module.IsValid() || !isAnotherBuild(target, module, file)))
      continue;
    beforeChange();
    if (llvm::Error error = adopt(target, file, module))
      printWarning(target.GetDebugger(),
                   "the process has another build of " + printable(file.name) +
                       ", which is read from its memory: " + llvm::toString(std::move(error)));
  }
}

bool ProcessFiles::replaceRebuilt(const lldb::SBTarget &target, const lldb::SBModule &module) {
  for (const MappedFile &file : filesOf(target))
    if (!file.path.empty() && file.path != file.name && moduleIn(target, file.range) == module)
      return !llvm::errorToBool(adopt(target, file, module));
  return false;
}

llvm::Error ProcessFiles::adopt(lldb::SBTarget target, const MappedFile &file,
                                const lldb::SBModule &original) {
  auto outline =
      file.path.empty() ? makeError("Clew may not open the mapped file") : ElfFile::open(file.path);
  // LLDB calls a module by its file's name, and a path in /proc goes with the process.
  auto copy = outline
                  ? scratch.write(llvm::sys::path::filename(file.name), outline->file->getBuffer())
                  : outline.takeError();
  if (!copy) {
    // Generated code may be in a file of any kind.
    if (!original.IsValid() || !original.IsFileBacked()) {
      llvm::consumeError(copy.takeError());
      return llvm::Error::success();
    }
    changes.push_back({target, original, ""});
    target.ClearModuleLoadAddress(original);
    return copy.takeError();
  }

  lldb::SBModule module;
  if (original.IsValid()) {
    target.ClearModuleLoadAddress(original);
    if (llvm::Error error = reloadModule(target, original, *copy, "").moveInto(module))
      return error;
  } else {
    lldb::SBModuleSpec spec;
    spec.SetFileSpec(lldb::SBFileSpec(copy->c_str(), /*resolve=*/false));
    module = lldb::SBModule(spec);
    target.AddModule(module);
  }
  changes.push_back({target, original, *copy});
  target.SetModuleLoadAddress(module, file.range.start - outline->extent().start);
  return llvm::Error::success();
}

void ProcessFiles::undo(lldb::SBTarget target) {
  for (const Change &change : changes)
    for (const lldb::SBModule &module : modulesOf(target)) {
      if (change.target != target || pathOf(module.GetFileSpec()) != change.path)
        continue;
      if (!change.original.IsFileBacked() ||
          llvm::errorToBool(
              reloadModule(target, module, pathOf(change.original.GetFileSpec()), "").takeError()))
        target.RemoveModule(module);
    }
  std::erase_if(changes, [&](const Change &change) { return change.target == target; });
  lastSeen = {};
}

} // namespace clew
