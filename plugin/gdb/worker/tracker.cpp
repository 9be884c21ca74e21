#include "plugin/gdb/worker/tracker.h"

#include "disasm/formats/elf/fingerprint.h"
#include "disasm/formats/image_file.h"
#include "disasm/isa/microcontroller.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "plugin/gdb/worker/command_line.h"
#include "unwinders/writers/companions.h"
#include "unwinders/writers/gdb_companion.h"
#include "unwinders/writers/gdb_cover.h"

#include <llvm/ADT/Sequence.h>

namespace clew::gdb {
namespace {

namespace fs = llvm::sys::fs;
using Kind = CompanionName::Kind;

/// Less is analysed in a millisecond.
constexpr std::uint64_t minCachedCode = 4096;
constexpr const char *noFile = "it has no file";
constexpr const char *foreignFile =
    "the process has another build of it, so its code is read from memory";

bool holdSameBuild(const std::string &one, const std::string &other) {
  const auto first = llvm::expectedToOptional(ImageFile::open(one));
  const auto second = first ? llvm::expectedToOptional(ImageFile::open(other)) : std::nullopt;
  return second && isSameBuild(**first, **second);
}

bool coversNothing(llvm::StringRef companion) {
  const auto cover = llvm::expectedToOptional(ElfFile::read(companion));
  return !cover || (!debugFileIn(*cover) && cover->symbols.empty());
}

} // namespace

Tracker::Tracker(std::string folder, const Report &report, State &state, Script &script,
                 Inquiry &inquiry)
    : folder(std::move(folder)), report(report), state(state), script(script), inquiry(inquiry),
      records(state.modules[report.inferior]) {}

ModuleRecord *Tracker::recordOf(const Objfile &module) const {
  const auto found = records.find(module.key());
  return found == records.end() ? nullptr : &found->second;
}

CompanionName Tracker::nameFor(Kind kind, const Objfile &module, const ModuleRecord &record) {
  return {kind, record.code.size() != 0 ? record.code : module.listed.extent(),
          module.key() + record.stamp};
}

std::string Tracker::settledPath(const Objfile &module) const {
  return folder + "/settled-" + module.key();
}

std::vector<AddressRange> Tracker::settledBy(const Objfile &module) const {
  if (module.listed.isVdso())
    return {module.listed.extent()};
  const auto file = llvm::expectedToOptional(readFile(settledPath(module)));
  return file ? valuesIn((*file)->getBuffer()) : std::vector<AddressRange>();
}

/// A file that is rebuilt while a process runs it is still the old one in that process.
bool Tracker::isOutdated(const Objfile &module, const ModuleRecord &record) const {
  const bool isSameRun = !report.process.empty() && record.process == report.process;
  if (module.remotePath())
    return !isSameRun || record.stamp != module.stamp();
  if (isSameRun)
    return record.companion.empty() && record.failure.empty() && record.stamp != module.stamp();
  return record.stamp != module.stamp() || record.isForeign || !record.mappedPath.empty();
}

ModuleRecord &Tracker::startRecord(const Objfile &module) {
  if (recordOf(module))
    std::ignore = fs::remove(settledPath(module));
  const SectionSizes sizes = module.sizes();
  return records[module.key()] = {.process = report.process,
                                  .stamp = module.stamp(),
                                  .isUrgent =
                                      (sizes.code == 0 && sizes.constants == 0) ||
                                      module.listed.sections.empty() ||
                                      sizes.isWorthAnalysingEarly(module.listed.isProgram) ||
                                      (module.listed.isProgram && module.isFirmware()),
                                  .lacksCfi = sizes.code == 0 || sizes.mostlyLacksCfi(),
                                  .isSmall = sizes.isSmall(),
                                  .hasDebugInfo = sizes.hasDebugInfo};
}

llvm::Expected<ModuleRecord &> Tracker::update(Objfile &module) {
  ModuleRecord *known = recordOf(module);
  if (known && module.remotePath() && known->process != report.process)
    std::ignore = fs::remove(folder + "/" + module.copyName());
  const bool isNew = !known || isOutdated(module, *known);
  ModuleRecord &record = isNew ? startRecord(module) : *known;
  record.process = report.process;
  if (const auto remotePath = module.remotePath(); isNew && remotePath && !module.hasFile()) {
    if (!report.process.empty())
      script.fetch(*remotePath, module.copyName());
    record.failure = "it could not be fetched from the target";
    return record;
  }

  const auto isUnchecked = [&] {
    return !report.process.empty() && record.checkedIn != report.process;
  };
  if (isUnchecked() && report.nativePid != 0)
    findMappedFile(module, record);
  if (record.failure.empty() && record.companion.empty() && !module.hasFile())
    record.failure = noFile;
  bool isWanted = !record.companion.empty();
  if (!isWanted && record.failure.empty())
    if (llvm::Error error = isDue(module, record).moveInto(isWanted))
      return error;
  if (isWanted && record.companion.empty() && !record.isSmall && report.process.empty() &&
      module.sizes().canWait(need)) {
    if (!std::exchange(record.isInBackground, true))
      module.analyseInBackground(folder);
    hasLeftWork = true;
    return record;
  }
  if (isUnchecked() &&
      (isWanted || (report.nativePid != 0 && record.failure.empty() && !module.listed.isVdso())))
    compareWithMemory(module, record);

  if (isWanted && record.companion.empty() && record.failure.empty() && !isUnchecked()) {
    // If the analysis is interrupted, the next stop must not start it again.
    const std::string mark = folder + "/analysing-" + module.key();
    record.failure = isFirstToMake(mark) ? printable(llvm::toString(attach(module, record)))
                                         : "its analysis did not finish; 'clew on' tries again";
    std::ignore = fs::remove(mark);
  }
  if (!record.failure.empty() && record.failure != noFile)
    warnOnce(folder, causeIn(record.failure) + (record.isForeign ? module.key() : ""),
             "leaving " + module.name() + " as it is: " + record.failure);
  return record;
}

void Tracker::anticipate(const Objfile &module) const {
  if (const ModuleRecord *record = recordOf(module);
      (!record || record->stamp != module.stamp()) &&
      module.sizes().isWorthAnalysingInBackground(module.listed.isProgram))
    module.analyseInBackground(folder);
}

llvm::Expected<bool> Tracker::isDue(const Objfile &module, const ModuleRecord &record) {
  // Only a process can tell where such a module is.
  if (report.process.empty() && module.listed.sections.empty() && module.mapped() &&
      module.mapped()->elf().type != llvm::ELF::ET_EXEC)
    return false;
  if (record.isUrgent || !record.mappedPath.empty() ||
      (record.isSmall && (state.isAskedFor || servesFrontEnd(folder))))
    return true;
  std::vector<Address> places;
  for (const std::size_t frame : llvm::seq(report.stopSummary.frames.size()))
    if (module.listed.contains(report.stopSummary.placeOf(frame)))
      places.push_back(report.stopSummary.placeOf(frame));
  if (places.empty())
    return false;
  // New plans mean another round, which would have to read a large module again to check it.
  if (hasAttached && !record.isSmall) {
    script.askForAnotherRound();
    return false;
  }
  if (!fs::exists(settledPath(module)))
    if (llvm::Error error = replaceFile(settledPath(module), bytesOf(module.compilerCoverage())))
      return error;
  const std::vector<AddressRange> covered = settledBy(module);
  return !llvm::all_of(places, [&](Address place) { return holds(covered, place); });
}

void Tracker::findMappedFile(Objfile &module, ModuleRecord &record) {
  if (!mappedFiles)
    mappedFiles = readMappedFiles(report.nativePid);
  const Address inside =
      module.listed.base.value_or(module.listed.entry.value_or(module.listed.extent().start));
  const auto mapped = std::ranges::upper_bound(
      *mappedFiles, inside, {}, [](const MappedFile &file) { return file.range.end; });
  // The vDSO has no file to compare.
  if (mapped == mappedFiles->end() || !mapped->range.contains(inside) || mapped->path.empty())
    return;
  if (mapped->path != module.file() && !fs::equivalent(mapped->path, module.file()) &&
      !holdSameBuild(mapped->path, module.file())) {
    if (module.hasFile())
      warnOnce(folder, mapped->path,
               "the process has another build of " + module.name() +
                   " than is on disk; Clew takes its plans from the process's");
    module.useMappedFile(mapped->path, mapped->range.start);
    startRecord(module).mappedPath = mapped->path;
    record.mappedAt = mapped->range.start;
  }
  record.checkedIn = report.process;
}

void Tracker::compareWithMemory(const Objfile &module, ModuleRecord &record) {
  const Module *files = module.mapped();
  const auto bias = files ? llvm::expectedToOptional(module.biasOf(files->elf())) : std::nullopt;
  // If either is missing, the analysis says why.
  const bool differs =
      bias && Fingerprint(files->image()).differsFrom(inquiry.memoryLike(files->image()), *bias);
  if (inquiry.isPending())
    return;
  if (differs) {
    startRecord(module).failure = foreignFile;
    record.isForeign = true;
  }
  record.checkedIn = report.process;
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> Tracker::install(const std::string &entry,
                                                                     const std::string &name) {
  const std::string path = folder + "/" + name;
  if (!fs::exists(path) && fs::create_hard_link(entry, path))
    if (const std::error_code failure = fs::copy_file(entry, path)) {
      std::ignore = fs::remove(path);
      return llvm::errorCodeToError(failure);
    }
  auto contents = readFile(path, Access::Map);
  auto companion = contents ? ElfFile::read((*contents)->getBuffer(), ElfFile::Parts::Sections)
                            : contents.takeError();
  if (!companion)
    return companion.takeError();
  if (const std::optional<DebugFile> debugFile = debugFileIn(*companion))
    if (llvm::Error error = replaceFile(folder + "/" + debugFile->name, debugFile->contents))
      return error;
  return contents;
}

llvm::Error Tracker::attach(const Objfile &module, ModuleRecord &record) {
  auto files = module.open(Access::Map);
  if (!files)
    return files.takeError();
  if (llvm::Error error = module.biasOf(files->elf()).moveInto(record.bias))
    return error;
  auto cached = obtainCompanion(*files, CompanionKind::Gdb);
  if (!cached)
    return cached.takeError();

  const Image &image = files->image();
  AddressRange code;
  for (const Region &region : image.regions)
    if (region.isCode)
      code = {code.size() == 0 ? region.start + record.bias : code.start,
              region.range().end + record.bias};
  record.isFirmware = image.architecture.microcontroller != nullptr;
  // A call through a null pointer leads to its vector table, which has a plan for that.
  if (record.isFirmware && image.regionAt(0))
    code.start = record.bias;
  CompanionName name = nameFor(Kind::Objfile, module, record);
  name.range = code;
  auto contents = install(cached->path, name.text());
  if (!contents)
    return contents.takeError();
  std::vector<AddressRange> settled = settledCodeIn(
      llvm::cantFail(ElfFile::read((*contents)->getBuffer(), ElfFile::Parts::Sections)));
  for (AddressRange &range : settled)
    range = {range.start + record.bias, range.end + record.bias};
  if (llvm::Error error = replaceFile(settledPath(module), bytesOf(settled)))
    return error;

  hasAttached = true;
  record.companion = name.text();
  record.code = code;
  record.isMovable = files->elf().type != llvm::ELF::ET_EXEC;
  record.summary = cached->summary;
  return llvm::Error::success();
}

llvm::Expected<std::string> Tracker::obtainCover(Kind kind, const Objfile &module) {
  ModuleRecord &record = *recordOf(module);
  auto files = module.open();
  if (!files)
    return files.takeError();
  if (record.stamp != module.stamp())
    return makeError("the file has changed since GDB loaded it");
  if (llvm::Error error = module.biasOf(files->elf()).moveInto(record.bias))
    return error;
  // Hundreds of small libraries would fill the cache with marks on nothing.
  if (kind == Kind::StubMarks && files->image().sizeOfCode() < minCachedCode) {
    auto plans = files->recoverPlans({.threads = 1});
    auto marks = plans ? writeGdbStubMarks(*files, *plans) : plans.takeError();
    if (!marks)
      return marks.takeError();
    if (coversNothing(llvm::toStringRef(*marks)))
      return "";
  }
  auto cached = obtainCompanion(*files, kind == Kind::StubMarks ? CompanionKind::GdbStubMarks
                                                                : CompanionKind::GdbStubEraser);
  auto contents = cached ? readFile(cached->path) : cached.takeError();
  if (!contents)
    return contents.takeError();
  if (coversNothing((*contents)->getBuffer()))
    return "";
  const std::string name = nameFor(kind, module, record).text();
  if (llvm::Error error = install(cached->path, name).takeError())
    return error;
  return name;
}

void Tracker::forgetFailures() {
  std::erase_if(records, [](const auto &entry) { return !entry.second.failure.empty(); });
}

void Tracker::forgetProcess() {
  for (ModuleRecord &record : llvm::make_second_range(records)) {
    record.process.clear();
    record.checkedIn.clear();
  }
}

} // namespace clew::gdb
