#include "plugin/gdb/worker/session.h"

#include "disasm/text.h"
#include "plugin/gdb/worker/detours.h"
#include "plugin/gdb/worker/misread_signals.h"
#include "unwinders/output/gdb_companion.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/WithColor.h>
#include <llvm/Support/xxhash.h>

namespace clew::gdb {
namespace {

namespace fs = llvm::sys::fs;

/// Well within GDB's limit on nested commands.
constexpr std::uint64_t maxRounds = 64;
constexpr AddressRange everywhere{0, ~Address{0}};
/// A stop looks at this many frames, and a command that shows them at more.
constexpr unsigned framesAtStop = 16;
constexpr llvm::StringLiteral detourPrefix = "detours-";

/// A file that is gone or replaced leaves its code loose. GDB reads the vDSO from memory itself.
std::vector<AddressRange> settledBy(const Module &module, const ModuleRecord &record) {
  if (!module.listed.path.starts_with("system-supplied DSO"))
    return {record.code};
  std::vector<AddressRange> ranges;
  ranges.reserve(module.listed.sections.size());
  for (const ListedSection &section : module.listed.sections)
    ranges.push_back(section.range);
  return ranges;
}

/// The name of a companion for loose code says what it covers.
std::string looseName(AddressRange range, const Bytes &companion) {
  return hex(range.start) + "-" + hex(range.end) + "-" + hex(llvm::xxh3_64bits(companion));
}

/// Empty for the name of a module's companion.
AddressRange looseRangeOf(llvm::StringRef name) {
  AddressRange range;
  if (!name.consume_front("0x") || name.consumeInteger(16, range.start) ||
      !name.consume_front("-0x") || name.consumeInteger(16, range.end))
    return {};
  return range;
}

} // namespace

Session::Session(std::string folder, Report report, bool isFresh)
    : folder(std::move(folder)), report(std::move(report)),
      script(this->folder, this->report.thread), inquiry(this->folder, script),
      state(State::load(this->folder)), records(state.modules[this->report.inferior]) {
  script.isHiding = !state.hidden.empty();
  if (isFresh)
    inquiry.forgetAnswers();
  if (this->report.needsPlaces())
    this->report.readPlaces(inquiry.outputOf({"info auxv", "info proc mappings"}));
  const auto isCompanion = [&](llvm::StringRef path) {
    return fs::equivalent(llvm::sys::path::parent_path(path), this->folder);
  };
  for (const std::string &path : this->report.objectFiles)
    if (isCompanion(path))
      loaded.insert(llvm::sys::path::filename(path).str());
  for (const ListedModule &listed : this->report.modules)
    if (!isCompanion(listed.path))
      modules.emplace_back(listed, this->folder);
}

const ModuleRecord *Session::recordOf(const Module &module) const {
  const auto found = records.find(module.key());
  return found == records.end() ? nullptr : &found->second;
}

bool Session::lacksPlansForStack() const {
  std::vector<AddressRange> planned;
  const auto places = llvm::map_range(llvm::seq(report.glance.frames.size()),
                                      std::bind_front(&Glance::placeOf, &report.glance));
  for (const Module &module : modules) {
    if (llvm::none_of(places, std::bind_front(&ListedModule::contains, &module.listed)))
      continue;
    if (const ModuleRecord *record = recordOf(module); record && loaded.contains(record->companion))
      llvm::append_range(planned, settledBy(module, *record));
    else if (const auto survey = module.survey())
      llvm::append_range(planned, survey->covered);
  }
  planned = merged(std::move(planned));
  return state.isOn && !llvm::all_of(places, [&](Address place) { return holds(planned, place); });
}

llvm::Error Session::follow(unsigned frames, std::uint64_t round) {
  if (inquiry.isPending() && round < maxRounds) {
    script.work("follow", frames, round + 1);
    return llvm::Error::success();
  }
  std::vector<AddressRange> settled{everywhere};
  Companions wanted;
  if (state.isOn) {
    settled.clear();
    for (const Module &module : modules) {
      auto ranges = update(module);
      if (!ranges)
        return ranges.takeError();
      llvm::append_range(settled, *ranges);
      if (const ModuleRecord *record = recordOf(module);
          record && !record->companion.empty() && !(record->isMovable && report.process.empty()))
        wanted[record->companion] = record->bias;
    }
  } else {
    showTrampolines();
  }
  settled = merged(std::move(settled));
  // The frames mean little until the modules have their plans.
  const auto isLoaded = [&](const std::string &name) { return loaded.contains(name); };
  if (state.isOn && !script.needsAnotherRound() &&
      llvm::all_of(llvm::make_first_range(wanted), isLoaded)) {
    if (llvm::Error error = followExceptions(settled, wanted, frames > framesAtStop))
      return error;
    if (script.needsAnotherRound() || !llvm::all_of(llvm::make_first_range(wanted), isLoaded))
      keepLooseExcept({}, wanted);
    else if (llvm::Error error = followLooseCode(settled, wanted))
      return error;
  }
  keepOnly(wanted);
  if (script.needsAnotherRound() && round < maxRounds) {
    script.work("follow", frames, round + 1);
    return llvm::Error::success();
  }

  if (llvm::Error error =
          replaceFile(folder + "/" + settledFile, {reinterpret_cast<const char *>(settled.data()),
                                                   settled.size() * sizeof(AddressRange)}))
    return error;
  return replaceFile(folder + "/" + layoutFile, report.glance.layout);
}

llvm::Expected<std::vector<AddressRange>> Session::update(const Module &module) {
  // A file that is rebuilt while a process runs it is still the old one in that process.
  if (const auto known = records.find(module.key()); known != records.end()) {
    ModuleRecord &record = known->second;
    const bool isSameRun = !report.process.empty() && record.process == report.process;
    record.process = report.process;
    if (module.remotePath() ? isSameRun && record.stamp == module.stamp()
                            : isSameRun || record.stamp == module.stamp())
      return settledBy(module, record);
    if (!isSameRun && module.remotePath())
      std::ignore = fs::remove(folder + "/" + module.copyName());
    records.erase(known);
  }

  const auto remember = [&](const std::string &failure) -> ModuleRecord & {
    return records[module.key()] = {report.process, module.stamp(), "", failure};
  };
  if (const auto remotePath = module.remotePath(); remotePath && !module.hasFile()) {
    if (!report.process.empty())
      script.fetch(*remotePath, module.copyName());
    return settledBy(module, remember("it could not be fetched from the target"));
  }
  // A large module that mostly has CFI waits until a stack passes through the rest.
  if (auto survey = module.isLarge() ? module.survey() : std::nullopt;
      survey && survey->share > 0.5) {
    const auto isInGap = [&](std::size_t frame) {
      const Address place = report.glance.placeOf(frame);
      return module.listed.contains(place) && !holds(survey->covered, place);
    };
    if (llvm::none_of(llvm::seq(report.glance.frames.size()), isInGap))
      return std::move(survey->covered);
  }

  // If the analysis is interrupted, the next stop must not start it again.
  ModuleRecord &record = remember("its analysis did not finish; 'clew on' tries again");
  if (llvm::Error error = state.save(folder))
    return error;
  record.failure = printable(llvm::toString(attach(module, record)));
  return settledBy(module, record);
}

llvm::Error Session::attach(const Module &module, ModuleRecord &record) {
  auto files = module.open();
  if (!files)
    return files.takeError();
  if (llvm::Error error = module.biasOf(files->elf()).moveInto(record.bias))
    return error;
  auto cached = cache.obtain(*files, Debugger::Gdb);
  if (!cached)
    return cached.takeError();
  // GDB's commands name a file by its real path, so it gets one that needs no quoting.
  const std::string name = "module-" + module.key() + record.stamp;
  if (!fs::exists(folder + "/" + name) && fs::create_hard_link(cached->path, folder + "/" + name))
    if (const std::error_code failure = fs::copy_file(cached->path, folder + "/" + name))
      return llvm::createFileError(folder, failure);
  record.companion = name;
  for (const Region &region : files->image().regions)
    if (region.isCode)
      record.code = {record.code.size() == 0 ? region.start + record.bias : record.code.start,
                     region.range().end + record.bias};
  record.isMovable = files->elf().type != llvm::ELF::ET_EXEC;
  record.summary = cached->summary;
  record.isFirmware = microcontrollerOf(files->image().architecture) != nullptr;
  // A call through a null pointer leads to its vector table, which has a plan for that.
  if (record.isFirmware && files->image().regionAt(0))
    record.code.start = record.bias;
  return llvm::Error::success();
}

const Module *Session::anyAnalysedModule() const {
  const auto found = std::ranges::find_if(modules, [&](const Module &module) {
    const ModuleRecord *record = recordOf(module);
    return record && !record->companion.empty();
  });
  return found == modules.end() ? nullptr : &*found;
}

ModuleRecord *Session::firmware() {
  const auto found = modules.empty() || !modules.front().listed.isProgram
                         ? records.end()
                         : records.find(modules.front().key());
  return found != records.end() && found->second.isFirmware && found->second.bias == 0
             ? &found->second
             : nullptr;
}

llvm::Error Session::followExceptions(std::vector<AddressRange> &settled, Companions &wanted,
                                      bool mayAdvise) {
  ModuleRecord *record = firmware();
  const auto files = record ? llvm::expectedToOptional(modules.front().open()) : std::nullopt;
  if (!files)
    return llvm::Error::success();
  Detours detours(*files, cache, inquiry, record->detours);
  const bool areNeeded = detours.follow(report.glance, settled);
  settled = merged(std::move(settled));
  const std::string stem = detourPrefix.str() + record->companion + "-";
  const std::string name = areNeeded ? stem + std::to_string(record->detours.size()) + "-" +
                                           hex(detours.processStack().value_or(0))
                                     : "";
  if (!areNeeded || inquiry.isPending()) {
    for (const std::string &old : loaded)
      if (old.starts_with(stem))
        wanted[old] = 0;
    return llvm::Error::success();
  }
  wanted[name] = 0;
  if (!loaded.contains(name))
    return replaceFile(folder + "/" + name, llvm::toStringRef(detours.write()));
  if (detours.lacksProcessStack && mayAdvise)
    llvm::WithColor::note(llvm::errs(), "clew")
        << "the stack ends at an " << adviceOnProcessStack << "\n";
  return llvm::Error::success();
}

llvm::Error Session::followLooseCode(std::vector<AddressRange> &settled, Companions &wanted) {
  const Glance &glance = report.glance;
  const auto frames = llvm::seq(glance.frames.size());
  if (!glance.hasFailed && llvm::all_of(frames, [&](std::size_t frame) {
        return holds(settled, glance.placeOf(frame));
      }))
    return llvm::Error::success();
  const Module *host = anyAnalysedModule();
  const auto files = host ? llvm::expectedToOptional(host->open()) : std::nullopt;
  if (!files) {
    settled = {everywhere};
    return llvm::Error::success();
  }

  // Only this analysis is to pass over the addresses that exceptions return to.
  std::vector<AddressRange> taken = settled;
  if (const Microcontroller *chip = microcontrollerOf(files->image().architecture))
    taken.push_back({chip->tokens.start - 1, everywhere.end});
  else
    hideMisreadTrampoline(files->image(), settled);
  if (script.needsAnotherRound()) {
    keepLooseExcept({}, wanted);
    return llvm::Error::success();
  }

  LooseCode loose(files->image(), merged(std::move(taken)), inquiry);
  std::vector<AddressRange> replaced;
  for (const std::size_t frame : frames) {
    const Address place = glance.placeOf(frame);
    if (loose.isTaken(place))
      continue;
    const bool hasOurPlans = llvm::any_of(
        loaded, [&](const std::string &name) { return looseRangeOf(name).contains(place); });
    if (loose.isKnownToGdb(glance, frame) && !hasOurPlans) {
      settled.push_back({place, place + 1});
      continue;
    }
    const MemoryCode code = loose.analyseFrame(glance, frame);
    const Bytes companion = writeGdbPlans(*files, recordOf(*host)->bias, code.plans);
    const std::string name = looseName(code.range(), companion);
    if (!inquiry.isPending()) {
      wanted[name] = 0;
      replaced.push_back(code.range());
      if (loaded.contains(name))
        continue;
      if (llvm::Error error = replaceFile(folder + "/" + name, llvm::toStringRef(companion)))
        return error;
    }
    keepLooseExcept(replaced, wanted);
    break;
  }
  settled = merged(std::move(settled));
  return llvm::Error::success();
}

void Session::keepLooseExcept(llvm::ArrayRef<AddressRange> replaced, Companions &wanted) const {
  for (const std::string &name : loaded)
    if (const AddressRange range = looseRangeOf(name);
        range.size() != 0 && llvm::none_of(replaced, [&](AddressRange other) {
          return other.start < range.end && range.start < other.end;
        }))
      wanted[name] = 0;
}

void Session::hideMisreadTrampoline(const Image &program,
                                    const std::vector<AddressRange> &settled) {
  const auto trampoline = findMisreadTrampoline(program, report.glance, settled, inquiry);
  if (!trampoline || inquiry.isPending() || llvm::is_contained(state.hidden, *trampoline))
    return;
  // Memory regions of the user's or the target's are left as they are.
  if (state.hidden.empty() && !inquiry.outputOf({"info mem"}).contains("no memory regions"))
    return;
  // GDB takes a frame whose first four bytes it cannot read for a stub's.
  script.hide({*trampoline + 4, *trampoline + 6});
  state.hidden.push_back(*trampoline);
}

void Session::showTrampolines() {
  if (!std::exchange(state.hidden, {}).empty())
    script.hideNothing();
}

void Session::leave() {
  showTrampolines();
  Companions wanted;
  for (const Module &module : modules)
    if (const ModuleRecord *record = recordOf(module);
        state.isOn && record && !record->isMovable && record->stamp == module.stamp())
      wanted[record->companion] = record->bias;
  keepOnly(wanted);
  // A remote target may give each of its processes the same number.
  for (ModuleRecord &record : llvm::make_second_range(records))
    record.process.clear();
  std::ignore = fs::remove(folder + "/" + layoutFile);
}

void Session::forgetFailures() {
  std::erase_if(records, [](const auto &entry) { return !entry.second.failure.empty(); });
}

void Session::keepOnly(const Companions &wanted) {
  for (const std::string &name : loaded)
    if (!wanted.contains(name))
      script.removeSymbolFile(name);
  // GDB asks its symbol files in order. A firmware's own tables and sections must be the last.
  const ModuleRecord *record = firmware();
  const std::string last = record && wanted.contains(record->companion) ? record->companion : "";
  bool hasAdded = false;
  for (const auto &[name, bias] : wanted)
    if (!loaded.contains(name) && name != last) {
      script.addSymbolFile(name, bias);
      hasAdded = true;
    }
  if (last.empty() || (!hasAdded && loaded.contains(last)))
    return;
  if (loaded.contains(last))
    script.removeSymbolFile(last);
  script.addSymbolFile(last, 0);
  if (fs::is_regular_file(report.symbolFile))
    script.reloadSymbols(report.symbolFile);
}

llvm::Error Session::finish() const {
  if (llvm::Error error = state.save(folder))
    return error;
  return script.write();
}

} // namespace clew::gdb
