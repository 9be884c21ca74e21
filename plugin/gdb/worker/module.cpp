#include "plugin/gdb/worker/module.h"

#include "disasm/text.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

namespace clew::gdb {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringLiteral remotePrefix = "target:";
constexpr Address pageSize = 4096;
constexpr std::uint64_t maxSmallCode = 4 << 20;

} // namespace

Module::Module(const ListedModule &listed, llvm::StringRef folder)
    : listed(listed), path(listed.path),
      debugPath(fs::is_regular_file(listed.debugPath) ? listed.debugPath : "") {
  if (remotePath())
    path = (folder + "/" + copyName()).str();
}

std::string Module::name() const { return printable(llvm::sys::path::filename(listed.path)); }

std::string Module::key() const {
  std::string text = listed.path + '\0' + listed.debugPath + '\0' + hex(listed.entry.value_or(0)) +
                     hex(listed.base.value_or(0));
  for (const ListedSection &section : listed.sections)
    text += hex(section.range.start) + hex(section.range.end);
  return llvm::utohexstr(llvm::xxh3_64bits(text), /*LowerCase=*/true);
}

std::string Module::stamp() const {
  fs::file_status status;
  if (fs::status(path, status))
    return "";
  return hex(status.getSize()) + hex(status.getLastModificationTime().time_since_epoch().count());
}

std::optional<std::string> Module::remotePath() const {
  if (!listed.path.starts_with(remotePrefix))
    return std::nullopt;
  return listed.path.substr(remotePrefix.size());
}

bool Module::hasFile() const { return fs::is_regular_file(path); }

llvm::Expected<ModuleFiles> Module::open() const {
  if (!hasFile())
    return makeError("it has no file");
  return ModuleFiles::open(path, debugPath);
}

llvm::Expected<Address> Module::biasOf(const ElfFile &elf) const {
  if (listed.sections.empty() && elf.type == llvm::ELF::ET_EXEC)
    return 0;
  if (listed.entry && elf.type != llvm::ELF::ET_EXEC)
    return *listed.entry - elf.entry;
  const auto first = std::ranges::find(elf.segments, llvm::ELF::PT_LOAD, &ElfSegment::type);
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

std::optional<Module::Survey> Module::survey() const {
  if (!hasFile())
    return std::nullopt;
  const auto file = llvm::MemoryBuffer::getFile(path);
  const auto elf = llvm::expectedToOptional(ElfFile::read(file ? (*file)->getBuffer() : ""));
  const auto bias = elf ? llvm::expectedToOptional(biasOf(*elf)) : std::nullopt;
  if (!elf || !bias)
    return std::nullopt;
  std::uint64_t code = 1;
  for (const ElfSection &section : elf->sections)
    code += section.isCode() ? section.size : 0;
  Survey survey;
  for (const AddressRange range : merged(surveyCompilerCoverage(path, debugPath))) {
    survey.covered.push_back({range.start + *bias, range.end + *bias});
    survey.share += static_cast<double>(range.size()) / static_cast<double>(code);
  }
  return survey;
}

bool Module::isLarge() const {
  return llvm::any_of(listed.sections, [](const ListedSection &section) {
    return section.name == ".text" && section.range.size() > maxSmallCode;
  });
}

} // namespace clew::gdb
