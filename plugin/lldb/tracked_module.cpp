#include "plugin/lldb/tracked_module.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "plugin/lldb/memory/process_view.h"
#include "plugin/lldb/symbol_files.h"
#include "plugin/lldb/versions.h"
#include "unwinders/writers/subprograms.h"

#include <lldb/API/SBFrame.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>
#include <lldb/API/SBValue.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace clew {
namespace {

llvm::sys::fs::file_status fileStatusOf(const std::string &path) {
  llvm::sys::fs::file_status status;
  std::ignore = llvm::sys::fs::status(path, status);
  return status;
}

llvm::Expected<std::string> copyUnderName(llvm::StringRef path, llvm::StringRef name,
                                          ScratchFolder &scratch) {
  auto file = readFile(path);
  if (!file)
    return file.takeError();
  return scratch.write(name, (*file)->getBuffer());
}

/// Where in the file the section name is that must be hidden from an older LLDB.
std::optional<std::size_t> nameToHide(const ImageFile &image) {
  if (keepsSectionsUnderSymbolFile() || !image.object->isELF())
    return std::nullopt;
  for (const llvm::object::SectionRef &section : image.object->sections())
    if (const llvm::StringRef name = llvm::expectedToOptional(section.getName()).value_or("");
        name == ".debug_info" || name == ".zdebug_info")
      return name.data() - image.file->getBufferStart();
  return std::nullopt;
}

/// Whether LLDB gets an altered copy of an ELF file. It needs section headers to place symbols.
bool needsCopy(const ImageFile &image) { return image.hasRebuiltSections || nameToHide(image); }

/// Appends the four bytes that give `bytes` this CRC. LLDB knows a file with no build ID by that.
void forceCrc(std::string &bytes, std::uint32_t wanted) {
  constexpr std::uint32_t polynomial = 0xedb88320;
  std::uint32_t before = ~wanted;
  for (int bit = 0; bit < 32; ++bit)
    before = (before >> 31) != 0 ? (before ^ polynomial) << 1 | 1 : before << 1;
  const llvm::support::ulittle32_t tail(before ^ ~llvm::crc32(llvm::arrayRefFromStringRef(bytes)));
  bytes.append(reinterpret_cast<const char *>(&tail), sizeof tail);
}

llvm::Expected<std::string> writeCopy(const ImageFile &image, llvm::StringRef name,
                                      ScratchFolder &scratch) {
  const std::optional<std::size_t> hidden = nameToHide(image);
  if (!hidden)
    return scratch.write(name, image.file->getBuffer());
  std::string copy = image.file->getBuffer().str();
  copy[*hidden] = '_';
  if (image.buildId.empty())
    forceCrc(copy, llvm::crc32(llvm::arrayRefFromStringRef(image.file->getBuffer())));
  return scratch.write(name, copy);
}

/// See reloadModule.
llvm::Expected<std::string> writePrimer(llvm::StringRef companion, ScratchFolder &scratch) {
  auto file = readFile(companion);
  auto elf = file ? ElfFile::read((*file)->getBuffer()) : file.takeError();
  if (!elf)
    return elf.takeError();
  for (ElfSection &section : elf->sections)
    if (!section.isLoaded() && section.type != llvm::ELF::SHT_NOTE &&
        section.name != ".debug_frame" && section.name != ".ARM.attributes")
      section = {};
  return scratch.write("primer", llvm::toStringRef(elf->write()));
}

} // namespace

CompanionKind companionKind() {
  return unwindsSplitFunctions() ? CompanionKind::Lldb : CompanionKind::LldbWithoutRanges;
}

TrackedModule::TrackedModule(const lldb::SBModule &module)
    : module(module), path(pathOf(module.GetFileSpec())), firstSeen(fileStatusOf(path)),
      sizes(sectionSizes(module)),
      isEmulated(
          lldbPrefersEmulation(llvm::Triple(llvm::StringRef(lldb::SBModule(module).GetTriple())))) {
}

bool TrackedModule::isWorthAttachingEarly(lldb::SBTarget target) const {
  if (sizes.isWorthAnalysingEarly(/*isProgram=*/module == target.GetModuleAtIndex(0)))
    return true;
  // Without symbols LLDB names the code of a DLL after whichever export precedes it.
  if (sizes.isPe && sizes.isSmall() && !sizes.hasDebugInfo)
    return true;
  if (isEmulated)
    return true;
  // A reload is free before the run. After that it costs the module's thread-local variables.
  return sizes.debugFrame != 0 && !hasLiveProcess(target);
}

bool TrackedModule::canWait(const lldb::SBTarget &target, Need need) const {
  if (!sizes.canWait(need) || sizes.isPe || hasLiveProcess(target))
    return false;
  // A reload is free only before the run, and a file with no section headers needs one.
  const bool canFollowRun = forgetsPlansOnSymbolFile() && sizes.constants != 0 && !needsReload();
  return need == Need::Later || canFollowRun;
}

