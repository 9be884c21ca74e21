#include "unwinders/process/dump_file.h"

#include "disasm/formats/unknown_files.h"
#include "disasm/support/text.h"
#include "disasm/support/unpack.h"
#include "unwinders/process/core_file.h"
#include "unwinders/process/minidump.h"

#include <llvm/BinaryFormat/Magic.h>

namespace clew {
namespace {

constexpr std::uint64_t maxCoreGiB = 16;
constexpr std::uint64_t maxMinidumpMiB = 1024;
constexpr std::uint64_t maxOtherMiB = 16;

/// Where the last segment that `start` has a header for ends. Zero if there may be more.
std::uint64_t declaredSize(llvm::StringRef start) {
  std::uint64_t size = 0;
  if (const auto outline = llvm::expectedToOptional(ElfFile::read(start, ElfFile::Parts::Segments));
      outline && outline->endOfHeaders + sizeof(llvm::ELF::Elf64_Phdr) < start.size())
    for (const ElfSegment &segment : outline->segments)
      size = std::max(size, llvm::SaturatingAdd(segment.fileOffset, segment.fileSize));
  return size;
}

} // namespace

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> readDumpFile(llvm::StringRef path) {
  const bool isStream =
      path == "-" || llvm::sys::fs::get_file_type(path) == llvm::sys::fs::file_type::fifo_file;
  auto file = isStream ? llvm::errorOrToExpected(llvm::MemoryBuffer::getFileOrSTDIN(path))
                       : readFile(path, Access::Map);
  if (!file)
    return file;
  std::uint64_t limit = maxOtherMiB << 20;
  const auto tooLarge = [&] {
    return makeError("unpacked, it is larger than the limit of " + llvm::Twine(limit >> 20) +
                     " MiB; unpack it to a file first");
  };
  auto unpacked =
      unpack((*file)->getBuffer(), [&](llvm::StringRef start) -> llvm::Expected<std::uint64_t> {
        if (isCoreOrMinidump(start))
          limit = start.starts_with(llvm::ELF::ElfMagic) ? maxCoreGiB << 30 : maxMinidumpMiB << 20;
        const std::uint64_t size = isCoreOrMinidump(start) ? declaredSize(start) : 0;
        if (size > limit)
          return tooLarge();
        return size != 0 ? size : limit;
      });
  if (unpacked && *unpacked && (*unpacked)->getBufferSize() > limit)
    return tooLarge();
  return !unpacked || *unpacked ? std::move(unpacked) : std::move(file);
}

bool isCoreOrMinidump(llvm::StringRef contents) {
  return llvm::is_contained({llvm::file_magic::elf_core, llvm::file_magic::minidump},
                            llvm::identify_magic(contents));
}

llvm::Expected<std::unique_ptr<Process>> openDump(std::unique_ptr<llvm::MemoryBuffer> contents,
                                                  llvm::StringRef dumpPath,
                                                  llvm::StringRef programPath,
                                                  const SearchPaths &paths) {
  const llvm::StringRef bytes = contents->getBuffer();
  if (!programPath.empty()) {
    auto program = ImageFile::open(programPath, Access::Map);
    if (!program)
      return makeError(programPath + ": " + llvm::toString(program.takeError()));
    if ((*program)->isPe() && !bytes.starts_with("MDMP"))
      return makeError(dumpPath + ": not a minidump, or a damaged one");
  }
  if (bytes.empty() || bytes.starts_with(llvm::ELF::ElfMagic))
    return CoreFile::open(std::move(contents), dumpPath, programPath.str(), paths);
  if (!bytes.starts_with("MDMP"))
    return makeError(dumpPath + ": not an ELF file, nor a minidump" +
                     llvm::StringRef(guessAtKind(bytes)).split("; a raw").first);
  auto dump = Minidump::open(std::move(contents));
  if (!dump)
    return makeError(dumpPath + ": " + llvm::toString(dump.takeError()));
  (*dump)->paths = paths;
  if (llvm::Error failure = (*dump)->findFiles(programPath, dumpPath))
    return makeError(programPath + " does not match " + dumpPath + ": " +
                     llvm::toString(std::move(failure)));
  return std::move(*dump);
}

} // namespace clew
