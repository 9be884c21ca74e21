#include "plugin/lldb/memory/exception_module.h"

#include "disasm/support/text.h"
#include "plugin/lldb/module_facts.h"
#include "unwinders/writers/exception_tables.h"

#include <lldb/API/SBProcess.h>

namespace clew {
namespace {

std::pair<std::uint32_t, std::uint32_t> momentOf(lldb::SBProcess process) {
  return {process.GetUniqueID(), process.GetStopID()};
}

const Microcontroller *chipOf(const std::optional<LldbProcess> &memory) {
  return memory ? memory->architecture.microcontroller : nullptr;
}

std::optional<Address> offeredBy(lldb::SBTarget target) {
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!chipOf(memory))
    return std::nullopt;
  return readRegister(target.GetProcess().GetSelectedThread().GetFrameAtIndex(0),
                      memory->architecture.registers[chipOf(memory)->processStack].name);
}

} // namespace

std::optional<Address> ProcessStack::find(lldb::SBTarget target) const {
  if (const std::optional<Address> offered = offeredBy(target))
    return offered;
  const Moment now = momentOf(target.GetProcess());
  const std::scoped_lock lock(mutex);
  return now == moment ? given : std::nullopt;
}

llvm::Error ProcessStack::give(lldb::SBTarget target, Address address) {
  const std::optional<LldbProcess> memory = memoryOf(target);
  if (!memory || isRunning(target))
    return makeError("there is no stopped process");
  if (llvm::Error error = checkProcessStack(*memory, offeredBy(target), address))
    return error;
  const Moment now = momentOf(target.GetProcess());
  const std::scoped_lock lock(mutex);
  moment = now;
  given = address;
  return llvm::Error::success();
}

bool ExceptionModules::cover(const lldb::SBTarget &target, const Architecture &abi, Address token) {
  const Microcontroller *chip = abi.microcontroller;
  const std::optional<ExceptionFrame> frame = chip ? chip->frameOf(token) : std::nullopt;
  if (!frame)
    return false;
  const bool isForeign = frame->stack == ExceptionFrame::Stack::Foreign;
  Mapping mapping{.processStack = processStack.find(target)};
  if (const auto old =
          llvm::find_if(mappings, [&](auto &each) { return each.module.target == target; });
      old != mappings.end()) {
    mapping.foreignTokens = old->foreignTokens;
    if (!isForeign || llvm::is_contained(mapping.foreignTokens, token))
      return false;
    remove(target);
  }
  if (isForeign)
    mapping.foreignTokens.push_back(token);
  const auto header = llvm::expectedToOptional(headerFor(target));
  const bool growsFrames =
      chip->growsFrames([&](Address at) { return memoryOf(target)->readPointer(at); });
  // Without the module LLDB goes on as it would without Clew, which is all that can be done.
  if (!header ||
      llvm::errorToBool(mapping.module.map(
          target,
          writeTokenModule(*header, abi, mapping.processStack, mapping.foreignTokens, growsFrames),
          tokenModuleRange(*chip).start, scratch)))
    return false;
  mappings.push_back(std::move(mapping));
  return true;
}

void ExceptionModules::removeStale(const lldb::SBTarget &target) {
  if (llvm::any_of(mappings, [&](const Mapping &mapping) {
        return mapping.module.target == target &&
               (!memoryOf(target) || mapping.processStack != processStack.find(target));
      }))
    remove(target);
}

void ExceptionModules::remove(const lldb::SBTarget &target) {
  for (Mapping &mapping : mappings)
    if (!mapping.module.target.IsValid() || mapping.module.target == target)
      mapping.module.unmap();
  std::erase_if(mappings, [](const Mapping &mapping) { return !mapping.module.target.IsValid(); });
}

} // namespace clew
