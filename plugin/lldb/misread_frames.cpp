#include "plugin/lldb/misread_frames.h"

#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/memory/process_view.h"
#include "unwinders/walker/evaluator.h"

#include <lldb/API/SBProcess.h>

namespace clew {

std::optional<std::uint32_t>
firstMisreadFrame(lldb::SBThread thread, std::uint32_t frames,
                  llvm::function_ref<ModuleAddress(FrameAddress)> locate) {
  const std::optional<LldbProcess> memory = memoryOf(thread.GetProcess().GetTarget());
  std::vector<lldb::SBFrame> concrete;
  for (std::uint32_t i = 0; memory && i < frames && thread.GetFrameAtIndex(i).IsValid(); ++i)
    if (const lldb::SBFrame frame = thread.GetFrameAtIndex(i);
        !frame.IsInlined() && !frame.IsArtificial())
      concrete.push_back(frame);

  for (std::size_t i = 0; i + 1 < concrete.size(); ++i) {
    const Architecture &abi = memory->architecture;
    const FrameSite site = siteOf(concrete[i], *memory);
    const ModuleAddress place = locate(site);
    if (!place.module)
      continue;
    if (i != 0 && site.isReturnAddress &&
        isFalseReturn(*memory, place, locate({addressOf(concrete[i - 1]).inside()})))
      return concrete[i].GetFrameID();
    const auto found =
        llvm::expectedToOptional(place.module->ruleAt({place.inFile(), site.isReturnAddress}));
    if (!found || !found->rule.isPlain() || found->rule.isSignalFrame || isInferred(found->basis))
      continue;
    Evaluator evaluator(*memory, site, found->rule);
    const std::optional<Address> link = evaluator.valueAt(found->rule.returnAddress);
    if (link && abi.codeAddress(memory->withoutSignature(*link)).address !=
                    abi.codeAddress(concrete[i + 1].GetPC()).address)
      return concrete[i].GetFrameID();
    // A caller with the wrong stack pointer is itself right.
    if (link && evaluator.cfa && i + 2 < concrete.size() &&
        concrete[i + 1].GetSP() != *evaluator.cfa &&
        !llvm::is_contained(llvm::map_range(found->rule.saved, std::mem_fn(&SavedRegister::reg)),
                            abi.stackPointer))
      return concrete[i + 1].GetFrameID();
  }
  return std::nullopt;
}

void warnOfMisreading(const lldb::SBDebugger &debugger, std::uint32_t last) {
  printWarning(debugger,
               "an LLDB before 21 passes over a plan here, and what it finds beyond frame " +
                   std::to_string(last) + " is wrong; use 'clew bt'");
}

} // namespace clew
