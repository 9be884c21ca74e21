#include "unwinders/module/policy.h"

#include "disasm/formats/image_file.h"

namespace clew {

SectionSizes SectionSizes::of(llvm::StringRef path, llvm::StringRef debugPath) {
  SectionSizes sizes;
  for (const llvm::StringRef file : {path, debugPath}) {
    const MappedObject object = file.empty() ? MappedObject() : mapObject(file);
    if (!object.getBinary())
      continue;
    for (const llvm::object::SectionRef section : object.getBinary()->sections()) {
      const llvm::StringRef name = llvm::expectedToOptional(section.getName()).value_or("");
      const std::uint64_t size = section.isBSS() ? 0 : section.getSize();
      sizes.code += section.isText() ? size : 0;
      sizes.ehFrame += name == ".eh_frame" || name == ".pdata" ? size : 0;
      sizes.debugFrame += name == ".debug_frame" ? size : 0;
      sizes.symbolTable += name == ".symtab" ? size : 0;
      sizes.constants += name == ".rodata" ? size : 0;
      sizes.hasDebugInfo |= name.ends_with("debug_info");
    }
  }
  return sizes;
}

} // namespace clew
