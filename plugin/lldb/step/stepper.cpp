#include "plugin/lldb/step/stepper.h"

#include "disasm/support/text.h"

#include <lldb/API/SBFile.h>

namespace clew {
namespace {

using Arguments = llvm::ArrayRef<llvm::StringRef>;

/// LLDB tells no one that a step has ended, so its breakpoints go before they could be noticed.
constexpr std::array tidyingCommands = {
    "process continue",  "thread continue",   "thread step-over",      "thread step-out",
    "thread step-inst",  "thread until",      "thread step-inst-over", "thread jump",
    "breakpoint list",   "breakpoint set",    "breakpoint delete",     "breakpoint disable",
    "breakpoint enable", "breakpoint modify", "breakpoint write",      "breakpoint command add"};

bool isStopped(const lldb::SBTarget &target) {
  return hasLiveProcess(target) && !isRunning(target);
}

} // namespace

void Stepper::addHooks(CommandHooks &hooks, bool watchesStops) {
  hooks.add("thread step-in", [this](Arguments arguments) { return beforeStepIn(arguments); });
  for (const char *command : startCommands)
    hooks.add(command, [this](Arguments) {
      const Lock lock(*this, debugger.GetSelectedTarget());
      steps.clear();
      code.forget();
      return false;
    });
  if (!watchesStops)
    for (const char *command : tidyingCommands)
      hooks.add(command, [this](Arguments) {
        dropFinishedSteps(debugger.GetSelectedTarget());
        return false;
      });
}

Stepper::Key Stepper::keyOf(lldb::SBThread thread) {
  return {thread.GetProcess().GetUniqueID(), thread.GetThreadID()};
}

void Stepper::dropFinishedSteps(const lldb::SBTarget &target) {
  if (!target.IsValid() || isRunning(target))
    return;
  const Lock lock(*this, target);
  std::erase_if(steps, [](const auto &entry) { return !entry.second->isPending(); });
}

std::shared_ptr<ThreadStep> Stepper::begin(const lldb::SBThread &thread, StepRules rules) {
  return steps[keyOf(thread)] =
             std::make_shared<ThreadStep>(code, thread, std::move(rules), onBreakpoint, this);
}

bool Stepper::onBreakpoint(void *baton, lldb::SBProcess &process, lldb::SBThread &thread,
                           lldb::SBBreakpointLocation & /*location*/) {
  Stepper &self = *static_cast<Stepper *>(baton);
  const Lock lock(self, process.GetTarget());
  const auto step = self.steps.find(keyOf(thread));
  return step != self.steps.end() && step->second->onBreakpoint();
}

bool Stepper::beforeStepIn(Arguments arguments) {
  lldb::SBTarget target = debugger.GetSelectedTarget();
  if (!isStopped(target))
    return false;
  dropFinishedSteps(target);
  StepRules rules = StepRules::parse(arguments);
  lldb::SBProcess process = target.GetProcess();
  const lldb::SBThread thread = rules.threadIndex == 0
                                    ? process.GetSelectedThread()
                                    : process.GetThreadByIndexID(rules.threadIndex);
  if (!session.isEnabled() || !thread.IsValid())
    return false;
  {
    const Lock lock(*this, target);
    const std::shared_ptr<ThreadStep> step = begin(thread, std::move(rules));
    step->prepareLine();
    if (!step->prematureStop() && !step->failsInThunk())
      return false;
  }
  auto output = runAlone(thread);
  if (!output) {
    printWarning(debugger, llvm::toString(output.takeError()));
    return false;
  }
  lldb::SBFile file = debugger.GetOutputFile();
  std::size_t written = 0;
  file.Write(reinterpret_cast<const std::uint8_t *>(output->data()), output->size(), &written);
  file.Flush();
  return true;
}

void Stepper::prepareThreads(lldb::SBTarget target) {
  const Lock lock(*this, target);
  lldb::SBProcess process = target.GetProcess();
  // News of a stop may come late, when the next step has already begun.
  const std::pair stop(process.GetUniqueID(), process.GetStopID());
  if (!isStopped(target) || !process.GetThreadAtIndex(0).IsValid() ||
      std::exchange(preparedStop, stop) == stop)
    return;
  dropFinishedSteps(target);
  avoidedThunks.clear();
  if (!session.isEnabled())
    return;
  for (std::uint32_t i = 0; i < process.GetNumThreads(); ++i) {
    const lldb::SBThread thread = process.GetThreadAtIndex(i);
    if (steps.contains(keyOf(thread)))
      continue;
    const std::shared_ptr<ThreadStep> step = begin(thread, {});
    step->prepareLine();
    if (const std::optional<lldb::SBAddress> thunk = step->prematureStop())
      avoidedThunks.add(*thunk);
  }
}

bool Stepper::isBetweenHops(const lldb::SBTarget &target) {
  const Lock lock(*this, target);
  return llvm::any_of(steps, [](const auto &entry) { return entry.second->isAtTrap(); });
}

llvm::Expected<std::string> Stepper::stepToCallee(lldb::SBTarget target) {
  if (!isStopped(target))
    return makeError("there is no stopped process");
  if (!session.isEnabled())
    return makeError("Clew is off; turn it on with 'clew on'");
  dropFinishedSteps(target);
  return runAlone(target.GetProcess().GetSelectedThread());
}

llvm::Expected<std::string> Stepper::runAlone(lldb::SBThread thread) {
  lldb::SBProcess process = thread.GetProcess();
  const lldb::SBTarget target = process.GetTarget();
  std::shared_ptr<ThreadStep> step;
  {
    const Lock lock(*this, target);
    step = begin(thread, {});
    if (!step->prepareCall()) {
      steps.erase(keyOf(thread));
      return makeError("cannot find a call in the code at " +
                       hex(thread.GetFrameAtIndex(0).GetPC()));
    }
  }
  process.SetSelectedThread(thread);
  if (const lldb::SBError error = step->start(); error.Fail()) {
    dropFinishedSteps(target);
    return makeError(llvm::StringRef(error.GetCString()));
  }
  // When LLDB does not wait for the stop, it reports it itself.
  if (debugger.GetAsync())
    return "";
  dropFinishedSteps(target);
  return llvm::StringRef(runUnhooked(debugger, "process status").GetOutput()).str();
}

} // namespace clew
