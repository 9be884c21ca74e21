#include "plugin/lldb/stack_end.h"

#include "disasm/text.h"
#include "plugin/lldb/memory/process_view.h"
#include "unwinders/plans/compiler_tables.h"

#include <lldb/API/SBProcess.h>

namespace clew {
namespace {

std::string reasonFor(const lldb::SBFrame &frame, const TargetMemory &memory, const Rule &rule) {
  if (!rule.isKnown())
    return describe(rule.unknown).str();
  const std::optional<Address> address =
      valueAt(rule.returnAddress, frame.GetCFA(), memory, siteOf(frame, memory.architecture));
  if (!address)
    return "the return address cannot be read, so the stack pointer is probably wrong";
  if (*address == 0)
    return "the return address is zero: this is the first frame, or the stack is smashed";
  return "the return address, " + hex(*address) +
         ", leads to no frame, so the stack is probably smashed";
}

} // namespace

std::string whyStackEnds(const lldb::SBFrame &frame, const Image &image, const PlanTable &plans,
                         Address address) {
  lldb::SBThread thread = frame.GetThread();
  const std::optional<TargetMemory> memory = memoryOf(thread.GetProcess().GetTarget());
  if (!memory || thread.GetFrameAtIndex(frame.GetFrameID() + 1).IsValid())
    return "";
  const bool isCompilers = plans.compilerFunctionAt(address) != nullptr;
  const PlanTable compilers = isCompilers ? readCompilerPlans(image) : PlanTable{};
  const PlanTable &table = isCompilers ? compilers : plans;
  const Row *row = table.rowAt(address);
  if (!row || (!isCompilers && !table.rules[row->rule].isKnown()))
    return "";
  return "The backtrace ends here: " + reasonFor(frame, *memory, table.rules[row->rule]) + ".\n";
}

} // namespace clew
