#include "plugin/gdb/worker/objfile.h"

#include "disasm/formats/elf/elf_reader.h"
#include "disasm/support/text.h"
#include "unwinders/process/mapped_files.h"
#include "unwinders/writers/companions.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

#include <fcntl.h>
#include <unistd.h>

namespace clew::gdb {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringLiteral remotePrefix = "target:";

/// GDB reads a process in a container through its target, as it does one on another machine.
std::string onThisMachine(llvm::StringRef path, std::uint64_t nativePid) {
  return nativePid != 0 && path.consume_front(remotePrefix) ? inRootOf(nativePid, path)
                                                            : path.str();
}

std::string keyOf(const ListedModule &listed) {
  std::vector<Address> places{llvm::xxh3_64bits(listed.path), llvm::xxh3_64bits(listed.debugPath),
                              listed.entry.value_or(0), listed.base.value_or(0)};
  for (const ListedSection &section : listed.sections)
    places.insert(places.end(), {section.range.start, section.range.end});
  return llvm::utohexstr(llvm::xxh3_64bits(bytesOf(places)), /*LowerCase=*/true);
}

std::string stampOf(const std::string &path) {
  fs::file_status status;
  if (fs::status(path, status) || !fs::is_regular_file(status))
    return "";
  return hex(status.getSize()) + hex(status.getLastModificationTime().time_since_epoch().count());
}

} // namespace

Objfile::Objfile(const ListedModule &listed, llvm::StringRef folder, std::uint64_t nativePid)
    : listed(listed), ownKey(keyOf(listed)), path(onThisMachine(listed.path, nativePid)),
      debugPath(onThisMachine(listed.debugPath, nativePid)),
      isRemote(path.starts_with(remotePrefix)) {
  if (!debugPath.empty() && !fs::is_regular_file(debugPath))
    debugPath.clear();
  if (isRemote)
    path = (folder + "/" + copyName()).str();
}

void Objfile::useMappedFile(const std::string &file, Address start) {
  path = file;
  ownStamp.reset();
  debugPath.clear();
  mappedAt = start;
}

std::string Objfile::name() const { return printable(llvm::sys::path::filename(listed.path)); }

const std::string &Objfile::stamp() const {
  return ownStamp ? *ownStamp : ownStamp.emplace(stampOf(path));
}

std::optional<std::string> Objfile::remotePath() const {
  if (!isRemote)
    return std::nullopt;
  return listed.path.substr(remotePrefix.size());
}

bool Objfile::isGone() const {
  return !listed.path.starts_with(remotePrefix) && !fs::exists(listed.path);
}

llvm::Expected<Module> Objfile::open(Access access) const {
  if (!hasFile())
    return makeError("it has no file");
  return access == Access::Map ? Module::map(path, debugPath) : Module::open(path, debugPath);
}

const Module *Objfile::mapped() const {
  // The resident's sessions come and go, and the files stay the same.
  static std::map<std::string, std::pair<std::string, std::unique_ptr<Module>>> known;
  auto &[seen, module] = known[path + '\0' + debugPath];
  if (const std::string now = stampOf(path); std::exchange(seen, now) != now) {
    auto files = llvm::expectedToOptional(Module::map(path, debugPath));
    module = files ? std::make_unique<Module>(std::move(*files)) : nullptr;
  }
  return module.get();
}

llvm::Expected<Address> Objfile::biasOf(const ElfFile &elf) const {
  const auto first = std::ranges::find(elf.segments, llvm::ELF::PT_LOAD, &ElfSegment::type);
  if (mappedAt && first != elf.segments.end())
    return *mappedAt - llvm::alignDown(first->address, pageSize);
  if (listed.sections.empty() && elf.type == llvm::ELF::ET_EXEC)
    return 0;
  if (listed.entry && elf.type != llvm::ELF::ET_EXEC)
    return *listed.entry - elf.entry;
  if (listed.base && first != elf.segments.end())
    return *listed.base - llvm::alignDown(first->address, pageSize);
  if (listed.sections.empty())
    return makeError("GDB does not know where it is, so its code is read from memory");
  std::optional<Address> bias;
  for (const ListedSection &theirs : listed.sections) {
    const ElfSection *ours = elf.findSection(theirs.name);
    if (!ours || !ours->isCode())
      continue;
    const Address distance = theirs.range.start - ours->address;
    if (ours->size != theirs.range.size())
      return makeError("the file has changed since GDB loaded it");
    // Told by QEMU where a program of more than two segments is, GDB moves no code but .text.
    if (bias.value_or(0) == 0)
      bias = distance;
    else if (distance != 0 && distance != bias)
      return makeError("its sections were moved apart");
  }
  if (!bias)
    return makeError("it has no code");
  return *bias;
}

void Objfile::analyseInBackground(const std::string &folder) const {
  if (fork() != 0)
    return;
  // GDB waits for whoever has its pipe, and Ctrl-C is meant for GDB.
  setsid();
  closefrom(0);
  for (int stream = 0; stream <= STDERR_FILENO; ++stream)
    ::open("/dev/null", O_RDWR);
  cacheCompanion(path, debugPath, CompanionKind::Gdb, [&] { return fs::exists(folder); });
  _exit(0);
}

SectionSizes Objfile::sizes() const {
  SectionSizes sizes = SectionSizes::of(path, debugPath);
  // They mislead where a few FDEs cover much code, as in a large PLT.
  if (sizes.ehFrame != 0 && sizes.mostlyLacksCfi())
    for (const AddressRange range : compilerCoverage())
      sizes.covered += range.size();
  return sizes;
}

bool Objfile::isFirmware() const {
  const std::optional<CodeFormat> format = codeFormatOf(path);
  return format && format->architecture.microcontroller;
}

std::vector<AddressRange> Objfile::compilerCoverage() const {
  const Module *module = mapped();
  const auto bias = module ? llvm::expectedToOptional(biasOf(module->elf())) : std::nullopt;
  std::vector<AddressRange> covered;
  if (bias)
    for (const AddressRange range : merged(module->compilerCoverage()))
      covered.push_back({range.start + *bias, range.end + *bias});
  return covered;
}

} // namespace clew::gdb
