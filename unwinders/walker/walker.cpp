#include "unwinders/walker/walker.h"

#include "disasm/support/text.h"
#include "unwinders/analysis/memory/frame_pointer.h"
#include "unwinders/platforms/arm_exceptions.h"
#include "unwinders/walker/evaluator.h"
#include "unwinders/walker/exception_step.h"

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
  Walker(const Process &process, StepFinder &finder, const RegisterValues &innermost,
         bool keepsRegisters = false)
      : process(process), abi(process.architecture), finder(finder), innermost(innermost),
        keepsRegisters(keepsRegisters) {
    enter(innermost, finder.fromInterrupted(innermost, true), {Method::Registers}, true);
  }

  Ending walkToEnd() {
    while (frames.size() < maxFrames) {
      correctDepth();
      if (std::optional<Ending> ending = advance();
          ending && !crossException() && !followFramePointer(*ending))
        return std::move(*ending);
    }
    return {"too-deep", "the stack is past the limit of " + std::to_string(maxFrames) + " frames"};
  }

  bool guessCaller();

  std::vector<StackFrame> frames;
  /// Emptied once it no longer tells of the last frame.
  SystemRegisters readSystem;

private:
  struct Way {
    Method method;
    Basis basis = Basis::Given;
  };

  FrameSite lastSite() const {
    return {frames.back(), registers.pc.mode, [this](Register reg) { return registers.get(reg); }};
  }
  std::optional<Ending> advance();
  std::optional<std::uint64_t> inferGranules() const;
  void correctDepth();
  bool crossException();
  bool followFramePointer(const Ending &ending);
  bool tryStep(const Step &other);
  void enter(const RegisterValues &values, const Step &next, Way way, bool isInterrupted);
  const Step *stepFromReturn(const RegisterValues &caller);
  Ending failure(const Evaluator &evaluator, Register base, Reason otherwise) const;
  CodeAddress withoutSignature(Address returnAddress) const {
    return abi.codeAddress(process.withoutSignature(returnAddress));
  }

  const Process &process;
  const Architecture &abi;
  StepFinder &finder;
  const RegisterValues &innermost;
  const bool keepsRegisters;
  /// Those that hold for one frame only.
  std::deque<Step> madeSteps;
  /// Of the last frame.
  RegisterValues registers;
  const Step *step = nullptr;
  bool isGuessing = false;
  /// Scans never go back over the stack.
  Address scanned = 0;
  /// The frames that were no further up the stack than their callees. Any cycle must have one.
  std::set<std::pair<Address, Address>> turningPoints;
};

void Walker::enter(const RegisterValues &values, const Step &next, Way way, bool isInterrupted) {
  registers = values;
  step = &next;
  // A trap's handler is ordinary code, which has made a call.
  const bool isTrampoline = next.rule.isSignalFrame && !next.rule.isTrapFrame(abi);
  frames.push_back({{values.pc.address, !isInterrupted && !isTrampoline},
                    values.get(abi.stackPointer),
                    way.method,
                    way.basis,
                    isTrampoline,
                    isGuessing});
  if (!keepsRegisters)
    return;
  // A call leaves only the callee-saved registers as they were.
  const RegisterSet kept = isInterrupted ? RegisterSet::range(0, abi.registers.size() - 1)
                                         : abi.calleeSaved | RegisterSet{abi.stackPointer};
  for (const Register reg : kept)
    if (const std::optional<std::uint64_t> value = values.get(reg))
      frames.back().registers.emplace_back(reg, *value);
}

const Step *Walker::stepFromReturn(const RegisterValues &caller) {
  if (std::optional<Step> through = stepThroughException(process, caller))
    return &madeSteps.emplace_back(std::move(*through));
  const Step *next = finder.fromReturn(caller.pc);
  // A chain that checks out may have return addresses that an interpreter pushed.
  static const Step unproved{Method::Memory, {.unknown = Reason::NoWayOut}};
  return next || step->method != Method::FramePointer ? next : &unproved;
}

