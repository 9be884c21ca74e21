#include "plugin/lldb/patches.h"

#include "plugin/lldb/memory/process_view.h"
#include "plugin/lldb/versions.h"
#include "unwinders/analysis/memory/memory_code.h"
#include "unwinders/module/inferred_depth.h"
#include "unwinders/platforms/arm_exceptions.h"
#include "unwinders/walker/evaluator.h"
#include "unwinders/writers/companions.h"
#include "unwinders/writers/subprograms.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>

namespace clew {
namespace {

/// Whether a signal or an exception lies between `frame` and the innermost.
bool isAboveInterruption(const lldb::SBFrame &frame) {
  lldb::SBThread thread = frame.GetThread();
  for (std::uint32_t index = 1; index <= frame.GetFrameID(); ++index)
    if (const lldb::SBFrame each = thread.GetFrameAtIndex(index);
        !addressOf(each).isReturnAddress && each.GetPC() != thread.GetFrameAtIndex(0).GetPC())
      return true;
  return false;
}

} // namespace

std::optional<Patch> patchForLeadIn(const lldb::SBFrame &frame) {
  // The companion gives those bytes a symbol of their own.
  if (frame.GetFrameID() != 0 || !llvm::StringRef(frame.GetSymbol().GetName()).starts_with("gap_"))
    return std::nullopt;
  lldb::SBProcess process = frame.GetThread().GetProcess();
  const std::optional<LldbProcess> memory = memoryOf(process.GetTarget());
  if (!memory || !isInLeadIn(*memory, frame.GetPC()))
    return std::nullopt;
  const FrameSite site = siteOf(frame, *memory);
  return Patch{{frame.GetPCAddress().GetFileAddress(), site.mode.value_or(Mode::Standard)},
               MemoryCode::analyse(*memory, site).rule(),
               process.GetStopID()};
}

std::optional<Patch> patchForFramePointer(const lldb::SBFrame &last, const TrackedModule &tracked) {
  const std::optional<LldbProcess> memory = memoryOf(last.GetThread().GetProcess().GetTarget());
  if (!memory)
    return std::nullopt;
  const FrameSite site = siteOf(last, *memory);
  const std::optional<Rule> rule = checkedFramePointer(*memory, site, CodeOrigin::File);
  const auto files = rule ? llvm::expectedToOptional(tracked.openFiles()) : std::nullopt;
  if (!files)
    return std::nullopt;
  auto plans = files->plans();
  const Address address = ruleAddress(last).GetFileAddress();
  if (llvm::errorToBool(plans.takeError()) || plans->compilerFunctionAt(address))
    return std::nullopt;
  if (const Row *row = plans->rowAt(address);
      row && (plans->rules[row->rule].givesCaller() ||
              plans->rules[row->rule].unknown == Reason::Outermost))
    return std::nullopt;
  return Patch{{address, site.mode.value_or(Mode::Standard)}, *rule};
}

std::optional<Patch> patchForPadding(const lldb::SBFrame &frame, const ModuleAddress &place) {
  const Module &module = *place.module;
  const Address pc = place.inFile();
  if (!omitsPadding(module) || !module.image().isCode(pc))
    return std::nullopt;
  // A symbol with no size reaches over the padding after it.
  const llvm::StringRef name = frame.GetSymbol().GetName();
  if (name.starts_with("gap_") || (!name.empty() && !module.recognizer().decoder().holdsOnlyPadding(
                                                        {pc, pc + 1}, module.modeAt(pc))))
    return std::nullopt;
  auto plans = module.plans();
  if (llvm::errorToBool(plans.takeError()) || plans->anyFunctionAt(pc))
    return std::nullopt;
  return Patch{{pc, module.modeAt(pc)}, Rule::unknownBecause(Reason::Unreached)};
}

std::optional<Patch> patchForDepth(const lldb::SBFrame &frame, const ModuleAddress &place) {
  if (!place.module->image().architecture.pushesArguments())
    return std::nullopt;
  const std::optional<LldbProcess> memory = memoryOf(frame.GetThread().GetProcess().GetTarget());
  const FrameSite site = siteOf(frame, *memory);
  const std::optional<Rule> rule = withDepthFromStack(*memory, site, place);
  return rule ? std::optional(Patch{{site.inside() - place.bias}, *rule}) : std::nullopt;
}

std::optional<Patch> patchForException(const lldb::SBFrame &last, TrackedModule &tracked) {
  lldb::SBThread thread = last.GetThread();
  const std::optional<LldbProcess> memory = memoryOf(thread.GetProcess().GetTarget());
  const Address address = ruleAddress(last).GetFileAddress();
  if (!memory || !hasArmModes(memory->architecture) || !tracked.files() ||
      tracked.files()->modeAt(address) != Mode::Standard)
    return std::nullopt;
  const FrameSite site = siteOf(last, *memory);
  const std::optional<Rule> rule =
      crossArmException(*memory, site, site.readRegister, systemRegistersOf(thread));
  if (!rule || isAboveInterruption(last))
    return std::nullopt;
  return Patch{{address}, *rule, thread.GetProcess().GetStopID()};
}

std::optional<Patch> patchForSplitStart(const lldb::SBFrame &frame, const ModuleAddress &place) {
  lldb::SBFunction function = frame.GetFunction();
  if (!function.IsValid() || function.GetStartAddress().GetFileAddress() != place.inFile() ||
      llvm::StringRef(frame.GetCompileUnit().GetFileSpec().GetFilename()) != ownUnitName)
    return std::nullopt;
  const auto found = llvm::expectedToOptional(place.module->ruleAt({place.inFile()}));
  const Rule entry = Rule::atEntry(place.module->image().architecture);
  if (!found || !found->rule.isPlain() ||
      (found->rule.cfa == entry.cfa && found->rule.returnAddress == entry.returnAddress))
    return std::nullopt;
  return Patch{{place.inFile(), place.module->modeAt(place.inFile())},
               found->rule,
               frame.GetThread().GetProcess().GetStopID()};
}

std::optional<Patch> patchForInterrupted(const lldb::SBFrame &frame, const ModuleAddress &place) {
  const Architecture &abi = place.module->image().architecture;
  if (followsLinkAboveSignal() || !abi.hasLinkRegister() || frame.GetFrameID() == 0 ||
      frame.GetCFA() == frame.GetThread().GetFrameAtIndex(0).GetCFA())
    return std::nullopt;
  const auto found = llvm::expectedToOptional(place.module->ruleAt({place.inFile()}));
  if (!found || !found->rule.givesCaller() ||
      found->rule.returnAddress.kind != Location::Kind::InRegister)
    return std::nullopt;
  Patch patch{{place.inFile(), place.module->modeAt(place.inFile())},
              found->rule,
              std::nullopt,
              /*needsCompanion=*/false};
  ByteWriter link({abi.pointerSize});
  link.pushRegister(abi.registers[found->rule.returnAddress.base].dwarfNumber, 0);
  patch.rule.returnAddress = {.kind = Location::Kind::IsExpression,
                              .offset = patch.rule.addExpression(llvm::toStringRef(link.take()))};
  return patch;
}

std::optional<Patch> patchForCaller(const lldb::SBFrame &frame, const Rule &own,
                                    const ModuleAddress &caller, const Rule &theirs) {
  const Architecture &abi = caller.module->image().architecture;
  lldb::SBThread thread = frame.GetThread();
  const auto valueOf = [&](Register reg) {
    return readRegister(thread.GetFrameAtIndex(0), abi.registers[reg].name);
  };
  const Address inside = FrameAddress{caller.inFile(), /*isReturnAddress=*/true}.inside();
  Patch patch{{inside, caller.module->modeAt(inside)},
              theirs,
              thread.GetProcess().GetStopID(),
              /*needsCompanion=*/false};
  if (theirs.isScalable(abi)) {
    const std::optional<std::uint64_t> granules = valueOf(abi.vectorGranules);
    if (!granules)
      return std::nullopt;
    patch.rule = theirs.withGranules(*granules, abi);
    return patch;
  }
  const Register base = theirs.cfa.base;
  if (!theirs.isPlain() || theirs.cfa.isIndirect || base == abi.stackPointer ||
      abi.calleeSaved.contains(base))
    return std::nullopt;
  // The callees spare it, but a signal's handler need not.
  if (isAboveInterruption(frame))
    return std::nullopt;
  const std::optional<LldbProcess> memory = memoryOf(thread.GetProcess().GetTarget());
  const std::optional<Address> top = Evaluator(*memory, siteOf(frame, *memory), own).cfa;
  const std::optional<std::uint64_t> value = valueOf(base);
  if (!top || !value)
    return std::nullopt;
  // The two stacks may be further apart than an offset reaches.
  ByteWriter sum({abi.pointerSize});
  sum.pushRegister(abi.registers[abi.stackPointer].dwarfNumber,
                   static_cast<std::int64_t>(*value - *top) + theirs.cfa.offset);
  patch.rule.cfa = {.offset = patch.rule.addExpression(llvm::toStringRef(sum.take())),
                    .isExpression = true};
  return patch;
}

std::optional<Patch> patchForScratchLink(const lldb::SBFrame &frame, const ModuleAddress &caller,
                                         const Rule &theirs) {
  const Architecture &abi = caller.module->image().architecture;
  const auto link = frame.GetFrameID() == 0
                        ? readRegister(frame, abi.registers[theirs.returnAddress.base].name)
                        : std::nullopt;
  if (!link || theirs.isSigned)
    return std::nullopt;
  const Address inside = FrameAddress{caller.inFile(), /*isReturnAddress=*/true}.inside();
  Patch patch{{inside, caller.module->modeAt(inside)},
              theirs,
              frame.GetThread().GetProcess().GetStopID(),
              /*needsCompanion=*/false};
  ByteWriter value({abi.pointerSize});
  value.u8(llvm::dwarf::DW_OP_constu);
  value.uleb(*link);
  patch.rule.returnAddress = {.kind = Location::Kind::IsExpression,
                              .offset = patch.rule.addExpression(llvm::toStringRef(value.take()))};
  return patch;
}

} // namespace clew
