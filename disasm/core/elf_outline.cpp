#include "disasm/core/elf_outline.h"

#include "disasm/files.h"
#include "disasm/text.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/FileSystem.h>

namespace clew {
namespace {

using namespace llvm::ELF;

/// LLVM's reader rejects all of a segment that is cut short, and the first notes matter most.
void readNotes(llvm::StringRef bytes, std::uint64_t alignment, ElfOutline &outline) {
  llvm::DataExtractor data = outline.extractor(bytes);
  llvm::DataExtractor::Cursor at(0);
  while (at && !data.eof(at)) {
    const std::uint32_t ownerSize = data.getU32(at);
    const std::uint32_t size = data.getU32(at);
    ElfOutline::Note note{.type = data.getU32(at)};
    note.owner = data.getBytes(at, ownerSize).rtrim('\0');
    at.seek(llvm::alignTo(at.tell(), alignment));
    note.contents = data.getBytes(at, size);
    at.seek(llvm::alignTo(at.tell(), alignment));
    if (at)
      outline.notes.push_back(note);
  }
  llvm::consumeError(at.takeError());
}

template <class Type> llvm::Expected<ElfOutline> readAs(llvm::StringRef bytes) {
  auto elf = llvm::object::ELFFile<Type>::create(bytes);
  if (!elf)
    return makeError("truncated or damaged ELF header: " + llvm::toString(elf.takeError()));
  auto segments = elf->program_headers();
  if (!segments)
    return makeError("truncated or damaged ELF file: " + llvm::toString(segments.takeError()));
  ElfOutline outline{.pointerSize = Type::Is64Bits ? 8 : 4,
                     .isBigEndian = !elf->isLE(),
                     .type = elf->getHeader().e_type,
                     .machine = elf->getHeader().e_machine,
                     .entry = elf->getHeader().e_entry};
  for (const auto &header : *segments) {
    const Address start = header.p_vaddr;
    outline.segments.push_back({.type = header.p_type,
                                .isCode = (header.p_flags & PF_X) != 0,
                                .isWritable = (header.p_flags & PF_W) != 0,
                                .range = {start, start + header.p_memsz},
                                .bytes = bytes.substr(header.p_offset, header.p_filesz),
                                .fileOffset = header.p_offset,
                                .fileSize = header.p_filesz});
    if (header.p_type == PT_NOTE)
      readNotes(outline.segments.back().bytes, header.p_align == 8 ? 8 : 4, outline);
  }
  return outline;
}

} // namespace

llvm::Expected<ElfOutline> ElfOutline::read(llvm::StringRef bytes) {
  using namespace llvm::object;
  if (!bytes.starts_with(ElfMagic))
    return makeError(bytes.empty() ? "the file is empty" : "not an ELF file");
  const auto [width, order] = getElfArchType(bytes);
  if (width == ELFCLASS64)
    return order == ELFDATA2MSB ? readAs<ELF64BE>(bytes) : readAs<ELF64LE>(bytes);
  return order == ELFDATA2MSB ? readAs<ELF32BE>(bytes) : readAs<ELF32LE>(bytes);
}

llvm::Expected<ElfOutline> ElfOutline::open(llvm::StringRef path) {
  bool isRegular = false;
  if (const std::error_code failure = llvm::sys::fs::is_regular_file(path, isRegular))
    return llvm::errorCodeToError(failure);
  if (!isRegular)
    return makeError("not a regular file");
  // A core is mapped, because it can be larger than memory.
  llvm::file_magic kind;
  auto file = !llvm::identify_magic(path, kind) && kind == llvm::file_magic::elf_core
                  ? llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(
                        path, /*IsText=*/false, /*RequiresNullTerminator=*/false))
                  : readFile(path);
  if (!file)
    return file.takeError();
  auto outline = read((*file)->getBuffer());
  if (outline)
    outline->file = std::move(*file);
  return outline;
}

const ElfOutline::Segment *ElfOutline::find(std::uint32_t segmentType) const {
  const auto found = std::ranges::find(segments, segmentType, &Segment::type);
  return found == segments.end() ? nullptr : &*found;
}

AddressRange ElfOutline::extent() const {
  const Segment *first = find(PT_LOAD);
  if (!first)
    return {};
  AddressRange range{first->range.start - std::min(first->range.start, first->fileOffset), 0};
  for (const Segment &segment : segments)
    if (segment.type == PT_LOAD)
      range.end = std::max(range.end, segment.range.end);
  return range;
}

std::vector<std::uint8_t> ElfOutline::buildId() const {
  for (const Note &note : notes)
    if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID)
      return {note.contents.bytes_begin(), note.contents.bytes_end()};
  return {};
}

bool ElfOutline::isForSameCpu(const ElfOutline &other) const {
  return machine == other.machine && pointerSize == other.pointerSize &&
         isBigEndian == other.isBigEndian;
}

} // namespace clew
