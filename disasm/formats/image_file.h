// An Image together with the file that it was read from, for code that must know the format.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "disasm/image/image.h"
#include "disasm/support/files.h"

#include <llvm/Object/ObjectFile.h>

namespace clew {

using MappedObject = llvm::object::OwningBinary<llvm::object::ObjectFile>;
/// For a look at a file's headers. It holds nothing if the file cannot be read.
MappedObject mapObject(llvm::StringRef path);

class ImageFile : public Image {
public:
  /// The error names the cause but not the file. A mapped image may lack some pointer slots.
  static llvm::Expected<std::unique_ptr<ImageFile>> open(llvm::StringRef path,
                                                         Access access = Access::Copy);
  static llvm::Expected<std::unique_ptr<ImageFile>> read(std::unique_ptr<llvm::MemoryBuffer> file,
                                                         Access access = Access::Copy);

  using Image::Image;

  bool isPe() const { return object->isCOFF(); }
  /// Damaged DWARF counts as far as it can be read.
  std::vector<AddressRange> codeWithLines() const override;

  /// For a PE file, an outline of its sections.
  ElfFile elf;
  /// Whether `file` is a copy with section headers made up, because the original has none.
  bool hasRebuiltSections = false;
  /// LLVM's view of `file`, and of its separate debug file if it was given one.
  std::unique_ptr<llvm::object::ObjectFile> object;
  std::unique_ptr<llvm::object::ObjectFile> debugObject;
};

} // namespace clew
