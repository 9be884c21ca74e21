#include "plugin/gdb/worker/report.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace clew::gdb {
namespace {

// A path may hold newlines. So records are split at what begins the next one, and not by line.
constexpr llvm::StringLiteral afterPath = "', file type ";

void readInferior(llvm::StringRef layout, Report &report) {
  const llvm::StringRef row = layout.split("\n* ").second.split('\n').first;
  const auto [number, rest] = row.split(' ');
  report.inferior = number;
  if (!rest.ltrim().starts_with("<null>"))
    report.process = rest.ltrim().split("  ").first;
  if (llvm::StringRef pid = report.process;
      row.contains(" (native) ") && pid.consume_front("process "))
    pid.consumeInteger(10, report.nativePid);
}

/// A row is "NUMBER:   y  /FORMAT EXPRESSION".
std::vector<Display> readDisplays(llvm::StringRef text) {
  std::vector<Display> displays;
  for (llvm::StringRef row : llvm::split(text, '\n'))
    if (unsigned number = 0; !row.consumeInteger(10, number) && row.consume_front(":   ")) {
      row.consume_back(" (cannot be evaluated in the current context)");
      displays.push_back({row.substr(1).trim().str(), row.starts_with('y')});
    }
  return displays;
}

/// A record is "START - 0xEND is SECTION", and then " in PATH" unless it is the program's.
void readSection(llvm::StringRef record, std::vector<ListedModule> &modules) {
  AddressRange range;
  if (record.consumeInteger(16, range.start) || !record.consume_front(" - 0x") ||
      record.consumeInteger(16, range.end) || !record.consume_front(" is "))
    return;
  const auto [name, path] = record.split(" in ");
  if (!path.empty() && (modules.size() == 1 || modules.back().path != path))
    modules.push_back({.path = path.str()});
  (path.empty() ? modules.front() : modules.back()).sections.push_back({name.str(), range});
}

llvm::StringRef symbolFileOf(llvm::StringRef layout) {
  return layout.split("Symbols from \"").second.split("\".\n").first;
}

std::vector<ListedModule> readModules(llvm::StringRef layout) {
  auto [program, sections] = layout.split("Local exec file:\n\t`").second.split(afterPath);
  // Until some file has a section, GDB does not list the program.
  if (program.empty())
    program = symbolFileOf(layout);
  std::vector<ListedModule> modules{{.path = program.str(), .isProgram = true}};
  for (const llvm::StringRef record : llvm::split(sections.rtrim('\n'), "\n\t0x"))
    readSection(record, modules);
  if (program.empty())
    modules.erase(modules.begin());
  return modules;
}

/// Under "From 'PATH', file type", a record is "... at OFFSET: SECTION FLAGS", and on a second line
/// "Start: START, End: END".
void readTargetSections(llvm::StringRef text, std::vector<ListedModule> &modules) {
  text.consume_front("From '");
  for (const llvm::StringRef file : llvm::split(text, "\nFrom '")) {
    const auto [path, records] = file.split(afterPath);
    ListedModule module{.path = path.str()};
    for (const llvm::StringRef record : llvm::split(records, "\n [")) {
      AddressRange range;
      if (llvm::StringRef rest = record.rsplit("Start: ").second;
          !rest.consumeInteger(0, range.start) && rest.consume_front(", End: ") &&
          !rest.consumeInteger(0, range.end))
        module.sections.push_back({record.split(": ").second.split(' ').first.str(), range});
    }
    const auto isSame = [&](const ListedModule &other) {
      return other.extent() == module.extent();
    };
    if (!modules.empty() && modules.front().path == path)
      modules.front().sections = std::move(module.sections);
    else if (!module.sections.empty() && llvm::none_of(modules, isSame))
      modules.push_back(std::move(module));
  }
}

std::vector<std::string> readObjectFiles(llvm::StringRef text) {
  std::vector<std::string> paths;
  for (const llvm::StringRef record : llvm::split(text, afterPath))
    if (const llvm::StringRef path = record.split(" file: `").second; !path.empty())
      paths.push_back(path.str());
  return paths;
}

/// GDB lists a separate debug file just before its module.
void matchDebugFiles(llvm::ArrayRef<std::string> objectFiles, std::vector<ListedModule> &modules) {
  llvm::StringMap<ListedModule *> byPath;
  for (ListedModule &module : modules)
    byPath.try_emplace(module.path, &module);
  llvm::StringRef debugPath;
  for (const std::string &path : objectFiles)
    if (ListedModule *module = byPath.lookup(path))
      module->debugPath = std::exchange(debugPath, "");
    else
      debugPath = path;
}

/// `info sharedlibrary` gives a library with no section headers no addresses.
void readSectionless(llvm::StringRef libraries, std::vector<ListedModule> &modules) {
  for (llvm::StringRef row : llvm::split(libraries, '\n')) {
    const bool hasNoAddresses = row.starts_with(' ');
    row = row.ltrim();
    if (!hasNoAddresses || !row.consume_front("Yes "))
      continue;
    row.consume_front("(*)");
    if (std::ranges::find(modules, row.ltrim(), &ListedModule::path) == modules.end())
      modules.push_back({.path = row.ltrim().str()});
  }
}

/// Reads `info program` and `info breakpoints`. Under a breakpoint's own row, its commands are
/// indented by spaces, other details by a tab, and its locations start with its number.
void readBreakpoints(llvm::StringRef text, Report &report) {
  bool isHit = false;
  for (const llvm::StringRef row : llvm::split(text, '\n')) {
    const llvm::StringRef number = row.split(' ').first;
    if (row.starts_with("        ") || row.starts_with('\t'))
      continue;
    if (number.contains('.'))
      report.isAtOneOfSeveral |= isHit;
    else
      isHit = text.contains(("It stopped at breakpoint " + number + ".").str());
  }
}

} // namespace

