#include "disasm/formats/image_file.h"

#include "disasm/formats/elf/elf_reader.h"
#include "disasm/formats/pe/pe_reader.h"
#include "disasm/formats/unknown_files.h"
#include "disasm/support/files.h"
#include "disasm/support/sandbox.h"
#include "disasm/support/text.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>

namespace clew {
namespace {

/// The analysis takes ten bytes or so for each one of code.
constexpr std::uint64_t maxCodeMiB = 512;

} // namespace

MappedObject mapObject(llvm::StringRef path) {
  auto file = readFile(path, Access::Map);
  auto object = file ? llvm::object::ObjectFile::createObjectFile(**file) : file.takeError();
  if (llvm::errorToBool(object.takeError()))
    return {};
  return {std::move(*object), std::move(*file)};
}

llvm::Expected<std::unique_ptr<ImageFile>> ImageFile::open(llvm::StringRef path, Access access) {
  auto file = readFile(path, access);
  if (!file)
    return file.takeError();
  auto image = read(std::move(*file), access);
  if (image && (*image)->sizeOfCode() > maxCodeMiB << 20)
    return makeError("it has more code than the limit of " + llvm::Twine(maxCodeMiB) + " MiB");
  return image;
}

llvm::Expected<std::unique_ptr<ImageFile>> ImageFile::read(std::unique_ptr<llvm::MemoryBuffer> file,
                                                           Access access) {
  switch (llvm::identify_magic(file->getBuffer())) {
  case llvm::file_magic::elf_executable:
  case llvm::file_magic::elf_shared_object:
    return readElf(std::move(file), access);
  case llvm::file_magic::pecoff_executable:
    return readPe(std::move(file));
  case llvm::file_magic::minidump:
    return makeError("a minidump, not a program or library");
  case llvm::file_magic::elf_relocatable:
    return makeError("an object file; Clew needs a linked program or library");
  case llvm::file_magic::elf_core:
    return makeError("a core file, not a program or library");
  default:
    if (file->getBufferSize() == 0)
      return makeError("the file is empty");
    if (file->getBuffer().starts_with("\177ELF"))
      return makeError("truncated or damaged ELF header");
    if (file->getBuffer().starts_with("MZ"))
      return makeError("truncated or damaged PE header");
    return makeError("not an ELF file, nor a PE file" + guessAtKind(file->getBuffer()));
  }
}

std::vector<AddressRange> ImageFile::codeWithLines() const {
  std::vector<AddressRange> ranges;
  for (const llvm::object::ObjectFile *source : {debugObject.get(), object.get()}) {
    if (!source || !ranges.empty() ||
        llvm::none_of(source->sections(), std::mem_fn(&llvm::object::SectionRef::isDebugSection)))
      continue;
    Sandbox sandbox([&](Message &, Message &answer) {
      const auto context =
          llvm::DWARFContext::create(*source, llvm::DWARFContext::ProcessDebugRelocations::Ignore,
                                     nullptr, "", llvm::consumeError, llvm::consumeError);
      for (const auto &unit : context->compile_units())
        if (const auto covered = llvm::expectedToOptional(unit->collectAddressRanges()))
          for (const llvm::DWARFAddressRange &range : *covered)
            // The linker leaves the functions that it drops at address zero.
            if (range.LowPC != 0 && range.LowPC < range.HighPC)
              answer.add(architecture.codeAddress(range.LowPC).address).add(range.HighPC);
    });
    for (Message answer = sandbox.ask().value_or(Message()); !answer.atEnd();)
      ranges.push_back({answer.takeNumber(), answer.takeNumber()});
  }
  return merged(std::move(ranges));
}

} // namespace clew
