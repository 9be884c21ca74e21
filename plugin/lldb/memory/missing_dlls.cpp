#include "plugin/lldb/memory/missing_dlls.h"

#include "disasm/support/text.h"
#include "plugin/lldb/memory/process_view.h"
#include "plugin/lldb/module_facts.h"
#include "unwinders/analysis/memory/frame_pointer.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/TargetParser/Triple.h>

namespace clew {

bool isMissingDll(lldb::SBTarget target, const lldb::SBModule &module) {
  return llvm::Triple(llvm::StringRef(target.GetTriple())).isOSWindows() &&
         !llvm::sys::fs::exists(pathOf(module.GetFileSpec()));
}

void nameAfterModule(lldb::SBTarget target, lldb::SBModule host, Address pc, MemoryCode &code) {
  if (host.IsValid())
    code.plans.functions.back().name =
        nameOf(host) + "+" + hex(pc - host.GetSectionAtIndex(0).GetLoadAddress(target));
}

bool crossMissingDll(const lldb::SBTarget &target, const lldb::SBModule &host,
                     const FrameSite &site, MemoryCode &code) {
  const auto name = [&] { nameAfterModule(target, host, site.pc, code); };
  name();
  if (code.rule().isPlain() || !site.readRegister)
    return true;
  const LldbProcess memory(*code.image, target);
  std::optional<MemoryCode> crossed =
      MemoryCode::byFramePointer(memory, site, CodeOrigin::Missing, code.range());
  if (!crossed)
    return true;
  code = std::move(*crossed);
  name();
  return code.rule().cfa.offset != 2 * std::int64_t{memory.architecture.pointerSize};
}

} // namespace clew