llvm::ArrayRef<AddressRange> TrackedModule::compilerCoverage() {
  const Module *own = files();
  return own ? llvm::ArrayRef(own->compilerCoverage()) : llvm::ArrayRef<AddressRange>();
}

bool TrackedModule::hasCompilerCfiAt(Address address) { return holds(compilerCoverage(), address); }

double TrackedModule::compilerShare() {
  std::uint64_t covered = 0;
  for (const AddressRange &range : compilerCoverage())
    covered += range.size();
  return covered >= sizes.code ? 1 : static_cast<double>(covered) / static_cast<double>(sizes.code);
}

bool TrackedModule::hasFile() const { return module.IsFileBacked() && llvm::sys::fs::exists(path); }

bool TrackedModule::isOnlyInMemory() const {
  return isForeign || (!companion && !sizes.hasDebugInfo && sizes.debugFrame == 0 &&
                       (sizes.mostlyLacksCfi() || sizes.ehFrame == 0) && !hasFile());
}

bool TrackedModule::isRebuilt() const {
  return llvm::sys::fs::exists(path) &&
         fileStatusOf(path).getLastModificationTime() != firstSeen.getLastModificationTime();
}

bool TrackedModule::isOverwritten() const {
  const llvm::sys::fs::file_status now = fileStatusOf(path);
  return now.getUniqueID() == firstSeen.getUniqueID() &&
         (now.getLastModificationTime() != firstSeen.getLastModificationTime() ||
          now.getSize() != firstSeen.getSize());
}

bool TrackedModule::hasLostCompanion() const {
  return companion &&
         separateSymbolFile(module) != (sizes.isPe ? displacedDebugFile : companion->path);
}

std::string TrackedModule::debugFile() const {
  return companion && !hasLostCompanion() ? displacedDebugFile : separateSymbolFile(module);
}

bool TrackedModule::needsReload() const {
  return companion || !module.GetSymbolFileSpec().IsValid() || sectionSizes(module).debugFrame != 0;
}

/// Reloading the dynamic loader would take away the breakpoint that reports new libraries.
bool TrackedModule::keepsOldPlans(const lldb::SBTarget &target) const {
  if (forgetsPlansOnSymbolFile() || !hasLiveProcess(target))
    return false;
  return module == lldb::SBTarget(target).GetModuleAtIndex(0) ||
         !lldb::SBModule(module).FindSymbol("_dl_debug_state").IsValid();
}

bool TrackedModule::wouldLoseThreadLocals(lldb::SBTarget target) const {
  // LLDB reads them only on CPUs where it knows the thread pointer.
  return sizes.hasThreadLocals && sizes.hasDebugInfo && hasLiveProcess(target) &&
         (needsReload() || keepsOldPlans(target)) &&
         target.GetProcess().GetSelectedThread().GetFrameAtIndex(0).FindRegister("tp").IsValid();
}

llvm::Expected<Module> TrackedModule::openFiles(Access access, std::optional<Module> mapped) const {
  auto files = access == Access::Copy ? Module::open(path, debugFile())
               : mapped               ? llvm::Expected<Module>(std::move(*mapped))
                                      : Module::map(path, debugFile());
  if (!files)
    return files;
  std::string uuid = llvm::StringRef(module.GetUUIDString()).str();
  std::erase(uuid, '-');
  // With no build ID, the UUID is a checksum, which differs in the copy that LLDB is given.
  const bool isCopied = needsCopy(files->image()) || sizes.isPe;
  const bool isComparable = !isCopied || !files->image().buildId.empty();
  if (isComparable ? !uuid.empty() && uuid != llvm::toHex(files->identity()) : isRebuilt())
    return makeError("the file has changed since LLDB loaded it");
  return files;
}

const Module *TrackedModule::files() {
  if (!opened) {
    auto module = hasFile() && failure.empty() ? llvm::expectedToOptional(openFiles(Access::Map))
                                               : std::nullopt;
    opened = module ? std::make_shared<const Module>(std::move(*module)) : nullptr;
  }
  return failure.empty() && !isOverwritten() ? opened->get() : nullptr;
}

bool TrackedModule::followsWrongTableAt(Address address) {
  const Module *own = files();
  if (!own || (companion && own->isCheckedWhole()) ||
      !own->checkedFdeAt(address).correctionAt(address))
    return false;
  return !companion || !isRestated(address);
}

bool TrackedModule::isRestated(Address address) {
  const Module *own = files();
  return own && llvm::any_of(restated, [&](Address known) {
           return own->fdeAt(known) == own->fdeAt(address);
         });
}

bool TrackedModule::restate(Address address) {
  const bool isNew = files() && files()->fdeAt(address) && !isRestated(address);
  if (isNew)
    restated.push_back(address);
  return isNew;
}

