#include "plugin/lldb/step/thread_step.h"

#include "plugin/lldb/step/forecast.h"

#include <lldb/API/SBLineEntry.h>

namespace clew {
namespace {

/// What a resolver may still have on the stack when it leaves.
constexpr Address resolverSlack = 96;

/// A breakpoint on such an instruction is hit whether or not it then transfers control.
bool isConditional(const Instruction &instruction) {
  return instruction.condition != Condition::Always || instruction.predicate != Condition::Always;
}

/// A stub may stop in a delay slot, from where LLDB's step runs on without looking at the callee.
bool hidesCallee(const Instruction &instruction) {
  return instruction.delaySlot != DelaySlot::None;
}

/// The instruction that runs on into `end`, if straight reading from `start` finds one.
std::optional<Address> instructionBefore(Place start, Address end) {
  while (const Instruction *instruction = start.instruction()) {
    const Place next = start.at(successorOf(start.decoder(), *instruction, start.inFile));
    if (next.loaded().address == end && instruction->control == Control::Next)
      return start.loaded().address;
    if (next.loaded().address >= end)
      break;
    start = next;
  }
  return std::nullopt;
}

} // namespace

ThreadStep::ThreadStep(LoadedCode &code, const lldb::SBThread &thread, StepRules rules,
                       lldb::SBBreakpointHitCallback callback, void *baton)
    : code(code), thread(thread), target(this->thread.GetProcess().GetTarget()),
      rules(std::move(rules)), callback(callback), baton(baton) {}

ThreadStep::~ThreadStep() {
  for (auto &[address, breakpoint] : traps)
    target.BreakpointDelete(breakpoint.GetID());
}

void ThreadStep::trap(Address address) {
  if (traps.contains(address))
    return;
  lldb::SBBreakpoint &breakpoint = traps[address];
  breakpoint = target.BreakpointCreateByAddress(address);
  breakpoint.SetThreadID(thread.GetThreadID());
  breakpoint.SetCallback(callback, baton);
}

void ThreadStep::watch(const Place &place) {
  calls.emplace(place.loaded().address, place);
  trap(place.loaded().address);
}

void ThreadStep::prepareLine() {
  const Address pc = thread.GetFrameAtIndex(0).GetPC();
  const lldb::SBLineEntry line = target.ResolveLoadAddress(pc).GetLineEntry();
  const std::optional<Place> here = line.IsValid() ? code.currentPlace(thread) : std::nullopt;
  if (!here)
    return;
  AddressRange known;
  const auto isOnLine = [&](CodeAddress at) {
    if (known.contains(at.address))
      return true;
    lldb::SBAddress address = target.ResolveLoadAddress(at.address + here->bias);
    const lldb::SBLineEntry entry = address.GetLineEntry();
    const AddressRange range{entry.GetStartAddress().GetFileAddress(),
                             entry.GetEndAddress().GetFileAddress()};
    // LLDB also steps on through line 0, and to the end of a line that it enters in the middle.
    const bool isStepped = entry.GetLine() == 0 || range.start != at.address ||
                           entry.GetLine() == line.GetLine() ||
                           (entry.GetLine() > line.GetLine() && entry.GetLine() <= rules.endLine);
    if (!entry.IsValid() || !isStepped ||
        (at != here->inFile && isFunctionStart(at.address + here->bias)))
      return false;
    known = range;
    return true;
  };

  for (const CodeAddress at :
       transfersFrom(here->abi(), here->decoder(), here->inFile, /*passesCalls=*/true, isOnLine)) {
    const Place call = here->at(at);
    const Instruction &instruction = *call.instruction();
    if (instruction.control == Control::Return)
      continue;
    if (!needsSteering(code, thread, rules, *here, call))
      continue;
    frame = thread.GetFrameAtIndex(0).GetCFA();
    watch(call);
    // LLDB steps over a breakpoint at the pc, so the first chance to steer is within the thunk.
    if (at == here->inFile)
      if (const std::optional<CodeAddress> next = nextAddress(thread, call))
        enter(*next, journeyFrom(call));
  }
}

lldb::SBAddress ThreadStep::thunkEnteredAtOnce() {
  const std::optional<Place> here = current ? code.currentPlace(thread) : std::nullopt;
  const std::optional<CodeAddress> next = here ? nextAddress(thread, *here) : std::nullopt;
  return next ? target.ResolveLoadAddress(next->address) : lldb::SBAddress();
}

std::optional<lldb::SBAddress> ThreadStep::prematureStop() {
  const lldb::SBAddress thunk = thunkEnteredAtOnce();
  return thunk.IsValid() && rules.stopsIn(thread, thunk) ? std::optional(thunk) : std::nullopt;
}

bool ThreadStep::failsInThunk() {
  lldb::SBAddress thunk = thunkEnteredAtOnce();
  return thunk.IsValid() && current->exit.abi().hasLinkRegister() && !thunk.GetSymbol().IsValid();
}

bool ThreadStep::isFunctionStart(Address address) {
  lldb::SBAddress resolved = target.ResolveLoadAddress(address);
  lldb::SBSymbol symbol = resolved.GetSymbol();
  return symbol.IsValid() && symbol.GetStartAddress() == resolved &&
         !llvm::StringRef(symbol.GetName()).contains(".cold");
}

void ThreadStep::watchCallsFrom(const Place &start) {
  const auto isSameFunction = [&](CodeAddress at) {
    return !isFunctionStart(at.address + start.bias) && !start.at(at).thunk();
  };
  for (const CodeAddress at : transfersFrom(start.abi(), start.decoder(), start.inFile,
                                            /*passesCalls=*/false, isSameFunction))
    watch(start.at(at));
}

bool ThreadStep::prepareCall() {
  const std::optional<Place> here = code.currentPlace(thread);
  if (!here)
    return false;
  isAlone = true;
  if (const std::optional<Thunk> thunk = here->thunk()) {
    const Journey journey{here->at(thunk->exit), false, thunk->kind == Thunk::Kind::Lazy};
    if (thunk->exit == here->inFile)
      return !onExit(journey);
    travel(journey);
    return true;
  }
  watchCallsFrom(*here);
  return calls.contains(here->loaded().address) ? !onCall(*here) : !calls.empty();
}

lldb::SBError ThreadStep::start() {
  // LLDB overlooks a plan that ends with the single step that takes it past a breakpoint.
  if (const auto here = traps.find(thread.GetFrameAtIndex(0).GetPC());
      landing && here != traps.end())
    here->second.SetEnabled(false);
  lldb::SBError error;
  if (std::exchange(stepsIn, false))
    thread.StepInto(rules.calleeName.empty() ? nullptr : rules.calleeName.c_str(),
                    LLDB_INVALID_LINE_NUMBER, error);
  else if (std::exchange(stepsOut, false))
    thread.StepOut(error);
  else if (const std::optional<Address> address = std::exchange(runTo, std::nullopt))
    thread.RunToAddress(*address, error);
  else
    error = thread.GetProcess().Continue();
  return error;
}

bool ThreadStep::isAtTrap() {
  return thread.GetStopReason() == lldb::eStopReasonBreakpoint &&
         traps.contains(thread.GetFrameAtIndex(0).GetPC());
}

/// Resuming the process would hide a user's breakpoint here, or whatever stopped another thread.
bool ThreadStep::isOnlyReasonToStop() {
  for (std::size_t i = 0; i < thread.GetStopReasonDataCount(); i += 2) {
    const auto id = static_cast<lldb::break_id_t>(thread.GetStopReasonDataAtIndex(i));
    if (id > 0 && llvm::none_of(traps, [&](const auto &trap) { return trap.second.GetID() == id; }))
      return false;
  }
  lldb::SBProcess process = thread.GetProcess();
  for (std::uint32_t i = 0; i < process.GetNumThreads(); ++i)
    if (lldb::SBThread other = process.GetThreadAtIndex(i);
        other != thread && other.GetStopReason() > lldb::eStopReasonTrace)
      return false;
  return true;
}

bool ThreadStep::onBreakpoint() {
  const PendingPlans plans = pendingPlans(thread);
  const bool wasTravelling = current && (current->handsBack || current->isOrphaned);
  if (steer(plans))
    return true;
  // Returning false is not enough where a plan has ended, or has a breakpoint of its own here.
  if (isOnlyReasonToStop() &&
      (plans.any || wasTravelling || approach || runTo || stepsIn || stepsOut))
    start();
  else if (current)
    current->handsBack = false;
  runTo.reset();
  stepsIn = stepsOut = false;
  return false;
}

bool ThreadStep::steer(const PendingPlans &plans) {
  const Address pc = thread.GetFrameAtIndex(0).GetPC();
  if (arrivals.contains(pc))
    return true;
  if (landing) {
    stepsIn = pc == approach;
    if (stepsIn)
      approach.reset();
    return false;
  }
  if (passedCallee) {
    stepsOut = pc == passedCallee;
    if (stepsOut)
      passedCallee.reset();
    return false;
  }
  if (resumption) {
    stepsIn = pc == resumption && thread.GetFrameAtIndex(0).GetCFA() == frame;
    if (stepsIn)
      resumption.reset();
    return false;
  }
  // LLDB drops a step where it unwinds a thunk wrongly. One that has seen a thunk is of no use.
  const bool isAtExit = current && pc == current->exit.loaded().address && !isAlone;
  if (isAtExit && (current->handsBack ? !plans.stepIn : plans.stepIn || rules.isCertain)) {
    discardStepIn(thread);
    current->handsBack = false;
    current->isOrphaned = true;
  }
  if (!isAlone && !plans.stepIn && !(current && current->isOrphaned)) {
    // The step is over, or never came. Whatever runs now must not be slowed.
    for (auto &[address, breakpoint] : traps)
      breakpoint.SetEnabled(false);
    return false;
  }
  if (current && pc == current->exit.loaded().address)
    return onExit(Journey(*current)); // A copy: the journey ends there.
  const auto call = calls.find(pc);
  return call != calls.end() && (isAlone || thread.GetFrameAtIndex(0).GetCFA() == frame) &&
         onCall(call->second);
}

ThreadStep::Journey ThreadStep::journeyFrom(const Place &call) {
  const Instruction &instruction = *call.instruction();
  const Place next = call.at(successorOf(call.decoder(), instruction, call.inFile));
  return {.returnAddress = instruction.control == Control::Call ? next.loaded().address : 0};
}

bool ThreadStep::onCall(const Place &call) {
  const Instruction &instruction = *call.instruction();
  const std::optional<CodeAddress> next = nextAddress(thread, call);
  if (!next)
    return isAlone;
  Journey journey = journeyFrom(call);
  journey.handsBack = !isAlone && !isConditional(instruction);
  if (enter(*next, journey)) {
    // A plan on top of LLDB's step keeps that from seeing the thunks. It must not end at one of our
    // breakpoints: if it does so quickly, LLDB forgets to call back.
    if (journey.handsBack)
      runTo = journey.returnAddress != 0 ? journey.returnAddress : call.loaded().address;
    return false;
  }
  if (!isAlone) {
    standAside(call, *next);
    return false;
  }
  const bool isCall = instruction.control == Control::Call ||
                      (instruction.control == Control::Jump && isFunctionStart(next->address));
  if (isCall && isConditional(instruction)) {
    // Only getting there shows that the branch was taken.
    arrivals.insert(next->address);
    trap(next->address);
    return false;
  }
  if (isCall) {
    land(*next);
    return false;
  }
  // A return or a switch: the next call is further on.
  const std::optional<Place> further = code.find(target, *next);
  if (further)
    watchCallsFrom(*further);
  else
    land(*next);
  return false;
}

/// Lets LLDB's step take a transfer that enters no thunk. If the step ends with it, LLDB would
/// overlook that, having come to it at full speed. A step that begins here goes by instructions.
void ThreadStep::standAside(const Place &transfer, CodeAddress next) {
  const Instruction &instruction = *transfer.instruction();
  const lldb::SBAddress destination = target.ResolveLoadAddress(next.address);
  const bool isCall = isFunctionStart(next.address);
  if (isCall && !isConditional(instruction)) {
    if (!rules.stopsIn(thread, destination) ||
        (hasPrologue(next.address) && !hidesCallee(instruction)))
      return;
    if (hidesCallee(instruction) || !StepRules().stopsIn(thread, destination))
      return land(next);
  } else if (!isConditional(instruction) &&
             lineAt(next.address) == lineAt(transfer.loaded().address)) {
    return;
  }
  discardStepIn(thread);
  stepsIn = true;
}

/// Goes on to the exit of the thunk at `address`. False if there is none.
bool ThreadStep::enter(CodeAddress address, Journey journey) {
  const std::optional<Place> place = code.find(target, address);
  if (!place || ++journey.hops > maxHops)
    return false;
  std::optional<CodeAddress> exit;
  if (std::exchange(journey.entersResolver, false)) {
    exit = exitOfResolver(place->decoder(), place->inFile);
    journey.stackFloor = thread.GetFrameAtIndex(0).GetSP() - resolverSlack;
  } else if (const std::optional<Thunk> thunk = place->thunk()) {
    exit = thunk->exit;
    journey.entersResolver = thunk->kind == Thunk::Kind::Lazy;
    journey.stackFloor = 0;
  }
  if (!exit)
    return false;
  journey.exit = place->at(*exit);
  travel(journey);
  return true;
}

void ThreadStep::travel(const Journey &journey) {
  current = journey;
  trap(journey.exit.loaded().address);
}

bool ThreadStep::onExit(const Journey &journey) {
  if (thread.GetFrameAtIndex(0).GetSP() < journey.stackFloor) {
    travel(journey);
    return false;
  }
  current.reset();
  const std::optional<CodeAddress> next = nextAddress(thread, journey.exit);
  if (next && enter(*next, journey))
    return false;
  // As in standAside, LLDB would overlook an end that comes with the jump itself.
  const bool endsAtEntry = next && !hasPrologue(next->address) &&
                           rules.stopsIn(thread, target.ResolveLoadAddress(next->address));
  const bool isPassed =
      next && !isAlone && rules.leavesToLldb(target.ResolveLoadAddress(next->address));
  if (journey.handsBack && !hidesCallee(*journey.exit.instruction()) && !endsAtEntry && !isPassed) {
    uncoverStepIn(thread);
    return false;
  }
  if (next && (isAlone || rules.endsBehindThunk(thread, target.ResolveLoadAddress(next->address))))
    land(*next);
  else if (next)
    passOver(next->address, journey.returnAddress);
  return isAlone && !next;
}

std::uint32_t ThreadStep::lineAt(Address address) {
  return target.ResolveLoadAddress(address).GetLineEntry().GetLine();
}

Address ThreadStep::endOfPrologue(Address callee) {
  lldb::SBAddress entry = target.ResolveLoadAddress(callee);
  lldb::SBFunction function = entry.GetFunction();
  const bool isStart = function.IsValid() && function.GetStartAddress() == entry;
  return callee + (isStart ? function.GetPrologueByteSize() : 0);
}

void ThreadStep::passOver(Address callee, Address returnAddress) {
  discardStepIn(thread);
  if (returnAddress == 0 || lineAt(returnAddress) != lineAt(returnAddress - 1))
    trap(passedCallee.emplace(callee));
  else
    trap(resumption.emplace(returnAddress));
}

void ThreadStep::land(CodeAddress callee) {
  const Address end = endOfPrologue(callee.address);
  landing = end;
  discardStepIn(thread);
  // A discarded plan's own breakpoint there lasts as long as the command that made it.
  if (end != callee.address)
    trap(callee.address);

  // Only LLDB's own step-in gives "step in" as the reason for a stop, and it needs a new line.
  if (const std::optional<Place> place = code.find(target, callee))
    if (const std::optional<Address> last = instructionBefore(*place, end);
        last && lineAt(end) != 0 && lineAt(*last) != lineAt(end))
      approach = last;
  if (approach)
    trap(*approach);
  else
    runTo = end;
}

} // namespace clew
