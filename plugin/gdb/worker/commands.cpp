#include "plugin/gdb/worker/commands.h"

#include "disasm/support/text.h"
#include "plugin/gdb/mi_records.h"
#include "plugin/gdb/worker/backtrace.h"
#include "plugin/gdb/worker/callee_step.h"
#include "plugin/gdb/worker/command_line.h"
#include "plugin/gdb/worker/detours.h"
#include "unwinders/analysis/thunks/finder.h"
#include "unwinders/analysis/thunks/listing.h"
#include "unwinders/module/explain.h"
#include "unwinders/module/status.h"

#include <llvm/Demangle/Demangle.h>

namespace clew::gdb {
namespace {

ModuleStatus statusOf(const Session &session, const Objfile &module) {
  ModuleStatus status{.name = module.name()};
  const ModuleRecord *record = session.state.isOn ? session.recordOf(module) : nullptr;
  if (record && !record->failure.empty()) {
    status.failure = record->failure;
  } else if (record && !record->companion.empty()) {
    status.summary = record->summary;
  } else if (module.hasFile()) {
    const double code = std::max<std::uint64_t>(module.sizes().code, 1);
    for (const AddressRange range : module.compilerCoverage())
      status.compilerShare += static_cast<double>(range.size()) / code;
  } else {
    status.failure = "it has no file";
  }
  return status;
}

std::string status(const Session &session) {
  std::vector<ModuleStatus> modules;
  modules.reserve(session.modules.size());
  for (const Objfile &module : session.modules)
    modules.push_back(statusOf(session, module));
  return describeStatus("GDB", session.state.isOn, modules);
}

using Output = llvm::Expected<std::string>;

/// A module, where the process has it.
struct Loaded {
  Module files;
  Address bias;

