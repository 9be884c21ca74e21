#include "plugin/lldb/commands.h"

#include "disasm/support/text.h"
#include "plugin/lldb/backtrace_command.h"
#include "plugin/lldb/stack_end.h"
#include "plugin/lldb/step/live_slots.h"
#include "unwinders/module/explain.h"
#include "unwinders/module/status.h"

#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBSymbolContextList.h>
#include <lldb/API/SBThread.h>
#include <lldb/API/SBValue.h>
#include <llvm/Support/FormatVariadic.h>

namespace clew {
namespace {

using Output = llvm::Expected<std::string>;

constexpr StackReach visibleStack{.frames = 256};

llvm::Error noTarget() { return makeError("there is no target; make one with 'target create'"); }

ModuleStatus statusOf(TrackedModule tracked) {
  ModuleStatus status{nameOf(tracked.module), tracked.failure, tracked.isOnlyInMemory()};
  if (!status.failure.empty() || status.isOnlyInMemory)
    return status;
  if (tracked.companion)
    status.summary = tracked.companion->summary;
  else if (tracked.hasFile())
    status.compilerShare = tracked.compilerShare();
  else
    status.failure = "it has no file";
  return status;
}

Output status(Session &session, Stepper & /*stepper*/, const lldb::SBTarget &target,
              const std::string & /*argument*/) {
  session.synchronize(target, visibleStack);
  std::vector<ModuleStatus> modules;
  for (const lldb::SBModule &module : modulesOf(target))
    modules.push_back(statusOf(session.recordOf(target, module)));
  return describeStatus("LLDB", session.isEnabled(), modules);
}

lldb::SBAddress resolve(lldb::SBTarget target, Address address) {
  lldb::SBAddress loaded = target.ResolveLoadAddress(address);
  if (loaded.GetModule().IsValid() || hasLiveProcess(target))
    return loaded;
  return target.ResolveFileAddress(address);
}

llvm::Expected<lldb::SBAddress> parseAddress(lldb::SBTarget target, const std::string &text) {
  lldb::SBThread thread = target.GetProcess().GetSelectedThread();
  lldb::SBFrame frame = thread.GetSelectedFrame();
  if (text.empty()) {
    if (!frame.IsValid())
      return makeError("there is no stopped process, so give an address");
    return ruleAddress(frame);
  }
  if (Address number = 0; !llvm::StringRef(text).getAsInteger(0, number))
    return resolve(target, number);
  if (lldb::SBSymbolContextList found = target.FindSymbols(text.c_str(), lldb::eSymbolTypeCode);
      found.GetSize() != 0)
    return found.GetContextAtIndex(0).GetSymbol().GetStartAddress();

  lldb::SBValue value = frame.IsValid() ? frame.EvaluateExpression(text.c_str())
                                        : target.EvaluateExpression(text.c_str());
  lldb::SBError error;
  const Address number = value.GetValueAsUnsigned(error);
  if (error.Fail())
    return makeError("'" + printable(text) + "' is not an address, a function or an expression");
  return resolve(target, number);
}

/// Calls `use` with a module, its load bias, and what its slots hold.
template <class Use>
Output withModule(Stepper &stepper, const lldb::SBTarget &target, const lldb::SBModule &module,
                  Use use) {
  if (!module.IsFileBacked())
    return makeError(nameOf(module) + " has no file, so it is left to LLDB");
  return stepper.withCode(target, [&](LoadedCode &code) -> Output {
    auto file = code.open(target, module);
    if (!file)
      return file.takeError();
    return use(**file, loadBias(target, module).value_or(0),
               liveSlots(code, target, module, *file));
  });
}

Output explainAddress(Session &session, Stepper &stepper, const lldb::SBTarget &target,
                      const std::string &words) {
  if (!target.IsValid())
    return noTarget();
  llvm::StringRef rest = words;
  const bool traces = rest.consume_front("--trace") || rest.consume_back(" --trace");
  const std::string argument = rest.trim().str();
  session.synchronize(target, visibleStack);
  auto address = parseAddress(target, argument);
  if (!address)
    return address.takeError();
  const lldb::SBFrame frame =
      argument.empty() ? lldb::SBTarget(target).GetProcess().GetSelectedThread().GetSelectedFrame()
                       : lldb::SBFrame();
  if (auto text = session.explainMemory(target, address->GetLoadAddress(target), frame))
    return std::move(*text);
  const lldb::SBModule module = address->GetModule();
  if (!module.IsValid())
    return makeError(hex(address->GetOffset()) + " is in no module");
  return withModule(
      stepper, target, module,
      [&](const Module &file, Address bias, const SlotReader &slots) -> Output {
        // A caller's rule is that of the last byte of its call, at an odd address with no mode bit.
        Address inFile = address->GetFileAddress();
        if (!frame.IsValid())
          inFile = file.image().architecture.codeAddress(inFile).address;
        Output text = explain(file, inFile, {bias, slots, traces});
        if (!text || !frame.IsValid() ||
            frame.GetThread().GetFrameAtIndex(frame.GetFrameID() + 1).IsValid())
          return text;
        // Where the analysis has no rule, the text has given its reason.
        if (const auto found = llvm::expectedToOptional(file.ruleAt({inFile}));
            found && (found->rule.givesCaller() || found->source != FoundRule::Source::Recovered))
          *text += whyStackEnds(frame, found->rule, found->basis);
        return text;
      });
}

Output thunks(Session &session, Stepper &stepper, const lldb::SBTarget &target,
              const std::string &argument) {
  if (!target.IsValid())
    return noTarget();
  if (isRunning(target))
    return makeError("the process is running; interrupt it first");
  session.synchronize(target);
  llvm::StringRef name = argument;
  const bool asJson = name.consume_front("--json") || name.consume_back(" --json");
  name = name.trim();
  if (name.starts_with("-"))
    return makeError("unknown option '" + printable(name) + "'; the only one is --json");
  const lldb::SBModule module = lldb::SBTarget(target).FindModule(
      name.empty() ? lldb::SBTarget(target).GetExecutable()
                   : lldb::SBFileSpec(name.str().c_str(), /*resolve=*/false));
  if (!module.IsValid())
    return makeError("the target has no module '" + printable(name) + "'; see 'image list'");
  return withModule(stepper, target, module,
                    [&](const Module &file, Address bias, const SlotReader &slots) -> Output {
                      auto plans = file.plans();
                      if (!plans)
                        return plans.takeError();
                      const std::vector<ListedThunk> listed =
                          listThunks(file.image(), *plans, bias, slots);
                      return asJson ? thunksAsJson(listed) : thunksAsText(listed);
                    });
}

Output step(Session &session, Stepper &stepper, const lldb::SBTarget &target,
            const std::string & /*argument*/) {
  session.synchronize(target, visibleStack);
  return stepper.stepToCallee(target);
}

Output backtrace(Session &session, Stepper & /*stepper*/, const lldb::SBTarget &target,
                 const std::string &argument) {
  return annotatedBacktrace(session, target, argument);
}

Output givePsp(Session &session, Stepper & /*stepper*/, const lldb::SBTarget &target,
               const std::string &argument) {
  if (argument.empty())
    return makeError("'clew psp' takes the address that psp holds");
  auto address = parseAddress(target, argument);
  if (!address)
    return address.takeError();
  if (llvm::Error error = session.processStack().give(target, address->GetLoadAddress(target)))
    return error;
  session.synchronize(target, visibleStack);
  return "";
}

template <bool Enabled>
Output turn(Session &session, Stepper & /*stepper*/, const lldb::SBTarget &target,
            const std::string & /*argument*/) {
  if (isRunning(target))
    return makeError("the process is running; interrupt it first");
  session.setEnabled(Enabled);
  session.synchronize(target, visibleStack);
  return Enabled ? "Clew is on.\n" : "Clew is off.\n";
}

struct Subcommand {
  const char *name;
  /// Empty if it takes none.
  const char *argument;
  Output (*run)(Session &, Stepper &, const lldb::SBTarget &, const std::string &argument);
  const char *help;
};

constexpr std::array<Subcommand, 8> subcommands{{
    {"status", "", status,
     "Show where each module's unwind plans come from, and how much of its code they cover."},
    {"explain", " [--trace] [ADDRESS]", explainAddress,
     "Show the unwind rule at an address and the instructions it follows from, or why there is "
     "none. ADDRESS is a number, a function or an expression; the default is the selected frame. "
     "With --trace, also show which assumptions are tried, and why each is dropped."},
    {"bt", " [all] [--scan] [--json]", backtrace,
     "Show the stack of the selected thread, or of all, with how each frame was found and why the "
     "stack ends. With --scan, go on from there by guessing."},
    {"thunks", " [--json] [MODULE]", thunks,
     "List the stubs that only pass a call on, and where each leads. The default is the program."},
    {"step", "", step,
     "Run to the real callee of the next call, through any thunks. Needs no line information."},
    {"psp", " ADDRESS", givePsp,
     "Give a Cortex-M's process stack pointer, where the stub has no such register. It holds until "
     "the target runs on. ADDRESS is a number or an expression."},
    {"off", "", turn<false>, "Take Clew's plans and names out, so that LLDB unwinds on its own."},
    {"on", "", turn<true>, "Put Clew's plans and names back after 'clew off'."},
}};

class Command : public lldb::SBCommandPluginInterface {
public:
  Command(Session &session, Stepper &stepper, const Subcommand &subcommand)
      : session(session), stepper(stepper), subcommand(subcommand) {}

