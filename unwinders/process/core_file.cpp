#include "unwinders/process/core_file.h"

#include "disasm/formats/pe/pe_reader.h"
#include "disasm/support/text.h"
#include "unwinders/process/module_search.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/FileSystem.h>

namespace clew {
namespace {

using namespace llvm::ELF;
using Segment = ElfSegment;

const Segment *segmentAt(const std::map<Address, Segment> &segments, Address address) {
  const auto after = segments.upper_bound(address);
  if (after == segments.begin() || !std::prev(after)->second.range().contains(address))
    return nullptr;
  return &std::prev(after)->second;
}

llvm::StringRef bytesFrom(const Segment *segment, Address address) {
  return segment ? segment->bytes.substr(address - segment->address) : "";
}

bool isTruncated(const Segment &segment) { return segment.bytes.size() < segment.fileSize; }

llvm::Error blame(llvm::StringRef path, llvm::Error cause) {
  return makeError(path + ": " + llvm::toString(std::move(cause)));
}

} // namespace

llvm::Expected<std::unique_ptr<CoreFile>>
CoreFile::open(llvm::StringRef corePath, llvm::StringRef programPath, const SearchPaths &paths) {
  auto image = ImageFile::open(programPath);
  if (!image)
    return blame(programPath, image.takeError());
  if ((*image)->isPe()) {
    const std::error_code failure =
        llvm::sys::fs::access(corePath, llvm::sys::fs::AccessMode::Exist);
    return blame(corePath, failure ? llvm::errorCodeToError(failure)
                                   : makeError("not a minidump, or a damaged one"));
  }
  auto program = ElfFile::open(programPath);
  if (!program)
    return blame(programPath, program.takeError());
  auto contents = ElfFile::open(corePath);
  if (!contents)
    return blame(corePath, contents.takeError());
  if (contents->type != ET_CORE)
    return makeError(corePath + ": not a core file");
  if (!contents->isForSameCpu(*program))
    return makeError(corePath + ": it is for another CPU than " + programPath);

  const bool isCutShort = std::ranges::any_of(contents->segments, isTruncated);
  auto core = std::make_unique<CoreFile>(**image, std::move(*contents));
  if (core->threads.empty())
    return makeError(corePath + (isCutShort ? ": it is truncated before the threads' registers"
                                            : ": it holds no thread's registers"));
  if (isCutShort)
    core->warnings.push_back((corePath + " is truncated").str());
  if (llvm::Error failure = findModules(*core, programPath, *program, paths))
    return makeError(programPath + " does not match " + corePath + ": " +
                     llvm::toString(std::move(failure)));
  return core;
}

CoreFile::CoreFile(const CodeFormat &format, ElfFile contents)
    : Process(format), core(std::move(contents)) {
  for (const Segment &segment : core.segments)
    if (segment.type == PT_LOAD)
      dumped.emplace(segment.address, segment);
  for (const ElfNote &each : core.notes)
    if (each.owner == "CORE" && each.type == NT_PRSTATUS)
      readThread(each.contents);
    else if (each.owner == "LINUX" && !threads.empty())
      readExtension(each);
}

void CoreFile::readThread(llvm::StringRef status) {
  // struct elf_prstatus: three ints, the signal, two words, four IDs, four times, the registers.
  const std::uint64_t word = architecture.pointerSize;
  std::uint64_t signalAt = 12;
  std::uint64_t idAt = 16 + (2 * word);
  const llvm::StringRef words = status.substr(idAt + 16 + (8 * word));
  const auto wordAt = [&](unsigned index) -> std::optional<std::uint64_t> {
    std::uint64_t offset = index * word;
    if (offset + word > words.size())
      return std::nullopt;
    return core.extractor(words).getAddress(&offset);
  };
  const CoreRegisters &layout = architecture.coreRegisters;
  const std::optional<Address> pc = wordAt(layout.programCounter);
  if (!pc)
    return;

  // The thread that took the signal is first. The kernel repeats its number for the others.
  const unsigned signal = threads.empty() ? core.extractor(status).getU16(&signalAt) : 0;
  StoppedThread thread{.id = core.extractor(status).getU32(&idAt), .signal = signal};
  for (const auto &[reg, index] : llvm::enumerate(layout.general))
    thread.registers.set(reg, wordAt(index));
  thread.registers.pc = architecture.codeAddress(*pc);
  if ((wordAt(layout.status).value_or(0) & layout.compressedFlag) != 0)
    thread.registers.pc.mode = Mode::Compressed;
  threads.push_back(thread);
  registerWords.push_back(words);
}

/// These notes follow the status of their thread.
void CoreFile::readExtension(const ElfNote &extension) {
  const llvm::DataExtractor fields = core.extractor(extension.contents);
  // Both the length of a vector and the mask for code come after eight bytes.
  std::uint64_t at = 8;
  if (extension.type == NT_ARM_SVE && architecture.vectorGranules != noRegister &&
      fields.isValidOffsetForDataOfSize(at, 2))
    threads.back().registers.set(architecture.vectorGranules, fields.getU16(&at) / 8);
  else if (extension.type == NT_ARM_PAC_MASK && architecture.signingState != noRegister)
    signatureMask = fields.getU64(&at);
}

llvm::StringRef CoreFile::note(std::uint32_t type) const {
  for (const ElfNote &each : core.notes)
    if (each.owner == "CORE" && each.type == type)
      return each.contents;
  return {};
}

std::optional<std::uint64_t> CoreFile::auxiliary(std::uint64_t key) const {
  const llvm::DataExtractor vector = core.extractor(note(NT_AUXV));
  for (std::uint64_t at = 0; vector.isValidOffsetForAddress(at);) {
    const std::uint64_t each = vector.getAddress(&at);
    const std::uint64_t value = vector.getAddress(&at);
    if (each == key)
      return value;
  }
  return std::nullopt;
}

llvm::StringRef CoreFile::dumpedFrom(Address address) const {
  return bytesFrom(segmentAt(dumped, address), address);
}

void CoreFile::addModule(LoadedModule module, const ElfFile *file) {
  if (file)
    module.processorFlags = file->flags;
  if (file) {
    files.push_back(file->file);
    for (Segment segment : file->segments) {
      segment.address = wrapped(segment.address + module.bias);
      if (segment.type == PT_LOAD)
        fromFiles.emplace(segment.address, segment);
    }
  }
  modules.push_back(std::move(module));
}

std::size_t CoreFile::read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    llvm::StringRef part = dumpedFrom(address + done);
    if (part.empty())
      if (const Segment *inFile = segmentAt(fromFiles, address + done);
          inFile && !inFile->isWritable())
        part = bytesFrom(inFile, address + done);
    if (part.empty())
      break;
    part = part.take_front(bytes.size() - done);
    std::ranges::copy(part, bytes.begin() + done);
    done += part.size();
  }
  return done;
}

bool CoreFile::mayBeCode(Address address) const {
  if (const Segment *segment = segmentAt(dumped, address))
    return segment->isCode();
  // `gcore` does not even list the segments that it leaves out.
  if (const Segment *segment = segmentAt(fromFiles, address))
    return segment->isCode();
  const LoadedModule *module = moduleAt(address);
  return module && module->state != LoadedModule::State::Found;
}

std::string CoreFile::whyUnreadable(Address address) const {
  const Segment *segment = segmentAt(dumped, address);
  if (segment && isTruncated(*segment))
    return "is past the end of the core, which is truncated";
  return segment || moduleAt(address) ? "was left out of the core" : "is not in the core";
}

} // namespace clew