  static llvm::Expected<Loaded> of(const Objfile &module) {
    auto files = module.open();
    auto bias = files ? module.biasOf(files->elf()) : files.takeError();
    if (!bias)
      return makeError(module.name() + ": " + llvm::toString(bias.takeError()));
    return Loaded{std::move(*files), *bias};
  }
};

SlotReader liveSlots(Session &session, const Loaded &module) {
  if (session.report.process.empty())
    return {};
  return [&](Address slot) -> Destination {
    const Image &image = module.files.image();
    // Slots are asked for only on the way through a thunk of these.
    const PlanTable &plans = llvm::cantFail(module.files.plans());
    const GdbProcess memory = session.inquiry.memoryLike(image);
    const Address value = memory.readPointer(slot + module.bias).value_or(0);
    const Address target = image.architecture.codeAddress(value).address;
    const std::string &symbol = image.pointerSlots.at(slot).symbol;
    const std::string name = printable(
        llvm::demangle(symbol.empty() ? nameAt(image, plans, target - module.bias) : symbol));
    const Objfile *home = session.moduleAt(target);
    const Thunk *stub = plans.thunkAt(target - module.bias);
    const bool isLazy = stub && (stub->kind == Thunk::Kind::Lazy || stub->slot == slot);
    if (!home || isLazy)
      return {.description = (symbol.empty() ? "an IFUNC" : name) + " (not bound yet)"};
    return {target, name + " in " + home->name()};
  };
}

Output explainLoose(Session &session, Address address) {
  const Objfile *host = session.anyModule();
  if (!host || session.report.process.empty())
    return makeError(hex(address) + " is in no module");
  auto files = host->open();
  if (!files)
    return files.takeError();
  LooseCode loose(files->image(), {}, session.inquiry);
  const StopSummary &stopSummary = session.report.stopSummary;
  for (std::size_t frame = 0; frame < stopSummary.frames.size(); ++frame)
    if (stopSummary.placeOf(frame) == address)
      return loose.analyseFrame(stopSummary, frame).explain(address);
  const CodeAddress pc = loose.memory.architecture.codeAddress(address);
  return MemoryCode::analyse(loose.memory, {{pc.address}}).explain(pc.address);
}

Output explainAddress(Session &session, Address address, bool traces) {
  const Objfile *home = session.moduleAt(address);
  const ModuleRecord *record = home ? session.recordOf(*home) : nullptr;
  if (!home || !home->hasFile() ||
      (record &&
       (record->isForeign || (!record->companion.empty() && !record->code.contains(address)))))
    return explainLoose(session, address);
  auto module = Loaded::of(*home);
  if (!module)
    return module.takeError();
  const Image &image = module->files.image();
  const Address inFile = image.architecture.codeAddress(address - module->bias).address;
  if (traces && !session.report.process.empty())
    if (llvm::Error error = module->files.plans().takeError())
      return error;
  return explain(module->files, inFile, {module->bias, liveSlots(session, *module), traces});
}

Output thunks(Session &session, llvm::ArrayRef<llvm::StringRef> words) {
  bool asJson = false;
  llvm::StringRef name;
  for (const llvm::StringRef word : words) {
    if (word == "--json")
      asJson = true;
    else if (word.starts_with('-'))
      return makeError("unknown option '" + word + "'; the only one is --json");
    else
      name = word.trim("\"'");
  }
  const auto home = std::ranges::find_if(session.modules, [&](const Objfile &module) {
    return name.empty() ? module.listed.isProgram
                        : name == module.name() || name == module.listed.path;
  });
  if (home == session.modules.end())
    return makeError(name.empty() ? "there is no program; give one with 'file'"
                                  : "no module is called '" + name.str() + "'; see 'clew status'");
  auto module = Loaded::of(*home);
  if (!module)
    return module.takeError();
  auto plans = module->files.plans();
  if (!plans)
    return makeError(home->name() + ": " + llvm::toString(plans.takeError()));
  const std::vector<ListedThunk> listed =
      listThunks(module->files.image(), *plans, module->bias, liveSlots(session, *module));
  return asJson ? thunksAsJson(listed) : thunksAsText(listed);
}

Output givePsp(Session &session, Address number) {
  const Objfile *host = session.anyModule();
  if (!host || session.report.process.empty())
    return makeError("there is no stopped process");
  auto files = host->open();
  if (!files)
    return files.takeError();
  // A register's value comes with its sign extended.
  const Address address = static_cast<std::uint32_t>(number);
  if (llvm::Error error = checkProcessStack(session.inquiry.memoryLike(files->image()),
                                            offeredProcessStack(session.inquiry), address))
    return error;
  if (!session.inquiry.isPending())
    session.script.set(givenProcessStack, address);
  return "";
}

/// Prints the output, or has the request made again once GDB has answered what it depends on.
llvm::Error show(Session &session, const Request &request, Output output) {
  if (session.inquiry.isPending()) {
    llvm::consumeError(output.takeError());
    session.script.work(request.name + "+", request.frames, request.number);
  } else if (output) {
    session.script.print(*output);
  } else {
    return output.takeError();
  }
  return llvm::Error::success();
}

/// A new symbol file makes GDB 13.1 forget which of a breakpoint's locations it is at, and warn of
/// that after every command until the process runs on.
bool isWorthWarnings(Session &session) {
  return !session.report.isAtOneOfSeveral || session.lacksPlansForStack() ||
         session.hasWrongTableOnStack();
}

llvm::Error turn(Session &session, bool isOn, unsigned frames) {
  session.state.isOn = isOn;
  session.state.isAskedFor = isOn;
  session.tracker.forgetFailures();
  session.script.print(isOn ? "Clew is on.\n" : "Clew is off.\n");
  return session.follow(frames, 0);
}

} // namespace

bool mustPutOff(Session &session, const Request &request) {
  // The selected thread has ended, and GDB can read nothing until the user selects another.
  if (!session.report.process.empty() && session.report.thread == "0")
    return !request.isFromUser() && request.name != "leave";
  return request.name == "stop" && session.report.isAtOneOfSeveral &&
         (!servesFrontEnd(session.folder) || !isWorthWarnings(session));
}

llvm::Error serve(Session &session, const Request &request) {
  const llvm::StringRef name = llvm::StringRef(request.name).rtrim('+');
  if (name == "follow")
    return session.follow(request.frames, request.number);
  if (name == "open" || name == "look")
    session.tracker.need = name == "open" ? Need::Later : Need::ForNames;
  if (name == "open" || name == "look" || name == "stop")
    return isWorthWarnings(session) ? session.follow(request.frames, 0) : llvm::Error::success();
  if (name == "status")
    return show(session, request, status(session));
  if (name == "thunks" || name == "bt") {
    const auto file = llvm::MemoryBuffer::getFile(session.folder + "/words");
    if (!file)
      return llvm::errorCodeToError(file.getError());
    const std::string lines = withoutMiRecords((*file)->getBuffer());
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(lines, words, "\n");
    return show(session, request,
                name == "bt" ? annotatedBacktrace(session, words) : thunks(session, words));
  }
  if (name == "callee")
    return stepTowardsCallee(session, request.number);
  if (name == "psp")
    return show(session, request, givePsp(session, request.number));
  const bool traces = name.starts_with("trace");
  if (name == "explain" || name == "trace")
    return show(session, request, explainAddress(session, request.number, traces));
  if (name == "explain-frame" || name == "trace-frame") {
    const StopSummary &stopSummary = session.report.stopSummary;
    const auto frame = std::ranges::find(stopSummary.frames, request.number);
    const Address place = frame == stopSummary.frames.end()
                              ? FrameAddress{request.number, /*isReturnAddress=*/true}.inside()
                              : stopSummary.placeOf(frame - stopSummary.frames.begin());
    return show(session, request, explainAddress(session, place, traces));
  }
  if (name == "on" || name == "off")
    return turn(session, name == "on", request.frames);
  if (name == "step" && session.inquiry.isPending())
    session.script.work("step+", 0, 0);
  else if (name == "step")
    session.prepareStep();
  else if (name == "leave")
    session.leave();
  else
    return makeError("unknown request '" + name + "'");
  return llvm::Error::success();
}

} // namespace clew::gdb