Ending Walker::failure(const Evaluator &evaluator, Register base, Reason otherwise) const {
  // Only the innermost frame can have the link register's first value.
  if (base < abi.registers.size() && !registers.get(base) && !innermost.get(base) &&
      (base != abi.returnAddress || frames.size() == 1))
    return Ending::missing(process, base);
  return evaluator.unreadable ? Ending::unreadable(process, *evaluator.unreadable)
                              : Ending::because(otherwise);
}

std::optional<Ending> Walker::advance() {
  if (step->ending)
    return step->ending;
  const Rule &rule = step->rule;
  if (!rule.givesCaller())
    return Ending::because(rule.unknown);

  Basis basis = step->basis;
  if (rule.isScalable(abi) && !registers.get(abi.vectorGranules)) {
    registers.set(abi.vectorGranules, inferGranules());
    basis = Basis::VectorLength;
  }
  const FrameSite site = lastSite();
  Evaluator evaluator(process, site, rule);
  if (!evaluator.cfa && rule.isScalable(abi) && !registers.get(abi.vectorGranules))
    return Ending::missing(process, abi.vectorGranules);
  // In a leaf, the link register alone gives the caller.
  if (!evaluator.cfa && (rule.returnAddress.kind != Location::Kind::InRegister ||
                         registers.get(abi.stackPointer) || !evaluator.valueAt(rule.returnAddress)))
    return failure(evaluator, rule.cfa.base, Reason::StackPointerLost);
  const std::optional<Address> returnAddress = evaluator.valueAt(rule.returnAddress);
  if (!returnAddress)
    return failure(evaluator, rule.returnAddress.base, Reason::ReturnAddressLost);

  RegisterValues caller = registers;
  caller.pc = withoutSignature(*returnAddress);
  caller.set(abi.returnAddress, std::nullopt);
  caller.set(abi.stackPointer, evaluator.cfa);
  for (const auto &[reg, location] : rule.saved)
    caller.set(reg, evaluator.valueAt(location));

  const Step *next =
      rule.isSignalFrame ? &finder.fromInterrupted(caller, false) : stepFromReturn(caller);
  if (auto ending = next ? std::nullopt : endOfFirmwareStack(process, finder, caller.pc))
    return ending;
  if (!next && *returnAddress == 0)
    return process.isWindows ? Ending::because(Reason::Outermost)
                             : Ending{"null-return-address", "the return address is zero"};
  if (auto excuse = next ? std::nullopt : process.excuseFor(*returnAddress, frames.size() == 1))
    return Ending{excuse->first, std::move(excuse->second)};
  const auto suspect = [&] {
    return isInferred(basis) ? "; the rule that led there is an inference, and may be wrong"
                             : "; the stack may be smashed";
  };
  if (!next)
    return Ending{
        "bad-return-address",
        "the return address " + hex(*returnAddress) +
            (process.mayBeCode(caller.pc.address) ? " does not follow a call" : " is not in code") +
            suspect()};
  const Address callee = frames.back().inside();
  const bool isCall = !rule.isSignalFrame && !next->rule.isSignalFrame;
  if (isCall && finder.callLeadsElsewhere(caller.pc, callee))
    return Ending{keyword(Reason::FalseReturn), "the call before the return address " +
                                                    hex(*returnAddress) +
                                                    " cannot have led to this frame" + suspect()};
  const Address sp = caller.get(abi.stackPointer).value_or(0);
  if (sp <= frames.back().sp && !turningPoints.emplace(caller.pc.address, sp).second)
    return Ending{"cycle", "the next frame is one that came before; the stack may be smashed"};
  const bool isSignal =
      rule.isSignalFrame && step->method != Method::ExceptionFrame && !rule.isTrapFrame(abi);
  enter(caller, *next, isSignal ? Way{Method::SignalFrame} : Way{step->method, basis},
        rule.isSignalFrame);
  if (rule.isTrapFrame(abi))
    frames.back().foundBy = Method::ExceptionFrame;
  if (isCall)
    frames.back().skipped = finder.skippedBy(caller.pc, callee);
  return std::nullopt;
}

