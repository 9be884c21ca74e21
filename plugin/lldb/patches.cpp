#include "plugin/lldb/patches.h"

#include "plugin/lldb/memory/process_view.h"
#include "unwinders/memory/memory_code.h"
#include "unwinders/walker/stored_plans.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>

namespace clew {

std::optional<Patch> patchForLeadIn(const lldb::SBFrame &frame) {
  // The companion gives those bytes a symbol of their own.
  if (frame.GetFrameID() != 0 || !llvm::StringRef(frame.GetSymbol().GetName()).starts_with("gap_"))
    return std::nullopt;
  lldb::SBProcess process = frame.GetThread().GetProcess();
  const std::optional<TargetMemory> memory = memoryOf(process.GetTarget());
  if (!memory || !isInLeadIn(*memory, frame.GetPC()))
    return std::nullopt;
  const FrameSite site = siteOf(frame, memory->architecture);
  return Patch{{frame.GetPCAddress().GetFileAddress(), site.mode.value_or(Mode::Standard)},
               MemoryCode::analyse(*memory, site).rule(),
               process.GetStopID()};
}

std::optional<Patch> patchForFramePointer(const lldb::SBFrame &last, const TrackedModule &tracked,
                                          CompanionCache &cache) {
  const std::optional<TargetMemory> memory = memoryOf(last.GetThread().GetProcess().GetTarget());
  if (!memory)
    return std::nullopt;
  const FrameSite site = siteOf(last, memory->architecture);
  const std::optional<Rule> rule = checkedFramePointer(*memory, site, CodeOrigin::File);
  const auto files = rule ? llvm::expectedToOptional(tracked.openFiles()) : std::nullopt;
  const auto plans = files ? llvm::expectedToOptional(obtainPlans(*files, cache)) : std::nullopt;
  const Address address = ruleAddress(last).GetFileAddress();
  if (!plans || plans->compilerFunctionAt(address))
    return std::nullopt;
  if (const Row *row = plans->rowAt(address);
      row && (plans->rules[row->rule].givesCaller() ||
              plans->rules[row->rule].unknown == Reason::Outermost))
    return std::nullopt;
  return Patch{{address, site.mode.value_or(Mode::Standard)}, *rule};
}

} // namespace clew
