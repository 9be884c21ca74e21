#include "plugin/lldb/stack_end.h"

#include "disasm/support/text.h"
#include "plugin/lldb/memory/process_view.h"
#include "unwinders/walker/evaluator.h"

#include <lldb/API/SBProcess.h>

namespace clew {
namespace {

std::string reasonFor(const lldb::SBFrame &frame, const Memory &memory, const Rule &rule,
                      Basis basis) {
  if (!rule.givesCaller())
    return describe(rule.unknown).str();
  const FrameSite site = siteOf(frame, memory);
  const std::optional<Address> address = Evaluator(memory, site, rule).valueAt(rule.returnAddress);
  if (!address)
    return "the return address cannot be read, so the stack pointer is probably wrong";
  if (*address == 0)
    return "the return address is zero: this is the first frame, or the stack is smashed";
  return "the return address, " + hex(*address) +
         (isInferred(basis) ? ", leads to no frame, so the inferred rule is probably wrong"
                            : ", leads to no frame, so the stack is probably smashed");
}

} // namespace

std::string whyStackEnds(const lldb::SBFrame &frame, const Rule &rule, Basis basis) {
  lldb::SBThread thread = frame.GetThread();
  const std::optional<LldbProcess> memory = memoryOf(thread.GetProcess().GetTarget());
  if (!memory || thread.GetFrameAtIndex(frame.GetFrameID() + 1).IsValid())
    return "";
  return "The backtrace ends here: " + reasonFor(frame, *memory, rule, basis) + ".\n";
}

} // namespace clew
