#include "unwinders/walker/walker.h"

#include "disasm/text.h"
#include "unwinders/firmware/exception_step.h"
#include "unwinders/memory/frame_pointer.h"
#include "unwinders/walker/evaluator.h"

#include <deque>
#include <set>

namespace clew {
namespace {

/// As many as the smallest frames would need to fill a stack of 32 MiB.
constexpr std::size_t maxFrames = 1 << 22;
/// How far a scan looks for each frame.
constexpr Address maxScanBytes = 1 << 20;

class Walker {
public:
  Walker(const Snapshot &snapshot, Guide &guide, const RegisterValues &innermost)
      : snapshot(snapshot), abi(snapshot.architecture), guide(guide), innermost(innermost) {
    enter(innermost, guide.fromInterrupted(innermost, true), Method::Registers, true);
  }

  Ending walkToEnd() {
    while (frames.size() < maxFrames)
      if (std::optional<Ending> ending = advance(); ending && !followFramePointer(*ending))
        return std::move(*ending);
    return {"too-deep", "the stack is past the limit of " + std::to_string(maxFrames) + " frames"};
  }

  bool guessCaller();

  std::vector<StackFrame> frames;

private:
  std::optional<Ending> advance();
  bool followFramePointer(const Ending &ending);
  void enter(const RegisterValues &values, const Step &next, Method method, bool isInterrupted);
  const Step *stepFromReturn(const RegisterValues &caller);
  Ending failure(const Evaluator &evaluator, const Source &source, Reason otherwise) const;
  CodeAddress withoutSignature(Address returnAddress) const {
    return abi.codeAddress(returnAddress & ~abi.signatureBits);
  }

