#include "plugin/gdb/worker/detours.h"

#include "disasm/support/text.h"
#include "unwinders/analysis/thunks/transfers.h"
#include "unwinders/platforms/bare_metal.h"
#include "unwinders/tables/compiler_tables.h"
#include "unwinders/writers/gdb_companion.h"

namespace clew::gdb {
namespace {

bool isCalled(const Image &image, Address function) {
  Decoder decoder(image);
  InstructionArena scratch;
  for (const Region &region : image.regions)
    for (Address at = region.start; region.isCode && at < region.range().end; at += 2)
      if (const Instruction *call = decoder.decode({at, Mode::Compressed}, &scratch);
          call && call->control == Control::Call &&
          destinationOf(image.architecture, *call, {at, Mode::Compressed}) ==
              CodeAddress{function, Mode::Compressed})
        return true;
  return false;
}

} // namespace

std::optional<Address> offeredProcessStack(Inquiry &inquiry) { return inquiry.valueOf("$psp"); }

Detours::Detours(const Module &program, Inquiry &inquiry, DetourRecord &record)
    : program(program), chip(*program.image().architecture.microcontroller), inquiry(inquiry),
      record(record) {}

std::optional<Address> Detours::processStack() {
  const std::optional<Address> given = inquiry.valueOf(givenProcessStack);
  const std::optional<Address> offered = offeredProcessStack(inquiry);
  return offered || given == 0 ? offered : given;
}

bool Detours::growsFrames() {
  // Not a whole page, which has registers that change on being read.
  return chip.growsFrames(
      [&](Address address) { return inquiry.valueOf("{unsigned}" + hex(address)); });
}

bool Detours::isMisread(Address token) {
  const bool isPlain =
      plainEquivalent(chip, token) == token && (chip.frameOf(token)->growth == 0 || !growsFrames());
  if (isPlain && chip.frameOf(token)->stack == ExceptionFrame::Stack::Main)
    return false;
  const llvm::StringRef registers = inquiry.outputOf({"maint print xml-tdesc"});
  return !registers.contains("org.gnu.gdb.arm.secext") &&
         !(isPlain && registers.contains("org.gnu.gdb.arm.m-system"));
}

bool Detours::isTaskExit(Address returnAddress) {
  const Function *function = functionAt(returnAddress);
  Decoder decoder(program.image());
  return function && function->range.start == returnAddress && !callBefore(decoder, returnAddress);
}

bool Detours::follow(const StopSummary &stopSummary, std::vector<AddressRange> &settled) {
  const auto isToken = [&](std::size_t frame) {
    return stopSummary.frames[frame] >= chip.tokens.start;
  };
  const auto add = [](std::vector<Address> &all, Address one) {
    if (!llvm::is_contained(all, one))
      all.push_back(one);
  };
  bool passesThrough = false;
  for (std::size_t frame = 1; frame < stopSummary.frames.size() && !inquiry.isPending(); ++frame) {
    const Address pc = stopSummary.frames[frame];
    // The frames of inlined calls share a pc.
    std::size_t callee = frame - 1;
    while (callee != 0 && stopSummary.frames[callee - 1] == stopSummary.frames[callee])
      --callee;
    if (isToken(callee) || pc == stopSummary.frames[callee] || !(isToken(frame) || isTaskExit(pc)))
      continue;
    const bool isExact = callee == 0 || isToken(callee - 1);
    const Function *function = functionAt(stopSummary.frames[callee] - Address{!isExact});
    if (!function)
      continue;
    const Address start = function->range.start;
    if (!isToken(frame)) {
      add(record.tasks, start);
      add(record.taskExits, Address{pc | 1});
      return true;
    }
    const bool isWrong = chip.frameOf(pc) && isMisread(pc);
    const bool hasDetour = llvm::is_contained(record.handlers, start);
    // The frames beyond are not real.
    if (isWrong && !hasDetour) {
      if (!inquiry.isPending())
        add(record.handlers, start);
      return true;
    }
    passesThrough |= hasDetour;
    lacksProcessStack |= hasDetour && pc == chip.resetLink && !processStack();
    if (!isWrong && (pc != chip.resetLink || record.handlers.empty()))
      settled.push_back({pc - 1, pc});
  }
  return passesThrough;
}

const Function *Detours::functionAt(Address address) {
  if (auto plans = program.plans(); !llvm::errorToBool(plans.takeError()))
    recovered = &*plans;
  if (const Function *function = recovered ? recovered->functionAt(address) : nullptr)
    return function;
  if (!compilers)
    compilers = readCompilerPlans(program.image(), program.fdes());
  return compilers->functionAt(address);
}

Bytes Detours::write() {
  PlanTable plans;
  for (const Address start : llvm::concat<Address>(record.handlers, record.tasks))
    if (const Function *function = functionAt(start)) {
      const PlanTable &source = recovered && recovered->functionAt(start) ? *recovered : *compilers;
      // GDB shows a frame for any return address, and none only if there never is one.
      const bool isOutermost =
          llvm::is_contained(record.tasks, start) && !isCalled(program.image(), start);
      for (Row &row : plans.functions.emplace_back(*function).rows) {
        plans.rules.push_back(source.rules[row.rule]);
        if (isOutermost)
          plans.rules.back().returnAddress = {Location::Kind::Lost};
        row.rule = plans.rules.size() - 1;
      }
    }
  ElfFile file = emptyGdbCompanion(program, 0);
  file.setSection(".debug_frame", encodeDetours(program.image().architecture, plans, processStack(),
                                                record.taskExits, growsFrames()));
  return file.write();
}

} // namespace clew::gdb