  bool DoExecute(lldb::SBDebugger debugger, char **words,
                 lldb::SBCommandReturnObject &result) override {
    std::vector<llvm::StringRef> arguments;
    for (; words && *words; ++words)
      arguments.emplace_back(*words);
    Output output = run(debugger.GetSelectedTarget(), llvm::join(arguments, " "));
    if (!output) {
      result.SetError(llvm::toString(output.takeError()).c_str());
      return false;
    }
    if (!output->empty())
      result.AppendMessage(llvm::StringRef(*output).rtrim('\n').str().c_str());
    result.SetStatus(lldb::eReturnStatusSuccessFinishResult);
    return true;
  }

private:
  Output run(const lldb::SBTarget &target, const std::string &argument) {
    if (!argument.empty() && llvm::StringRef(subcommand.argument).empty())
      return makeError(llvm::Twine("'clew ") + subcommand.name + "' takes no arguments");
    return subcommand.run(session, stepper, target, argument);
  }

  Session &session;
  Stepper &stepper;
  const Subcommand &subcommand;
};

} // namespace

bool addCommands(Session &session, Stepper &stepper, lldb::SBDebugger debugger) {
  lldb::SBCommand clew = debugger.GetCommandInterpreter().AddMultiwordCommand(
      "clew", "Commands for Clew, which proves missing unwind plans from machine code.");
  for (const Subcommand &subcommand : subcommands) {
    const std::string syntax = std::string("clew ") + subcommand.name + subcommand.argument;
    // LLDB owns the command from here on.
    clew.AddCommand(subcommand.name,
                    std::make_unique<Command>(session, stepper, subcommand).release(),
                    subcommand.help, syntax.c_str());
  }
  return clew.IsValid();
}

} // namespace clew
