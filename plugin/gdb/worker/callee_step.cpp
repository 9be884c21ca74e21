#include "plugin/gdb/worker/callee_step.h"

#include "disasm/support/text.h"
#include "unwinders/analysis/thunks/transfers.h"

namespace clew::gdb {
namespace {

/// Any other number means that a call was just stepped, and is where it goes if it is not taken.
enum Phase : std::uint8_t {
  Done,
  Start,
  BeforeCall,
  AtThunkExit,
  AtLazyExit,
  AfterJump,
  InThunk,
  InResolver
};

struct Move {
  /// The instruction to run to, and then to step. Nothing if the thread has arrived.
  std::optional<CodeAddress> transfer;
  std::uint64_t phaseBefore = Done;
  std::uint64_t phaseAfter = Done;
};

Move moveFrom(const Module &module, CodeAddress pc, Address bias, std::uint64_t phase) {
  Decoder &decoder = module.recognizer().decoder();
  if (phase == AtThunkExit || phase == AtLazyExit)
    return {pc, Done, phase == AtLazyExit ? InResolver : InThunk};
  if (const std::optional<Thunk> thunk = module.recognizer().at(pc))
    return thunk->kind == Thunk::Kind::Lazy ? Move{thunk->exit, AtLazyExit, InResolver}
                                            : Move{thunk->exit, AtThunkExit, InThunk};
  if (phase == InResolver)
    return {exitOfResolver(decoder, pc), AtThunkExit, InThunk};
  const bool hasArrived =
      phase == AfterJump
          ? module.functionAround(pc.address).value_or(AddressRange{}).start == pc.address
          : phase >= InThunk && phase != pc.address + bias;
  if (hasArrived)
    return {};
  for (const Instruction *next = decoder.decode(pc); next; next = decoder.decode(pc)) {
    const Instruction instruction = *next;
    const CodeAddress after = successorOf(decoder, instruction, pc);
    if (instruction.control == Control::Call)
      return {pc, BeforeCall, after.address + bias};
    if (instruction.control != Control::Next)
      return {pc, BeforeCall, instruction.control == Control::Jump ? AfterJump : BeforeCall};
    pc = after;
  }
  return {};
}

} // namespace

llvm::Error stepTowardsCallee(Session &session, std::uint64_t phase) {
  const std::vector<Address> &frames = session.report.stopSummary.frames;
  if (frames.empty())
    return phase == Start ? makeError("there is no stopped process") : llvm::Error::success();
  const llvm::StringRef why = session.report.text;
  const bool isInterrupted = phase != Start && (why.contains("It stopped at breakpoint") ||
                                                why.contains("It stopped with signal"));
  const Objfile *home = session.moduleAt(frames.front());
  const Module *module = home && !isInterrupted ? home->mapped() : nullptr;
  const Address bias =
      module ? llvm::expectedToOptional(home->biasOf(module->elf())).value_or(0) : 0;
  Move move;
  CodeAddress pc;
  if (module) {
    pc.address = module->image().architecture.codeAddress(frames.front() - bias).address;
    pc.mode = module->modeAt(pc.address);
    if (const Address flag = module->image().architecture.coreRegisters.compressedFlag; flag != 0) {
      const std::optional<Address> flags = session.inquiry.valueOf("$cpsr");
      if (session.inquiry.isPending()) {
        session.script.work("callee+", 1, phase);
        return llvm::Error::success();
      }
      if (flags)
        pc.mode = (*flags & flag) != 0 ? Mode::Compressed : Mode::Standard;
    }
    move = moveFrom(*module, pc, bias, phase);
  }
  if (!move.transfer && phase == Start)
    return makeError("cannot find a call in the code at " + hex(frames.front()));
  if (!move.transfer) {
    session.script.showFrame();
  } else if (move.transfer->address == pc.address) {
    session.script.runQuietly("stepi");
    session.script.set("$_clew_phase", move.phaseAfter);
  } else {
    // GDB tells ARM's two modes apart by itself, and warns of the bit.
    const bool isMarked =
        module->elf().machine == llvm::ELF::EM_MIPS && move.transfer->mode == Mode::Compressed;
    session.script.runQuietly("advance *" +
                              llvm::utostr(move.transfer->address + bias + (isMarked ? 1 : 0)));
    session.script.set("$_clew_phase", move.phaseBefore);
  }
  return llvm::Error::success();
}

} // namespace clew::gdb
