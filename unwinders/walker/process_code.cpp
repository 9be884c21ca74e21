#include "unwinders/walker/process_code.h"

#include "disasm/formats/pe/pe_reader.h"
#include "unwinders/analysis/memory/call_sites.h"
#include "unwinders/analysis/memory/memory_code.h"
#include "unwinders/analysis/trampolines.h"
#include "unwinders/process/debug_files.h"

namespace clew {
namespace {

llvm::Expected<Module> readFromMemory(const Process &process, AddressRange range) {
  constexpr std::uint64_t maxSize = 1 << 28;
  const std::string bytes = process.readBytes(range.start, std::min(range.size(), maxSize));
  auto image = process.isWindows ? readLoadedPe(bytes, range.start)
                                 : ImageFile::read(llvm::MemoryBuffer::getMemBufferCopy(bytes));
  if (!image)
    return image.takeError();
  return Module(std::move(*image));
}

Step stepIn(const Module &module, StoredAnswers &rightFdes, FrameAddress frame) {
  constexpr std::array methods{Method::EhFrame, Method::DebugFrame, Method::ExceptionIndex,
                               Method::Pdata, Method::Recovered};
  auto found = module.ruleAt(frame, rightFdes.find(frame.inside()) != nullptr);
  if (!found)
    return {.ending = Ending{"unreadable-module",
                             "its module has no plans: " + llvm::toString(found.takeError())}};
  if (found->source == FoundRule::Source::EhFrame || found->source == FoundRule::Source::DebugFrame)
    rightFdes.add(frame.inside(), "");
  return {methods.at(static_cast<std::size_t>(found->source)), std::move(found->rule),
          found->basis};
}

} // namespace

ProcessCode::OpenModule &ProcessCode::open(const LoadedModule &loaded) {
  using Kind = LoadedModule::State;
  const auto [position, isNew] = modules.try_emplace(&loaded);
  OpenModule &opened = position->second;
  if (loaded.state == Kind::Missing)
    opened.ending = {"missing-module", "the file of " + loaded.name + " was not found"};
  else if (loaded.state == Kind::Mismatched)
    opened.ending = {"mismatched-module", loaded.path + " is not the file that was loaded"};
  if (!isNew || !opened.ending.keyword.empty())
    return opened;
  const std::string debugPath = loaded.debugPath.empty()
                                    ? download(Download::DebugFile, loaded.buildId, process.paths)
                                    : loaded.debugPath;
  const auto keep = [&](llvm::Expected<Module> module) {
    if (module) {
      const Module &files = opened.module.emplace(std::move(*module));
      const llvm::object::ObjectFile *debug = files.image().debugObject.get();
      opened.rightFdes.emplace(
          "right FDEs", std::vector<std::string>{loaded.state == Kind::Found ? loaded.path : "",
                                                 debug ? debugPath : ""});
      opened.symbolizer.emplace(files, loaded.isProgram,
                                findSharedDebugFile(files.dwarf(),
                                                    debugPath.empty() ? loaded.path : debugPath,
                                                    process.paths));
    }
    return llvm::toString(module.takeError());
  };
  std::string failure = keep(loaded.state == Kind::InMemory ? readFromMemory(process, loaded.range)
                                                            : Module::map(loaded.path, debugPath));
  // A broken debug file costs names and lines, but not the backtrace.
  if (!opened.module && loaded.state == Kind::Found) {
    const std::string cause = std::exchange(failure, keep(Module::map(loaded.path)));
    if (opened.symbolizer)
      opened.symbolizer->noteFailure(cause);
  }
  if (!opened.module)
    opened.ending = {"unreadable-module", loaded.name + ": " + failure};
  return opened;
}

Step ProcessCode::findStep(FrameSite site) {
  site.mayBeCode = process.mayBeCode(site.inside());
  const LoadedModule *loaded = site.mayBeCode ? process.moduleAt(site.inside()) : nullptr;
  if (const Module *module = loaded && open(*loaded).module ? &*open(*loaded).module : nullptr)
    return stepIn(*module, *open(*loaded).rightFdes,
                  {process.wrapped(site.pc - loaded->bias), site.isReturnAddress});
  if (site.mayBeCode && !isReadable(site.inside()))
    return {.ending = loaded ? open(*loaded).ending : Ending::unreadable(process, site.inside())};
  const MemoryCode code = MemoryCode::analyse(process, site);
  // The walker follows frame pointers itself.
  if (code.method == MemoryCode::Method::FramePointer)
    return {Method::Memory, {.unknown = Reason::NoWayOut}};
  return {code.method == MemoryCode::Method::JustCalled ? Method::Call : Method::Memory,
          code.rule(), code.basis};
}

std::optional<Step> ProcessCode::findReturn(CodeAddress returnAddress) {
  const auto [pc, mode] = returnAddress;
  const FrameSite site{{pc, /*isReturnAddress=*/true}, mode};
  if (process.mayBeCode(pc)) {
    constexpr unsigned longestTrampoline = 32;
    const std::unique_ptr<Image> code =
        process.imageAround(pc, rangeAround(pc, 0, longestTrampoline));
    Decoder decoder(*code);
    if (const std::optional<Trampoline> trampoline = readTrampoline(*code, decoder, returnAddress))
      return Step{Method::Memory, trampoline->steps.front().rule};
  }
  if (!process.mayBeCode(site.inside()))
    return std::nullopt;
  Step step = findStep(site);
  // Code that is missing cannot be checked, and a table may know of a signal frame of another kind.
  if (step.rule.isSignalFrame || !isReadable(site.inside()) || isAfterCall(returnAddress))
    return step;
  return std::nullopt;
}

const Step &ProcessCode::fromInterrupted(const RegisterValues &registers, bool isModeKnown) {
  FrameSite site{{registers.pc.address}, {}, [&](Register reg) { return registers.get(reg); }};
  if (isModeKnown || registers.pc.mode == Mode::Compressed)
    site.mode = registers.pc.mode;
  return interrupted.emplace_back(findStep(std::move(site)));
}

const Step *ProcessCode::fromReturn(CodeAddress returnAddress) {
  const auto [position, isNew] = returns.try_emplace(returnAddress);
  std::optional<Step> &step = position->second;
  if (isNew)
    step = findReturn(returnAddress);
  return step ? &*step : nullptr;
}

bool ProcessCode::isAfterCall(CodeAddress address) {
  const FrameAddress frame{address.address, /*isReturnAddress=*/true};
  return address.address % process.architecture.alignmentOf(address.mode) == 0 &&
         process.mayBeCode(frame.inside()) && followsCall(process, address);
}

ModuleAddress ProcessCode::locate(FrameAddress frame) {
  const LoadedModule *loaded = process.moduleAt(frame.inside());
  if (!loaded || !open(*loaded).module)
    return {frame.pc};
  return {frame.pc, &*open(*loaded).module, frame.pc - process.wrapped(frame.pc - loaded->bias)};
}

/// Thunks are passed through, unless they are not bound yet.
std::optional<Address> ProcessCode::functionEnteredBy(const ModuleAddress &returnAddress,
                                                      Mode mode) {
  constexpr unsigned maxThunks = 8;
  std::optional<CodeAddress> target = directCallBefore(returnAddress, mode);
  for (unsigned count = 0; target && count < maxThunks; ++count) {
    const ModuleAddress start = locate({target->address});
    if (!start.module || !start.module->image().isCode(start.inFile()))
      return std::nullopt;
    const std::optional<Thunk> thunk =
        start.module->recognizer().at({start.inFile(), target->mode});
    if (!thunk)
      return start.module->image().regionAt(start.inFile())->holdsStubs()
                 ? std::nullopt
                 : std::optional(target->address);
    const std::optional<Address> bound = thunk->slot && thunk->kind != Thunk::Kind::Lazy
                                             ? process.readPointer(*thunk->slot + start.bias)
                                             : std::nullopt;
    target = bound ? std::optional(process.architecture.codeAddress(*bound)) : std::nullopt;
    if (thunk->target)
      target = CodeAddress{thunk->target->address + start.bias, thunk->target->mode};
  }
  return std::nullopt;
}

const ProcessCode::CheckedCall &ProcessCode::checkCall(CodeAddress returnAddress, Address callee) {
  const auto [known, isNew] = calls.try_emplace({returnAddress, callee});
  CheckedCall &checked = known->second;
  if (!isNew)
    return checked;
  const ModuleAddress caller = locate({returnAddress.address, /*isReturnAddress=*/true});
  const ModuleAddress below = locate({callee});
  if (!caller.module || !below.module || !below.module->image().isCode(below.inFile()))
    return checked;
  checked.leadsElsewhere = clew::callLeadsElsewhere(process, caller, returnAddress.mode, below);
  const std::optional<Address> entered = functionEnteredBy(caller, returnAddress.mode);
  const std::optional<AddressRange> function =
      entered ? below.module->functionAround(below.inFile()) : std::nullopt;
  if (function && !function->contains(*entered - below.bias) && isInWholeFunction(below) &&
      !llvm::StringRef(placeOf(callee).source.function).contains(".cold") &&
      !below.module->image().regionAt(below.inFile())->holdsStubs() &&
      !below.module->recognizer().at({function->start, below.module->modeAt(function->start)}))
    checked.skipped = entered;
  return checked;
}

const CodePlace &ProcessCode::placeOf(Address address) {
  const auto [position, isNew] = places.try_emplace(address);
  CodePlace &place = position->second;
  const LoadedModule *module = isNew ? process.moduleAt(address) : nullptr;
  if (module && open(*module).symbolizer) {
    place = open(*module).symbolizer->placeOf(process.wrapped(address - module->bias));
    if (place.functionStart)
      place.functionStart = process.wrapped(*place.functionStart + module->bias);
  }
  return place;
}

std::vector<std::string> ProcessCode::warnings() const {
  std::vector<std::string> found;
  for (const auto &[module, opened] : modules)
    if (const std::string cause = opened.symbolizer ? opened.symbolizer->debugFailure() : "";
        !cause.empty())
      found.push_back(module->name + " may lack names and source lines: " + cause);
  return found;
}

} // namespace clew