llvm::Expected<CacheEntry> TrackedModule::obtainCompanion(const Module &files,
                                                          ScratchFolder &scratch) const {
  // Those LLDBs have no emulator for RISC-V's prologues.
  if (files.image().object->makeTriple().isMIPS() && !unwindsSplitFunctions())
    return makeError(
        "on this CPU an LLDB before 21 prefers its own guesses to any plan; use 'clew bt'");
  const CompanionKind kind = companionKind();
  if (patches.empty() && restated.empty())
    return clew::obtainCompanion(files, kind);
  auto shared = files.plans();
  if (!shared)
    return shared.takeError();
  PlanTable plans = *shared;
  for (const Address address : restated)
    plans.replaceFdes(files.checkedFdeAt(address));
  for (const Patch &patch : patches) {
    plans.replaceFdes(files.checkedFdeAt(patch.inFile.address));
    if (plans.compilerFunctionAt(patch.inFile.address))
      continue;
    plans.setRule(patch.inFile.address, patch.inFile.mode, patch.rule);
    // Once LLDB knows a frame for an exception's, it looks at its return address itself.
    if (patch.rule.isSignalFrame)
      plans.setRule(patch.inFile.address + 1, patch.inFile.mode, patch.rule);
  }
  auto bytes = writeCompanionOfKind(kind, files, plans);
  auto written = bytes ? scratch.write("companion", llvm::toStringRef(*bytes)) : bytes.takeError();
  if (!written)
    return written.takeError();
  return CacheEntry{*written, PlanSummary::of(plans)};
}

llvm::Expected<TrackedModule> TrackedModule::attach(const lldb::SBTarget &target,
                                                    ScratchFolder &scratch,
                                                    std::optional<Module> mapped) const {
  const auto before = fileStatusOf(path).getLastModificationTime();
  // With no plans of its own, its companion may be in the cache.
  auto fresh = openFiles(patches.empty() && restated.empty() ? Access::Map : Access::Copy,
                         std::move(mapped));
  if (!fresh)
    return fresh.takeError();
  const auto files = std::make_shared<const Module>(std::move(*fresh));
  auto cached = obtainCompanion(*files, scratch);
  if (!cached)
    return cached.takeError();
  if (fileStatusOf(path).getLastModificationTime() != before)
    return makeError("the file changed while it was analysed");

  TrackedModule attached = *this;
  attached.displacedDebugFile = debugFile();
  attached.companion = *cached;
  if (!opened)
    attached.opened = files;
  attached.fingerprint = Fingerprint(files->image());
  attached.comparedWith = 0;
  if (sizes.isPe) {
    // LLDB would look for the PDB beside the copy.
    if (files->pdb())
      attached.displacedDebugFile =
          pathOf(lldb::SBFileSpec(files->pdbPath().c_str(), /*resolve=*/true));
    auto copy = copyUnderName(cached->path, llvm::sys::path::filename(path), scratch);
    if (!copy)
      return copy.takeError();
    if (llvm::Error error = reloadModule(target, module, *copy, attached.displacedDebugFile)
                                .moveInto(attached.module))
      return error;
    return attached;
  }
  // LLDB still runs the original.
  std::string file = path;
  if (needsCopy(files->image()))
    if (llvm::Error error =
            writeCopy(files->image(), llvm::sys::path::filename(path), scratch).moveInto(file))
      return error;
  if (file == path && !needsReload() && !keepsOldPlans(target) &&
      addSymbolFile(target, module, cached->path))
    return attached;
  std::string primer;
  if (files->dwarf().findSection(".debug_line") && !files->image().object->makeTriple().isX86())
    if (llvm::Error error = writePrimer(cached->path, scratch).moveInto(primer))
      return error;
  if (llvm::Error error =
          reloadModule(target, module, file, cached->path, primer).moveInto(attached.module))
    return error;
  return attached;
}

bool TrackedModule::differsFromProcess(lldb::SBTarget target) {
  if (!companion || comparedWith == target.GetProcess().GetUniqueID())
    return false;
  const std::optional<LldbProcess> memory = memoryOf(target);
  const std::optional<Address> bias = loadBias(target, module);
  const std::uint32_t process = target.GetProcess().GetUniqueID();
  return memory && bias && std::exchange(comparedWith, process) != process &&
         fingerprint.differsFrom(*memory, *bias);
}

llvm::Expected<TrackedModule> TrackedModule::detach(const lldb::SBTarget &target) const {
  const bool isStale = isRebuilt();
  if (isStale && hasLiveProcess(target))
    return makeError("the file has changed since LLDB loaded it");
  auto fresh = reloadModule(target, module, path, isStale ? "" : debugFile());
  if (!fresh)
    return fresh.takeError();
  return TrackedModule(*fresh);
}

} // namespace clew