bool ListedModule::isVdso() const {
  return path.starts_with("system-supplied DSO") || path == "shared object read from target memory";
}

bool ListedModule::contains(Address address) const {
  return llvm::any_of(
      sections, [&](const ListedSection &section) { return section.range.contains(address); });
}

AddressRange ListedModule::extent() const {
  AddressRange range{sections.empty() ? 0 : ~Address{0}, 0};
  for (const ListedSection &section : sections)
    range = {std::min(range.start, section.range.start), std::max(range.end, section.range.end)};
  return range;
}

bool Report::lacksSections() const {
  return !process.empty() && !symbolFile.empty() &&
         !llvm::StringRef(stopSummary.layout).contains("\nLocal exec file:");
}

bool Report::needsPlaces() const {
  return !process.empty() &&
         (llvm::StringRef(stopSummary.layout).contains("\nLocal core dump file:") ||
          llvm::any_of(modules,
                       [](const ListedModule &module) { return module.sections.empty(); }));
}

void Report::readPlaces(llvm::StringRef text) {
  for (ListedModule &module : modules) {
    Address address = 0;
    if (module.isProgram &&
        !text.split(" AT_ENTRY ").second.split("0x").second.consumeInteger(16, address))
      module.entry = address;
    if (module.isProgram || !module.sections.empty())
      continue;
    // The mappings have the target's real path, and GDB a sysroot's path or that of a link.
    llvm::SmallString<128> real;
    if (llvm::sys::fs::real_path(module.path, real))
      real = module.path;
    const std::string name = "/" + llvm::sys::path::filename(real).str();
    // GDB 18 ends each row with a space.
    for (const llvm::StringRef row : llvm::split(text, '\n'))
      if (!module.base && (row.ends_with(name) || row.ends_with(name + " ")) &&
          !row.ltrim().split(' ').first.getAsInteger(0, address))
        module.base = address;
  }
}

Report Report::parse(std::string_view text, llvm::StringRef sections) {
  Report report{.text = std::string(text), .stopSummary = StopSummary::take(text)};
  const llvm::StringRef layout = report.stopSummary.layout;
  readInferior(layout, report);
  report.modules = readModules(layout);
  readTargetSections(sections, report.modules);
  report.objectFiles = readObjectFiles(takeUntil(text, partSeparator));
  matchDebugFiles(report.objectFiles, report.modules);
  // After `symbol-file`, the program's symbols are in a file that is no module.
  const llvm::StringRef symbols = symbolFileOf(layout);
  if (!report.modules.empty() && report.modules.front().isProgram && !symbols.empty() &&
      report.modules.front().path != symbols)
    report.modules.front().debugPath = symbols;
  report.symbolFile = symbols;

  const llvm::StringRef libraries = takeUntil(text, partSeparator);
  readSectionless(libraries, report.modules);
  // GDB lists them in the order that it read them, unless it was made to read one again.
  const std::string rows = libraries.str() + "\n";
  std::size_t last = 0;
  for (const std::string &path : report.objectFiles) {
    const std::string row = " " + path + "\n";
    const std::size_t next = rows.find(row, last);
    if (next != std::string::npos)
      last = next;
    if (next != std::string::npos || rows.find(row) != std::string::npos)
      report.libraries.push_back(path);
  }
  if (unsigned number = 0; llvm::to_integer(takeUntil(text, partSeparator), number))
    report.thread = std::to_string(number);
  report.displays = readDisplays(takeUntil(text, partSeparator));
  readBreakpoints(text, report);
  return report;
}

} // namespace clew::gdb
