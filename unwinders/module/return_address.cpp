#include "unwinders/module/return_address.h"

#include "disasm/image/calls.h"
#include "unwinders/analysis/machine/step.h"
#include "unwinders/analysis/memory/call_sites.h"
#include "unwinders/analysis/thunks/transfers.h"

namespace clew {
namespace {

/// Hand-written code may make a call of a jump, and debuggers show tail calls as frames:
///
///     push $1f; jmp callee
///  1:
bool followsJump(CodeAddress end, Decoder &decoder) {
  for (unsigned distance = 1; distance <= maxCallSize; ++distance)
    if (const auto code = Located::fetch(decoder, {end.address - distance, end.mode});
        code && code->size == distance && code->instruction->control == Control::Jump &&
        (code->instruction->condition == Condition::Always || code->delaySlot))
      return true;
  return false;
}

/// A hook that was put into a function as the program ran may lead anywhere.
bool isPatched(const Memory &memory, const ModuleAddress &home, AddressRange inFile) {
  const std::string live = memory.readBytes(inFile.start + home.bias, inFile.size());
  return !llvm::toStringRef(home.module->image().bytesFrom(inFile.start)).starts_with(live);
}

} // namespace

std::optional<CodeAddress> directCallBefore(const ModuleAddress &returnAddress, Mode mode) {
  const Architecture &abi = returnAddress.module->image().architecture;
  const auto calls = callsEndingAt({returnAddress.inFile(), mode},
                                   returnAddress.module->recognizer().decoder(), abi);
  if (calls.size() != 1)
    return std::nullopt;
  return destinationOf(abi, *calls[0].instruction, {calls[0].address + returnAddress.bias, mode});
}

bool isInWholeFunction(const ModuleAddress &place) {
  const std::optional<AddressRange> function =
      place.module ? place.module->functionAround(place.inFile()) : std::nullopt;
  const auto first =
      function ? llvm::expectedToOptional(place.module->ruleAt({function->start})) : std::nullopt;
  return first && first->rule.isPlain() && !isInferred(first->basis) &&
         first->rule.cfa == Rule::atEntry(place.module->image().architecture).cfa;
}

bool callLeadsElsewhere(const Memory &memory, const ModuleAddress &returnAddress, Mode mode,
                        const ModuleAddress &callee) {
  const Module &module = *returnAddress.module;
  const std::optional<CodeAddress> target = directCallBefore(returnAddress, mode);
  if (!target || !callee.module)
    return false;
  const CodeAddress start{target->address - returnAddress.bias, target->mode};
  const Address place = callee.address - returnAddress.bias;
  if (!module.image().isCode(start.address) ||
      module.functionAround(start.address).value_or(AddressRange{place, place + 1}).contains(place))
    return false;
  const auto &reached = module.functionsReachedBy(start);
  const auto hasChanged = [&](AddressRange range) {
    return isPatched(memory, returnAddress, range);
  };
  return reached && !holds(*reached, place) && isInWholeFunction(callee) &&
         !hasChanged(rangeAround(returnAddress.inFile(), 4, 0)) &&
         llvm::none_of(*reached, hasChanged);
}

bool isFalseReturn(const Memory &memory, const ModuleAddress &returnAddress,
                   const ModuleAddress &callee) {
  const Module *module = returnAddress.module;
  const Address pc = returnAddress.inFile();
  if (!module || !module->image().isCode(pc - 1))
    return false;
  const Image &image = module->image();
  const Architecture &abi = image.architecture;
  // Where a debugger's own calls return to.
  if (image.entryPoint && image.entryPoint->address == pc)
    return false;
  if (const FdeIndex::Entry *entry = module->fdeAt(pc - 1); entry && entry->isGo)
    return false;

  llvm::SmallVector<Mode, 2> modes{abi.microcontroller ? Mode::Compressed : Mode::Standard};
  if (abi.hasModeBit && !abi.microcontroller)
    modes.push_back(Mode::Compressed);
  Decoder &decoder = module->recognizer().decoder();
  bool hasCall = false;
  for (const Mode mode : modes) {
    if (callsEndingAt({pc, mode}, decoder, abi).empty())
      continue;
    if (!callLeadsElsewhere(memory, returnAddress, mode, callee))
      return false;
    hasCall = true;
  }
  if (hasCall)
    return true;
  // An RTOS gives a task the start of a function to return to. That has an ending of its own.
  if (abi.microcontroller && module->functionAround(pc).value_or(AddressRange{}).start == pc)
    return false;
  const auto found = llvm::expectedToOptional(module->ruleAt({pc, /*isReturnAddress=*/true}));
  return found && found->rule.givesCaller() && !found->rule.isSignalFrame &&
         llvm::none_of(modes,
                       [&](Mode mode) {
                         return followsJump({pc, mode}, decoder) ||
                                followsCall(memory, {returnAddress.address, mode});
                       }) &&
         !isTrampoline(memory, returnAddress.address);
}

} // namespace clew
