#include "plugin/lldb/memory/missing_dlls.h"

#include "disasm/text.h"
#include "plugin/lldb/module_facts.h"
#include "unwinders/memory/frame_pointer.h"

#include <llvm/Support/FileSystem.h>

namespace clew {

bool isMissingDll(lldb::SBTarget target, const lldb::SBModule &module) {
  return llvm::Triple(llvm::StringRef(target.GetTriple())).isOSWindows() &&
         !llvm::sys::fs::exists(pathOf(module.GetFileSpec()));
}

bool crossMissingDll(lldb::SBTarget target, const lldb::SBModule &host, const FrameSite &site,
                     MemoryCode &code) {
  const auto name = [&] {
    if (host.IsValid())
      code.plans.functions.back().name =
          nameOf(host) + "+" +
          hex(site.pc - lldb::SBModule(host).GetSectionAtIndex(0).GetLoadAddress(target));
  };
  name();
  if (code.rule().isKnown() || !site.readRegister)
    return true;
  // Unlike the process, the target also reads the code that a dump leaves out.
  const auto read = [&](Address address, llvm::MutableArrayRef<std::uint8_t> buffer) {
    lldb::SBError error;
    return target.ReadMemory(target.ResolveLoadAddress(address), buffer.data(), buffer.size(),
                             error);
  };
  const Architecture &abi = code.image->architecture;
  TargetMemory memory{abi, false, read};
  memory.mayBeCode = [&](Address address) {
    return target.ResolveLoadAddress(address).GetModule().IsValid() || memory.readPointer(address);
  };
  std::optional<MemoryCode> crossed =
      MemoryCode::byFramePointer(memory, site, CodeOrigin::Missing, code.range());
  if (!crossed)
    return true;
  code = std::move(*crossed);
  name();
  return code.rule().cfa.offset != 2 * std::int64_t{abi.pointerSize};
}

} // namespace clew
