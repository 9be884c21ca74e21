#include "plugin/gdb/worker/symbol_files.h"

#include "disasm/support/text.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace clew::gdb {
namespace {

namespace fs = llvm::sys::fs;

constexpr std::array kindWords{"module", "marks",      "eraser", "patch",   "detours",
                               "loose",  "correction", "end",    "original"};
/// Past this many, those that only wait for the displays to go would slow every stop.
constexpr std::size_t maxUnwanted = 500;

} // namespace

std::optional<CompanionName> CompanionName::parse(llvm::StringRef name) {
  llvm::SmallVector<llvm::StringRef, 5> parts;
  name.split(parts, '-', /*MaxSplit=*/4);
  const auto *word = llvm::find(kindWords, parts.front());
  AddressRange range;
  if (parts.size() != 5 || word == kindWords.end() || parts[1].getAsInteger(0, range.start) ||
      parts[2].getAsInteger(0, range.end))
    return std::nullopt;
  return CompanionName{static_cast<Kind>(word - kindWords.begin()), range, parts[3].str(),
                       parts[4].str()};
}

std::string CompanionName::text() const {
  return llvm::join_items("-", kindWords.at(static_cast<std::size_t>(kind)), hex(range.start),
                          hex(range.end), owner, detail);
}

SymbolFiles::SymbolFiles(std::string folder, const Report &report)
    : folder(std::move(folder)), report(report) {
  for (const std::string &path : report.objectFiles)
    if (const llvm::StringRef name = llvm::sys::path::filename(path);
        CompanionName::parse(name) && isOurs(path)) {
      if (fs::exists(receiptOf(path)))
        loaded.emplace(name, path);
      else
        misplaced.push_back(path);
    }
}

bool SymbolFiles::isOurs(llvm::StringRef path) const {
  // Most of hundreds of paths need no look at the disk.
  return (path.contains("/clew-gdb-") || path.starts_with(folder)) &&
         fs::equivalent(llvm::sys::path::parent_path(path), folder);
}

std::vector<CompanionName> SymbolFiles::all(CompanionName::Kind kind) const {
  std::vector<CompanionName> found;
  for (const std::string &name : llvm::make_first_range(loaded))
    if (CompanionName parsed = *CompanionName::parse(name); parsed.kind == kind)
      found.push_back(std::move(parsed));
  return found;
}

bool SymbolFiles::outranks(const std::string &name, const ListedModule &module) const {
  for (const std::string &path : report.objectFiles) {
    if (path == module.path || path == module.debugPath)
      return false;
    if (has(name) && path == loaded.at(name))
      return true;
  }
  return has(name);
}

bool SymbolFiles::canReadLibrariesAgain() const {
  return llvm::all_of(report.libraries, [](const std::string &path) {
    return path.starts_with("target:") || fs::exists(path);
  });
}

void SymbolFiles::demote(const ListedModule &module, Address bias) {
  if (module.isProgram)
    demotesProgram = bias;
  // GDB looks names up in the same order, and the program's must still come first.
  demotesLibraries = canReadLibrariesAgain();
}

void SymbolFiles::disown(const ListedModule &library) {
  disowned.insert(library.path);
  demotesLibraries |= llvm::is_contained(report.objectFiles, library.path);
}

bool SymbolFiles::writeDemotions(Script &script) const {
  std::vector<std::string> kept;
  std::optional<Address> vdso;
  bool hasLibraries = false;
  for (const ListedModule &module : report.modules) {
    if (module.isVdso()) {
      vdso = llvm::alignDown(module.extent().start, pageSize);
    } else if (!module.isProgram && llvm::is_contained(report.libraries, module.path)) {
      hasLibraries = true;
      if (!disowned.contains(module.path))
        kept.push_back(module.path);
    }
  }
  hasLibraries &= demotesLibraries;
  if (hasLibraries)
    script.forgetLibraries();
  if (demotesProgram && !report.symbolFile.empty())
    script.reloadSymbols(report.symbolFile, *demotesProgram);
  if (hasLibraries)
    script.readLibraries(kept, vdso);
  return hasLibraries || demotesProgram;
}

bool SymbolFiles::isComplete() const {
  return !demotesLibraries &&
         llvm::all_of(wanted, [&](const auto &entry) { return has(entry.first); }) &&
         llvm::none_of(evicted, [&](const std::string &name) { return has(name); });
}

void SymbolFiles::writeChanges(Script &script, bool tidies) const {
  tidies &= report.displays.empty() || loaded.size() > wanted.size() + maxUnwanted;
  bool clearsDisplays = !misplaced.empty();
  for (const std::string &path : misplaced)
    script.removeSymbolFile(path);
  for (const auto &[name, path] : loaded)
    if (evicted.contains(name) || last.contains(name) || (tidies && !wanted.contains(name))) {
      script.removeSymbolFile(path);
      clearsDisplays = true;
    }
  for (const auto &[name, bias] : wanted)
    if (!has(name) && !last.contains(name))
      script.addSymbolFile(name, bias);
  for (const auto &[name, isFirmware] : last) {
    script.addSymbolFile(name, wanted.at(name));
    if (isFirmware && !demotesProgram && fs::is_regular_file(report.symbolFile)) {
      script.reloadSymbols(report.symbolFile, 0);
      clearsDisplays = true;
    }
  }
  clearsDisplays |= writeDemotions(script);
  if (!clearsDisplays || report.displays.empty())
    return;
  script.restore(report.displays);
  warnOnce(
      folder, "displays",
      "GDB clears its displays when plans are replaced; those that are in scope are made again, "
      "under new numbers");
}

} // namespace clew::gdb
