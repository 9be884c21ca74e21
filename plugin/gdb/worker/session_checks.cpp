// The part of a Session that checks the frames that GDB finds by the compiler's tables.
#include "disasm/image/calls.h"
#include "disasm/support/files.h"
#include "plugin/gdb/worker/loose_code.h"
#include "plugin/gdb/worker/session.h"
#include "unwinders/module/inferred_depth.h"
#include "unwinders/tables/compiler_tables.h"
#include "unwinders/writers/gdb_companion.h"

#include <llvm/ADT/Sequence.h>

namespace clew::gdb {
namespace {

/// The oldest are forgotten, so that the helper's search stays short.
constexpr std::size_t maxCheckedFrames = 4096;

/// The frames of inlined calls share a pc with the one before them.
bool repeatsCallee(const StopSummary &stack, std::size_t frame) {
  return frame != 0 && stack.frames[frame] == stack.frames[frame - 1];
}

/// Whether the table is wrong for the frame. Its pc is exact if a signal interrupted it.
bool isWrongFor(const ModuleAddress &place, const StopSummary &stack, std::size_t frame) {
  const auto isWrongAt = [&](Address address) {
    return place.module->checkedFdeAt(address).correctionAt(address) != nullptr;
  };
  const auto followsCall = [&](Mode mode) {
    return !callsEndingAt({place.inFile(), mode}, place.module->recognizer().decoder(),
                          place.module->image().architecture)
                .empty();
  };
  return place.module && !repeatsCallee(stack, frame) &&
         (isWrongAt(stack.placeOf(frame) - place.bias) ||
          (isWrongAt(place.inFile()) && !followsCall(place.module->modeAt(place.inFile()))));
}

PlanTable signingFdesOf(const Module &module) {
  PlanTable all;
  for (const FdeIndex::Entry &entry : module.fdes().entries)
    if (llvm::any_of(readFde(entry, module.image().architecture).rules,
                     std::mem_fn(&Rule::isSigned)))
      for (const PlanTable &one = module.checkedFdeAt(entry.range.start);
           const Function &function : one.functions)
        all.append(one, function);
  return all;
}

} // namespace

ModuleAddress Session::locate(FrameAddress frame) {
  const Objfile *home = moduleAt(frame.inside());
  const ModuleRecord *record = home ? recordOf(*home) : nullptr;
  if (!home || !home->hasFile() || (record && !record->failure.empty()))
    return {frame.pc};
  const Module *files = home->mapped();
  const auto bias = files ? llvm::expectedToOptional(home->biasOf(files->elf())) : std::nullopt;
  return bias ? ModuleAddress{frame.pc, files, *bias} : ModuleAddress{frame.pc};
}

bool Session::hasWrongTableOnStack() {
  const StopSummary &stack = report.stopSummary;
  return state.isOn && llvm::any_of(llvm::seq(stack.frames.size()), [&](std::size_t frame) {
           const Objfile *home = moduleAt(stack.placeOf(frame));
           const ModuleRecord *record = home ? recordOf(*home) : nullptr;
           return !(record && symbolFiles.outranks(record->companion, home->listed)) &&
                  isWrongFor(locate({stack.frames[frame], frame != 0}), stack, frame);
         });
}

void Session::recallChecks() {
  if (contentsOrEmpty(folder + "/" + layoutFile) == report.stopSummary.layout)
    checked = valuesIn<CheckedFrame>(contentsOrEmpty(folder + "/" + checkedFile));
}

bool Session::needsNothingFor(std::vector<Address> frames, llvm::ArrayRef<AddressRange> settled) {
  StopSummary &stack = report.stopSummary;
  stack.frames = std::move(frames);
  const auto hasRule = [&](std::size_t frame) {
    if (holds(settled, stack.placeOf(frame)))
      return true;
    const ModuleAddress place = locate({stack.placeOf(frame)});
    return place.module && place.module->fdeAt(place.inFile()) &&
           recordOf(*moduleAt(place.address))->companion.empty();
  };
  // A frame with no CFI is most often the outermost, and then no other module need be opened.
  return !stack.frames.empty() &&
         llvm::all_of(llvm::reverse(llvm::seq(stack.frames.size())), hasRule) &&
         (!state.isOn || llvm::expectedToOptional(checkFrames()).value_or(false)) &&
         symbolFiles.isComplete() && !script.needsAnotherRound();
}

llvm::Expected<bool> Session::checkFrames() {
  const StopSummary &stack = report.stopSummary;
  std::erase_if(checked, [](const auto &each) { return each.caller == CheckedFrame::anyCaller; });
  if (checked.size() > maxCheckedFrames)
    checked.erase(checked.begin(), checked.end() - maxCheckedFrames / 2);

  for (const std::size_t frame : llvm::seq(stack.frames.size())) {
    if (stack.isChecked(frame, checked))
      continue;
    auto holds = checkTable(frame);
    if (holds && *holds)
      holds = checkDepth(frame);
    if (holds && *holds && frame + 1 < stack.frames.size())
      holds = checkReturnAddress(frame + 1);
    if (!holds || !*holds) {
      // An end is for one stop only, so the next must not be passed over.
      checked.clear();
      return holds;
    }
    const Address inside = stack.placeOf(frame);
    const ModuleAddress place = locate({inside});
    AddressRange code{inside, inside + 1};
    const Objfile *home = moduleAt(inside);
    if (place.module && place.module->image().isCode(place.inFile()) &&
        (place.module->checkedFdeAt(place.inFile()).corrections.empty() ||
         (place.module->isCheckedWhole() &&
          symbolFiles.outranks(recordOf(*home)->companion, home->listed))))
      if (const auto function = place.module->functionAround(place.inFile()))
        code = {function->start + place.bias, function->end + place.bias};
    checked.push_back({code, stack.callerOf(frame)});
  }
  if (!stack.frames.empty())
    for (const CompanionName &name : symbolFiles.all(CompanionName::Kind::End))
      symbolFiles.evict(name.text());
  return true;
}

llvm::Expected<bool> Session::checkTable(std::size_t frame) {
  const StopSummary &stack = report.stopSummary;
  const ModuleAddress place = locate({stack.frames[frame], frame != 0});
  const Address inside = stack.placeOf(frame) - place.bias;
  // Unless the stub tells its bits, GDB leaves the signature on, and finds no code there.
  const PlanTable *fde = place.module ? &place.module->checkedFdeAt(inside) : nullptr;
  const Row *row = fde ? fde->rowAt(inside) : nullptr;
  const bool keepsSignature =
      row && fde->rules[row->rule].isSigned &&
      stack.callerOf(frame) >> place.module->image().architecture.addressWidths.front() != 0 &&
      !moduleAt(stack.callerOf(frame) - 1);
  if (!keepsSignature && !isWrongFor(place, stack, frame))
    return true;
  const Objfile &home = *moduleAt(stack.placeOf(frame));
  if (keepsSignature || !place.module->isCheckedWhole()) {
    PlanTable plans =
        keepsSignature && place.module->isCheckedWhole() ? signingFdesOf(*place.module) : *fde;
    for (Function &function : plans.functions) {
      function.range = {function.range.start + place.bias, function.range.end + place.bias};
      for (Row &each : function.rows)
        each.start += place.bias;
    }
    return plans.functions.empty() ? true : overrule(CompanionName::Kind::Correction, home, plans);
  }
  ModuleRecord &record = *tracker.recordOf(home);
  if (record.companion.empty()) {
    record.isUrgent = true;
    script.askForAnotherRound();
    return false;
  }
  if (symbolFiles.outranks(record.companion, home.listed))
    return true;
  symbolFiles.demote(home.listed, place.bias);
  return false;
}

llvm::Expected<bool> Session::checkDepth(std::size_t frame) {
  const StopSummary &stack = report.stopSummary;
  const ModuleAddress place = locate({stack.frames[frame], frame != 0});
  const Objfile *home = moduleAt(stack.placeOf(frame));
  if (!place.module || !recordOf(*home) || recordOf(*home)->companion.empty() ||
      !ruleOfInferredDepth(*place.module, {place.inFile(), frame != 0}))
    return true;
  LooseCode loose(place.module->image(), {}, inquiry);
  const FrameSite site = loose.siteOf(stack, frame);
  const std::optional<Rule> rule = withDepthFromStack(loose.memory, site, place);
  if (inquiry.isPending() || !rule)
    return !inquiry.isPending();
  PlanTable plans;
  plans.setRule(site.inside(), Mode::Standard, *rule);
  return overrule(CompanionName::Kind::Correction, *home, plans);
}

llvm::Expected<bool> Session::checkReturnAddress(std::size_t frame) {
  const StopSummary &stack = report.stopSummary;
  const ModuleAddress place = locate({stack.frames[frame], /*isReturnAddress=*/true});
  if (!place.module || repeatsCallee(stack, frame))
    return true;
  std::size_t callee = frame - 1;
  while (repeatsCallee(stack, callee))
    --callee;
  const Image &image = place.module->image();
  const auto isTrapHandler = [&](std::size_t index) {
    const FrameAddress address{stack.frames[index], index != 0};
    const ModuleAddress at =
        image.architecture.trapLink != noRegister ? locate(address) : ModuleAddress{};
    const auto found =
        at.module
            ? llvm::expectedToOptional(at.module->ruleAt({at.inFile(), address.isReturnAddress}))
            : std::nullopt;
    return found && found->rule.isSignalFrame;
  };
  if (isTrapHandler(frame - 1))
    return true;
  const Address inCallee =
      callee != 0 && isTrapHandler(callee - 1) ? stack.frames[callee] : stack.placeOf(callee);
  const bool isFalse = isFalseReturn(inquiry.memoryLike(image), place, locate({inCallee}));
  if (!isFalse && !inquiry.isPending())
    return true;
  // A frame that a signal or the user interrupted has no return address.
  LooseCode loose(image, {}, inquiry);
  const bool isInterrupted =
      loose.isKnownToGdb(stack, frame - 1) || loose.isKnownToGdb(stack, frame);
  // If the callee was interrupted at its first byte, the byte before is another function's.
  const bool fitsExactCallee =
      callee != 0 && loose.isKnownToGdb(stack, callee - 1) &&
      !isFalseReturn(inquiry.memoryLike(image), place, locate({stack.frames[callee]}));
  if (inquiry.isPending())
    return false;
  // An end holds for every frame with that pc, and an inner one has passed this check.
  if (isInterrupted || fitsExactCallee ||
      llvm::is_contained(llvm::ArrayRef(stack.frames).take_front(frame), stack.frames[frame]))
    return true;
  PlanTable plans;
  plans.setRule(stack.placeOf(frame), Mode::Standard, Rule::unknownBecause(Reason::FalseReturn));
  auto isInForce = overrule(CompanionName::Kind::End, *moduleAt(stack.placeOf(frame)), plans);
  return isInForce ? false : std::move(isInForce);
}

/// `plans` has a function, at the process's addresses.
llvm::Expected<bool> Session::overrule(CompanionName::Kind kind, const Objfile &home,
                                       const PlanTable &plans) {
  const ModuleRecord &record = *recordOf(home);
  CompanionName name = Tracker::nameFor(kind, home, record);
  name.range = {plans.functions.front().range.start, plans.functions.back().range.end};
  const ModuleAddress place = locate({name.range.start});
  symbolFiles.want(name.text(), 0);
  const bool hasFde = place.module->fdeAt(place.inFile()) != nullptr;
  if (symbolFiles.has(name.text()) && (!hasFde || symbolFiles.outranks(name.text(), home.listed)))
    return true;
  if (symbolFiles.has(record.companion) && !symbolFiles.has(name.text()))
    symbolFiles.keepLast(record.companion, record.isFirmware);
  if (hasFde)
    symbolFiles.demote(home.listed, place.bias);
  if (!symbolFiles.has(name.text()))
    if (llvm::Error error =
            replaceFile(folder + "/" + name.text(),
                        llvm::toStringRef(writeGdbPlans(*place.module, place.bias, plans))))
      return error;
  return false;
}

} // namespace clew::gdb
