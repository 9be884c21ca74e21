#include "unwinders/process/core_file.h"

#include "disasm/formats/elf/elf_reader.h"
#include "disasm/support/text.h"
#include "unwinders/process/module_search.h"

#include <llvm/BinaryFormat/ELF.h>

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

llvm::Expected<std::unique_ptr<CoreFile>> CoreFile::open(std::unique_ptr<llvm::MemoryBuffer> file,
                                                         llvm::StringRef corePath,
                                                         std::string programPath,
                                                         const SearchPaths &paths) {
  auto contents = ElfFile::read(file->getBuffer(), ElfFile::Parts::Segments);
  if (!contents)
    return blame(corePath, contents.takeError());
  contents->file = std::move(file);
  if (contents->type != ET_CORE)
    return makeError(corePath + ": not a core file");
  if (programPath.empty()) {
    auto cpu = architectureOf(*contents);
    if (!cpu)
      return blame(corePath, cpu.takeError());
    CoreFile bare({*cpu, contents->encoding.isBigEndian}, *contents);
    if (llvm::Error error = findProgram(bare, corePath, paths).moveInto(programPath))
      return blame(corePath, std::move(error));
  }
  auto image = ImageFile::open(programPath, Access::Map);
  if (!image)
    return blame(programPath, image.takeError());
  auto program = ElfFile::open(programPath);
  if (!program)
    return blame(programPath, program.takeError());
  if (!contents->isForSameCpu(*program))
    return makeError(corePath + ": it is for another CPU than " + programPath);

  const bool isCutShort = std::ranges::any_of(contents->segments, isTruncated);
  auto core = std::make_unique<CoreFile>(**image, std::move(*contents));
  if (core->threads.empty())
    return makeError(corePath + (isCutShort ? ": it is truncated before the threads' registers"
                                            : ": it holds no thread's registers"));
  core->paths = paths;
  if (isCutShort)
    core->warnings.push_back((corePath + " is truncated").str());
  if (llvm::Error failure = findModules(*core, programPath, *program, paths))
    return makeError(llvm::Twine(programPath) + " does not match " + corePath + ": " +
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
  readSignal();
  readCommandLine();
}

/// `siginfo_t` is three ints and then, aligned, the address. MIPS has the code before the errno.
void CoreFile::readSignal() {
  const llvm::DataExtractor info = core.extractor(note(NT_SIGINFO));
  std::uint64_t at = 0;
  if (threads.empty() || threads[0].signal == 0 || info.getU32(&at) != threads[0].signal)
    return;
  at = core.machine == EM_MIPS ? 4 : 8;
  threads[0].signalCode = static_cast<std::int32_t>(info.getU32(&at));
  at = llvm::alignTo(12, architecture.pointerSize);
  threads[0].faultAddress = info.getAddress(&at);
}

/// `elf_prpsinfo` ends with the first 80 bytes of it.
void CoreFile::readCommandLine() {
  commandLine = note(NT_PRPSINFO).take_back(80).split('\0').first.rtrim();
}

void CoreFile::readThread(llvm::StringRef status) {
  // struct elf_prstatus: three ints, the signal, two words, four IDs, four times, the registers.
  const std::uint64_t word = architecture.pointerSize;
  std::uint64_t signalAt = 12;
  std::uint64_t idAt = 16 + (2 * word);
  const llvm::StringRef words = status.substr(idAt + 16 + (8 * word));
  const std::optional<RegisterValues> registers = registersInStatus(words, *this);
  if (!registers)
    return;
  // The thread that took the signal is first. The kernel repeats its number for the others.
  const unsigned signal = threads.empty() ? core.extractor(status).getU16(&signalAt) : 0;
  threads.push_back({core.extractor(status).getU32(&idAt), signal, *registers});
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
