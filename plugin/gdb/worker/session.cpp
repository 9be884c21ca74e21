#include "plugin/gdb/worker/session.h"

#include "disasm/support/text.h"
#include "plugin/gdb/worker/command_line.h"
#include "plugin/gdb/worker/resident.h"
#include "unwinders/analysis/thunks/recognizer.h"
#include "unwinders/platforms/imports.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Parallel.h>

namespace clew::gdb {
namespace {

namespace fs = llvm::sys::fs;
using Kind = CompanionName::Kind;

/// Well within GDB's limit on nested commands.
constexpr std::uint64_t maxRounds = 256;
/// A stop looks at this many frames, and a command that shows them at more.
constexpr unsigned framesAtStop = 16;
constexpr llvm::StringLiteral residentsInferior = "$_clew_inferior";
constexpr llvm::StringLiteral hasMarks = "$_clew_has_marks";
constexpr llvm::StringLiteral hasStubs = "$_clew_has_stubs";

} // namespace

Session::Session(std::string folder, Report report, bool isFresh)
    : folder(std::move(folder)), report(std::move(report)),
      script(this->folder, this->report.thread), inquiry(this->folder, script),
      state(State::load(this->folder)), tracker(this->folder, this->report, state, script, inquiry),
      symbolFiles(this->folder, this->report) {
  script.isHiding = !state.hidden.empty();
  if (isFresh)
    inquiry.forgetAnswers();
  if (this->report.lacksSections())
    this->report =
        Report::parse(this->report.text, inquiry.outputOf({"maint info target-sections"}));
  if (this->report.needsPlaces())
    this->report.readPlaces(inquiry.outputOf({"info auxv", "info proc mappings"}));
  for (const ListedModule &listed : this->report.modules) {
    if (symbolFiles.isOurs(listed.path))
      continue;
    Objfile &module = modules.emplace_back(listed, this->folder, this->report.nativePid);
    if (const ModuleRecord *record = recordOf(module);
        record && !record->mappedPath.empty() && record->process == this->report.process)
      module.useMappedFile(record->mappedPath, record->mappedAt);
  }
}

const Objfile *Session::moduleAt(Address address) const {
  const auto found = std::ranges::find_if(modules, [&](const Objfile &module) {
    const ModuleRecord *record = recordOf(module);
    return module.listed.contains(address) || (record && record->code.contains(address));
  });
  return found == modules.end() ? nullptr : &*found;
}

const Objfile *Session::anyModule() const {
  const auto costOf = [&](const Objfile &module) {
    const ModuleRecord *record = recordOf(module);
    return std::tuple(!module.hasFile(), !record || !record->failure.empty(),
                      module.listed.extent().size());
  };
  const auto found = std::ranges::min_element(modules, {}, costOf);
  return found != modules.end() && found->hasFile() ? &*found : nullptr;
}

bool Session::lacksPlansForStack() const {
  std::map<const Objfile *, std::vector<AddressRange>> planned;
  // As in needsNothingFor, the outermost frame is the likeliest.
  const auto frames = llvm::seq(report.stopSummary.frames.size());
  return state.isOn && llvm::any_of(llvm::reverse(frames), [&](std::size_t frame) {
           const Address place = report.stopSummary.placeOf(frame);
           const Objfile *module = moduleAt(place);
           const ModuleRecord *record = module ? recordOf(*module) : nullptr;
           if (module && !planned.contains(module))
             planned[module] = record && symbolFiles.has(record->companion)
                                   ? tracker.settledBy(*module)
                                   : module->compilerCoverage();
           return !holds(planned[module], place);
         });
}

void Session::wantModule(const Objfile &module) {
  const ModuleRecord *record = recordOf(module);
  if (!record || record->companion.empty() || (record->isMovable && report.process.empty()))
    return;
  symbolFiles.want(record->companion, record->bias);
  // A firmware's own tables and sections must be the last that GDB asks.
  if (record->isFirmware && record->bias == 0 && !symbolFiles.has(record->companion))
    symbolFiles.keepLast(record->companion, module.listed.isProgram);
}

llvm::Error Session::followReplaced(const Objfile &module) {
  const ModuleRecord &record = *recordOf(module);
  // GDB could not read a file that is gone again, and what it has is most likely right.
  if (module.listed.isProgram || module.isGone() ||
      (!record.isForeign && record.mappedPath.empty()))
    return llvm::Error::success();
  symbolFiles.disown(module.listed);
  if (record.companion.empty())
    return llvm::Error::success();
  const std::string name = Tracker::nameFor(Kind::Original, module, record).text();
  symbolFiles.want(name, record.bias);
  return symbolFiles.has(name)
             ? llvm::Error::success()
             : llvm::errorCodeToError(fs::copy_file(record.mappedPath, folder + "/" + name));
}

void Session::evictStale() {
  std::set<std::string> owners;
  for (const Objfile &module : modules)
    if (const ModuleRecord *record = recordOf(module); record && record->failure.empty())
      owners.insert(Tracker::nameFor(Kind::Objfile, module, *record).owner);
  const auto isInTheWay = [&](const CompanionName &name) {
    const auto hasFrame = [&](Address pc) { return name.range.contains(pc); };
    return llvm::any_of(modules,
                        [&](const Objfile &module) {
                          // The code of a module with no plans counts as loose.
                          const ModuleRecord *record = recordOf(module);
                          return module.listed.extent().overlaps(name.range) &&
                                 (name.kind != Kind::Loose || (record && record->failure.empty()));
                        }) ||
           (name.kind != Kind::Loose && llvm::any_of(report.stopSummary.frames, hasFrame));
  };
  for (const Kind kind : {Kind::Objfile, Kind::StubMarks, Kind::StubEraser, Kind::Patch,
                          Kind::Detours, Kind::Loose, Kind::Correction, Kind::End, Kind::Original})
    for (const CompanionName &name : symbolFiles.all(kind))
      if (!state.isOn || (!owners.contains(name.owner) && isInTheWay(name)))
        symbolFiles.evict(name.text());
      else if (kind == Kind::Correction && owners.contains(name.owner))
        symbolFiles.want(name.text(), 0);
}

llvm::Error Session::follow(unsigned frames, std::uint64_t round) {
  if (modules.empty())
    if (llvm::Error error = awaitCore(folder, script))
      return error;
  std::vector<AddressRange> settled;
  if (!state.isOn) {
    settled = {{0, ~Address{0}}};
    checked = {{settled.front(), CheckedFrame::anyCaller}};
    showTrampolines();
  } else if (!inquiry.isPending()) {
    // The small ones first, as Tracker::isDue would have it.
    auto order = llvm::to_vector(llvm::make_pointer_range(modules));
    std::ranges::stable_partition(order, [](const Objfile *module) {
      return SectionSizes{module->listed.extent().size()}.isSmall();
    });
    for (Objfile *module : order) {
      if (llvm::Error error = tracker.update(*module).takeError())
        return error;
      llvm::append_range(settled, tracker.settledBy(*module));
      wantModule(*module);
      if (llvm::Error error = followReplaced(*module))
        return error;
    }
  }
  settled = merged(std::move(settled));
  if (!inquiry.isPending())
    evictStale();
  // The frames mean little until the modules have their plans.
  const auto isSteady = [&] { return !script.needsAnotherRound() && symbolFiles.isComplete(); };
  if (state.isOn && isSteady())
    if (llvm::Error error = followExceptions(settled, frames > framesAtStop))
      return error;
  if (state.isOn && isSteady()) {
    recallChecks();
    if (llvm::Error error = checkFrames().takeError())
      return error;
  }
  if (state.isOn && isSteady())
    if (llvm::Error error = followFrames(settled))
      return error;
  // Until the last round tells which frames there are, the plans for all of them stay.
  symbolFiles.writeChanges(script, /*tidies=*/isSteady());
  if (script.needsAnotherRound() && !report.process.empty() && round < maxRounds) {
    script.work("follow", frames, round + 1);
    return llvm::Error::success();
  }
  script.set(hasStubs, state.isOn);
  allowShortCuts();
  if (llvm::Error error = leaveForResident(folder, report))
    return error;
  if (llvm::Error error = replaceFile(folder + "/" + settledFile, bytesOf(settled)))
    return error;
  if (llvm::Error error = replaceFile(folder + "/" + checkedFile, bytesOf(checked)))
    return error;
  return replaceFile(folder + "/" + layoutFile, report.stopSummary.layout);
}

std::vector<AddressRange> Session::ordinaryCode() const {
  std::vector<AddressRange> ordinary;
  std::vector<AddressRange> others;
  for (const Objfile &module : modules) {
    const ModuleRecord *record = recordOf(module);
    const bool hasTables = module.listed.isVdso() || (record && record->failure.empty() &&
                                                      !record->lacksCfi && !record->isFirmware);
    (hasTables ? ordinary : others)
        .push_back({llvm::alignDown(module.listed.extent().start, pageSize),
                    llvm::alignTo(module.listed.extent().end, pageSize)});
  }
  // GDB reads each range slowly, so neighbours join across the loader's own pages.
  std::vector<AddressRange> joined;
  for (const AddressRange range : merged(std::move(ordinary)))
    if (!joined.empty() && range.start - joined.back().end <= 2 * pageSize)
      joined.back().end = range.end;
    else
      joined.push_back(range);
  return without(joined, merged(std::move(others)));
}

void Session::allowShortCuts() {
  if (!report.process.empty() && !servesFrontEnd(folder))
    script.defineOrdinaryCode(ordinaryCode());
  script.set("$_clew_is_unseen", modules.empty() || tracker.hasLeftWork);
  if (tracker.hasLeftWork && tracker.need == Need::Later)
    script.set("$_clew_behind", 1);
  // With nothing to undo, the start of a run needs no worker.
  script.set("$_clew_is_untidy", modules.empty() || !report.process.empty() ||
                                     !symbolFiles.isEmpty() || !symbolFiles.isComplete() ||
                                     state.modules.size() > 1);
  script.set("$_clew_trusted", 0);
  script.set(hasMarks, 0);
  allowResident();
}

void Session::allowResident() {
  unsigned inferior = 0;
  if (report.nativePid != 0 && !report.lacksSections())
    llvm::to_integer(report.inferior, inferior);
  script.set(residentsInferior, inferior);
}

void Session::prepareStep() {
  std::vector<const Objfile *> stepped;
  for (const Objfile &module : modules)
    // A step ends only where there are lines.
    if (const ModuleRecord *record = recordOf(module);
        state.isOn && record && record->failure.empty() && record->hasDebugInfo &&
        (record->isSmall || !record->companion.empty()) && !isCLibrary(module.name()))
      stepped.push_back(&module);
  llvm::parallelForEach(stepped, [&](const Objfile *module) {
    std::optional<std::string> &marks = tracker.recordOf(*module)->stubMarks;
    if (marks)
      return;
    if (llvm::Error error =
            tracker.obtainCover(Kind::StubMarks, *module).moveInto(marks.emplace())) {
      const std::string cause = printable(llvm::toString(std::move(error)));
      warnOnce(folder, cause, "leaving the stubs of " + module->name() + " to GDB: " + cause);
    }
  });
  bool isAnyMarked = false;
  for (const Objfile *module : stepped)
    if (const ModuleRecord &record = *recordOf(*module); !record.stubMarks.value_or("").empty()) {
      symbolFiles.want(*record.stubMarks, record.bias);
      isAnyMarked = true;
    }
  for (const CompanionName &eraser : symbolFiles.all(Kind::StubEraser))
    symbolFiles.evict(eraser.text());
  symbolFiles.writeChanges(script, /*tidies=*/false);
  script.set(hasStubs, 0);
  script.set(hasMarks, isAnyMarked);
  allowResident();
}

void Session::leave() {
  showTrampolines();
  for (const Kind kind : {Kind::End, Kind::Original})
    for (const CompanionName &name : symbolFiles.all(kind))
      symbolFiles.evict(name.text());
  for (const Objfile &module : modules) {
    const ModuleRecord *record = recordOf(module);
    if (state.isOn)
      tracker.anticipate(module);
    if (!record || record->companion.empty())
      continue;
    if (record->stamp != module.stamp() || !record->mappedPath.empty())
      symbolFiles.evict(record->companion);
    else if (state.isOn && !record->isMovable)
      wantModule(module);
  }
  symbolFiles.writeChanges(script, /*tidies=*/true);
  tracker.forgetProcess();
  script.defineOrdinaryCode({});
  script.set(residentsInferior, 0);
  std::ignore = fs::remove(folder + "/" + layoutFile);
}

llvm::Error Session::finish() const {
  if (llvm::Error error = state.save(folder))
    return error;
  return script.write();
}

} // namespace clew::gdb