  const Snapshot &snapshot;
  const Architecture &abi;
  Guide &guide;
  const RegisterValues &innermost;
  std::deque<Step> exceptionSteps;
  /// Of the last frame.
  RegisterValues registers;
  const Step *step = nullptr;
  bool isGuessing = false;
  /// Scans never go back over the stack.
  Address scanned = 0;
  /// The frames that were no further up the stack than their callees. Any cycle must have one.
  std::set<std::pair<Address, Address>> turningPoints;
};

void Walker::enter(const RegisterValues &values, const Step &next, Method method,
                   bool isInterrupted) {
  registers = values;
  step = &next;
  frames.push_back({.pc = values.pc.address,
                    .sp = values.get(abi.stackPointer),
                    .foundBy = method,
                    .isAfterCall = !isInterrupted && !next.recipe.isSignalFrame,
                    .isSignalTrampoline = next.recipe.isSignalFrame,
                    .isGuess = isGuessing});
}

const Step *Walker::stepFromReturn(const RegisterValues &caller) {
  if (std::optional<Step> through = stepThroughException(snapshot, caller))
    return &exceptionSteps.emplace_back(std::move(*through));
  const Step *next = guide.fromReturn(caller.pc);
  // A chain that checks out may have return addresses that an interpreter pushed.
  static const Step unproved{Method::Memory, {.unknown = Reason::NoWayOut}};
  return next || step->method != Method::FramePointer ? next : &unproved;
}

Ending Walker::failure(const Evaluator &evaluator, const Source &source, Reason otherwise) const {
  // Only the innermost frame can have the link register's first value.
  if (source.reg < abi.registers.size() && !registers.get(source.reg) &&
      !innermost.get(source.reg) && (source.reg != abi.returnAddress || frames.size() == 1))
    return Ending::missing(snapshot, source.reg);
  return evaluator.unreadable ? Ending::unreadable(snapshot, *evaluator.unreadable)
                              : Ending::because(otherwise);
}

std::optional<Ending> Walker::advance() {
  if (step->ending)
    return step->ending;
  const Recipe &recipe = step->recipe;
  if (recipe.unknown != Reason::None)
    return Ending::because(recipe.unknown);

  Evaluator evaluator(snapshot, registers);
  evaluator.cfa = evaluator.evaluate(recipe.cfa, abi.pointerSize);
  if (!evaluator.cfa)
    return failure(evaluator, recipe.cfa, Reason::StackPointerLost);
  const std::optional<Address> returnAddress =
      evaluator.evaluate(recipe.returnAddress, abi.pointerSize);
  if (!returnAddress)
    return failure(evaluator, recipe.returnAddress, Reason::ReturnAddressLost);

  RegisterValues caller = registers;
  caller.pc = withoutSignature(*returnAddress);
  caller.set(abi.returnAddress, std::nullopt);
  caller.set(abi.stackPointer, evaluator.cfa);
  for (const auto &[reg, source] : recipe.registers)
    caller.set(reg, evaluator.evaluate(source, abi.pointerSize));

  const Step *next =
      recipe.isSignalFrame ? &guide.fromInterrupted(caller, false) : stepFromReturn(caller);
  if (auto ending = next ? std::nullopt : endOfFirmwareStack(snapshot, guide, caller.pc))
    return ending;
  if (!next && *returnAddress == 0)
    return snapshot.isWindows ? Ending::because(Reason::Outermost)
                              : Ending{"null-return-address", "the return address is zero"};
  if (!next)
    return Ending{"bad-return-address",
                  "the return address " + hex(*returnAddress) +
                      (snapshot.mayBeCode(caller.pc.address) ? " does not follow a call"
                                                             : " is not in code") +
                      "; the stack may be smashed"};
  const Address sp = caller.get(abi.stackPointer).value_or(0);
  if (sp <= frames.back().sp && !turningPoints.emplace(caller.pc.address, sp).second)
    return Ending{"cycle", "the next frame is one that came before; the stack may be smashed"};
  const bool isSignal = recipe.isSignalFrame && step->method != Method::ExceptionFrame;
  enter(caller, *next, isSignal ? Method::SignalFrame : step->method, recipe.isSignalFrame);
  return std::nullopt;
}

bool Walker::followFramePointer(const Ending &ending) {
  const StackFrame &frame = frames.back();
  const LoadedModule *module = snapshot.moduleAt(frame.inside());
  const bool isMissing =
      snapshot.isWindows && module && module->state == LoadedModule::State::Missing;
  // A rule from a file stands, wherever it leads.
  const bool lacksRule = !step->ending && ending.keyword != keyword(Reason::Outermost) &&
                         (step->method == Method::Memory || (step->method == Method::Recovered &&
                                                             step->recipe.unknown != Reason::None));
  if (!isMissing && (!lacksRule || !snapshot.mayBeCode(frame.inside())))
    return false;
  const TargetMemory memory{.architecture = abi,
                            .isBigEndian = snapshot.isBigEndian,
                            .read = std::bind_front(&Snapshot::read, &snapshot),
                            .mayBeCode = [&](Address address) {
                              return snapshot.mayBeCode(address) &&
                                     (!isMissing || snapshot.moduleAt(address));
                            }};
  const CodeOrigin origin =
      step->method == Method::Recovered ? CodeOrigin::File : CodeOrigin::Generated;
  const std::optional<Rule> rule =
      checkedFramePointer(memory,
                          {.pc = frame.pc,
                           .isReturnAddress = frame.isAfterCall,
                           .readRegister = [&](Register reg) { return registers.get(reg); }},
                          isMissing ? CodeOrigin::Missing : origin);
  if (!rule)
    return false;
  const Step across{Method::FramePointer, Recipe::of(*rule)};
  const Step *const failed = std::exchange(step, &across);
  if (!advance())
    return true;
  step = failed;
  return false;
}

bool Walker::guessCaller() {
  const Address start =
      llvm::alignTo(std::max(scanned, frames.back().sp.value_or(0)), abi.pointerSize);
  for (Address slot = start; slot - start < maxScanBytes; slot += abi.pointerSize) {
    const std::optional<Address> word = snapshot.readPointer(slot);
    if (!word || frames.size() >= maxFrames)
      break;
    RegisterValues caller;
    caller.pc = withoutSignature(*word);
    const Step *next = guide.isAfterCall(caller.pc) ? guide.fromReturn(caller.pc) : nullptr;
    if (!next)
      continue;
    // Compilers nearly always keep the return address in the top word of a frame.
    scanned = slot + abi.pointerSize;
    caller.set(abi.stackPointer, scanned);
    isGuessing = true;
    enter(caller, *next, Method::Scan, false);
    return true;
  }
  return false;
}

} // namespace

Backtrace walk(const Snapshot &snapshot, Guide &guide, const RegisterValues &registers, bool scan) {
  Walker walker(snapshot, guide, registers);
  const Ending ending = walker.walkToEnd();
  Ending last = ending;
  while (scan && last.keyword != keyword(Reason::Outermost) && walker.guessCaller())
    last = walker.walkToEnd();
  return {std::move(walker.frames), ending};
}

} // namespace clew