/// Not every dump has the length of a vector. Too small a one leads into the vectors, and soon to a
/// false return address. Too large a one may just skip frames.
std::optional<std::uint64_t> Walker::inferGranules() const {
  constexpr std::uint64_t maxGranules = 32;
  constexpr std::size_t framesTried = 4;
  for (std::uint64_t granules = 2; granules <= maxGranules; granules += 2) {
    Walker trial(process, finder, innermost);
    trial.frames = {frames.back()};
    trial.step = step;
    trial.registers = registers;
    trial.registers.set(abi.vectorGranules, granules);
    std::optional<Ending> ending;
    while (!ending && trial.frames.size() <= framesTried)
      ending = trial.advance();
    if (!ending || ending->keyword == keyword(Reason::Outermost))
      return granules;
  }
  return std::nullopt;
}

bool Walker::tryStep(const Step &other) {
  const Step *const failed = std::exchange(step, &other);
  if (!advance())
    return true;
  step = failed;
  return false;
}

void Walker::correctDepth() {
  if (const std::optional<Rule> rule =
          isInferred(step->basis) ? finder.withDepthFromStack(lastSite()) : std::nullopt)
    step = &madeSteps.emplace_back(Step{step->method, *rule, step->basis});
}

bool Walker::crossException() {
  const FrameSite site = lastSite();
  const std::optional<Rule> rule =
      site.mode == Mode::Standard
          ? crossArmException(process, site, site.readRegister, std::exchange(readSystem, {}))
          : std::nullopt;
  return rule && tryStep({Method::ExceptionFrame, *rule, Basis::Proved});
}

bool Walker::followFramePointer(const Ending &ending) {
  const StackFrame &frame = frames.back();
  const LoadedModule *module = process.moduleAt(frame.inside());
  const bool isMissing =
      process.isWindows && module && module->state == LoadedModule::State::Missing;
  // A rule from a file stands, wherever it leads.
  const bool lacksRule = !step->ending && ending.keyword != keyword(Reason::Outermost) &&
                         (step->method == Method::Memory ||
                          (step->method == Method::Recovered && !step->rule.givesCaller()));
  if (!isMissing && (!lacksRule || !process.mayBeCode(frame.inside())))
    return false;
  const CodeOrigin origin =
      step->method == Method::Recovered ? CodeOrigin::File : CodeOrigin::Generated;
  const std::optional<Rule> rule =
      checkedFramePointer(process, lastSite(), isMissing ? CodeOrigin::Missing : origin);
  return rule && tryStep({Method::FramePointer, *rule, Basis::FramePointer});
}

bool Walker::guessCaller() {
  const Address start =
      llvm::alignTo(std::max(scanned, frames.back().sp.value_or(0)), abi.pointerSize);
  for (Address slot = start; slot - start < maxScanBytes; slot += abi.pointerSize) {
    const std::optional<Address> word = process.readPointer(slot);
    if (!word || frames.size() >= maxFrames)
      break;
    RegisterValues caller;
    caller.pc = withoutSignature(*word);
    const Step *next = finder.isAfterCall(caller.pc) ? finder.fromReturn(caller.pc) : nullptr;
    if (!next)
      continue;
    // Compilers nearly always keep the return address in the top word of a frame.
    scanned = slot + abi.pointerSize;
    caller.set(abi.stackPointer, scanned);
    isGuessing = true;
    enter(caller, *next, {Method::Scan, Basis::Scan}, false);
    return true;
  }
  return false;
}

} // namespace

Backtrace walk(const Process &process, StepFinder &finder, const RegisterValues &registers,
               bool scan, bool keepsRegisters, const SystemRegisters &readSystem) {
  Walker walker(process, finder, registers, keepsRegisters);
  walker.readSystem = readSystem;
  const Ending ending = walker.walkToEnd();
  Ending last = ending;
  while (scan && last.keyword != keyword(Reason::Outermost) && walker.guessCaller())
    last = walker.walkToEnd();
  return {std::move(walker.frames), ending};
}

} // namespace clew
