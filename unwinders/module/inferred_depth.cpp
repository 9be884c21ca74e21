#include "unwinders/module/inferred_depth.h"

#include "unwinders/analysis/memory/call_sites.h"

namespace clew {
namespace {

/// Few calls have more arguments.
constexpr int maxError = 64;

bool mayBeReturnAddress(const Memory &memory, Address word, const ModuleAddress &callee) {
  const ModuleAddress caller{word, callee.module, callee.bias};
  // A minidump has none of the code of a DLL that is missing.
  if (!memory.readInteger(word, 1))
    return callee.module->image().isPe() && memory.isKnownCode(word);
  if (!followsCall(memory, {word}))
    return isTrampoline(memory, word);
  return !callee.module->image().isCode(caller.inFile()) ||
         !callLeadsElsewhere(memory, caller, Mode::Standard, callee);
}

bool isInFunctionOf(const ModuleAddress &place, Address inFile) {
  return place.module->functionAround(inFile).value_or(AddressRange{}).contains(place.inFile());
}

bool wasLeftByCallOf(Address word, const ModuleAddress &callee) {
  const Module &module = *callee.module;
  const ModuleAddress caller{word, &module, callee.bias};
  const std::optional<CodeAddress> target = module.image().isCode(caller.inFile() - 1)
                                                ? directCallBefore(caller, Mode::Standard)
                                                : std::nullopt;
  if (!target)
    return false;
  CodeAddress start{target->address - callee.bias};
  for (const Thunk &thunk : module.recognizer().chainFrom(start))
    start = thunk.target.value_or(start);
  if (!module.image().isCode(start.address))
    return false;
  const auto &reached = module.functionsReachedBy(start);
  return isInFunctionOf(callee, start.address) || (reached && holds(*reached, callee.inFile()));
}

} // namespace

std::optional<FoundRule> ruleOfInferredDepth(const Module &module, FrameAddress frame) {
  const Architecture &abi = module.image().architecture;
  if (!abi.pushesArguments() || module.fdeAt(frame.inside()))
    return std::nullopt;
  const auto found = llvm::expectedToOptional(module.ruleAt(frame));
  const bool isSuch = found && isInferred(found->basis) && found->rule.isPlain() &&
                      found->rule.cfa.base == abi.stackPointer && !found->rule.cfa.isIndirect &&
                      found->rule.returnAddress.kind == Location::Kind::AtCfa;
  return isSuch ? found : std::nullopt;
}

std::optional<Rule> withDepthFromStack(const Memory &memory, const FrameSite &site,
                                       const ModuleAddress &place) {
  const Architecture &abi = memory.architecture;
  const ModuleAddress inside{site.inside(), place.module, place.bias};
  const std::optional<FoundRule> found =
      place.module ? ruleOfInferredDepth(*place.module, {place.inFile(), site.isReturnAddress})
                   : std::nullopt;
  const std::optional<Address> top = found ? site.readRegister(abi.stackPointer) : std::nullopt;
  if (!top)
    return std::nullopt;
  Rule rule = found->rule;
  const int offset = rule.cfa.offset + rule.returnAddress.offset;
  const auto wordAt = [&](int error) {
    return offset + error < 0 ? 0 : memory.readPointer(*top + offset + error).value_or(0);
  };
  // Too shallow a guess tends to find what one of the function's own calls left. Under a firmer
  // inference, that is recursion.
  const Address caller = wordAt(0) - 1 - place.bias;
  const bool isStale = found->basis == Basis::OpenDepth && place.module->image().isCode(caller) &&
                       isInFunctionOf(inside, caller) && !wasLeftByCallOf(wordAt(0), inside);
  if (!isStale && mayBeReturnAddress(memory, wordAt(0), inside))
    return std::nullopt;
  llvm::SmallVector<int, 2> errors;
  for (int error = -maxError; error <= maxError; error += abi.pointerSize)
    if (wasLeftByCallOf(wordAt(error), inside))
      errors.push_back(error);
  if (errors.size() != 1)
    return isStale ? std::optional(Rule::unknownBecause(Reason::StackPointerLost)) : std::nullopt;
  rule.cfa.offset += errors.front();
  return rule;
}

} // namespace clew
