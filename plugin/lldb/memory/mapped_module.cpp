#include "plugin/lldb/memory/mapped_module.h"

#include "disasm/formats/image_file.h"
#include "disasm/formats/pe/pe_outline.h"
#include "disasm/support/text.h"
#include "plugin/lldb/module_facts.h"

#include <lldb/API/SBModuleSpec.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/TargetParser/Triple.h>

namespace clew {

llvm::Expected<ElfFile> headerFor(const lldb::SBTarget &target) {
  if (lldb::SBTarget any = target; llvm::Triple(llvm::StringRef(any.GetTriple())).isOSWindows())
    return headerForWindows(any.GetAddressByteSize());
  for (const lldb::SBModule &module : modulesOf(target))
    if (const MappedObject file = mapObject(pathOf(module.GetFileSpec()));
        const auto *elf =
            llvm::dyn_cast_if_present<llvm::object::ELFObjectFileBase>(file.getBinary()))
      return ElfFile{{elf->getBytesInAddress(), !elf->isLittleEndian()},
                     elf->getData().bytes_begin()[llvm::ELF::EI_OSABI],
                     elf->getEType(),
                     elf->getEMachine(),
                     elf->getPlatformFlags()};
  return makeError("none of the target's modules has a file");
}

llvm::Error MappedModule::map(const lldb::SBTarget &into, const Bytes &elf, Address start,
                              ScratchFolder &scratch) {
  if (llvm::Error error = scratch.write(memoryModuleName, llvm::toStringRef(elf)).moveInto(path))
    return error;
  lldb::SBModuleSpec spec;
  spec.SetFileSpec(lldb::SBFileSpec(path.c_str(), /*resolve=*/false));
  module = lldb::SBModule(spec);
  target = into;
  if (!target.AddModule(module))
    return makeError("LLDB did not accept the module");
  target.SetSectionLoadAddress(module.FindSection(".text"), start);
  // `disassemble` fails unless a function's second range is loaded too. No program uses this page.
  if (const lldb::SBSection decoy = module.FindSection(".rodata"); decoy.IsValid())
    target.SetSectionLoadAddress(decoy, llvm::maxUIntN(8 * target.GetAddressByteSize()) - 0xff);
  return llvm::Error::success();
}

void MappedModule::unmap() {
  for (const char *section : {".text", ".rodata"})
    target.ClearSectionLoadAddress(module.FindSection(section));
  target.RemoveModule(module);
  target.Clear();
  ScratchFolder::remove(path);
}

} // namespace clew
