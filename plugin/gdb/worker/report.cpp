#include "plugin/gdb/worker/report.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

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

std::vector<ListedModule> readModules(llvm::StringRef layout) {
  const auto [program, sections] = layout.split("Local exec file:\n\t`").second.split(afterPath);
  std::vector<ListedModule> modules{{.path = program.str(), .isProgram = true}};
  for (const llvm::StringRef record : llvm::split(sections.rtrim('\n'), "\n\t0x"))
    readSection(record, modules);
  if (program.empty())
    modules.erase(modules.begin());
  return modules;
}

/// GDB lists a separate debug file just before its module.
void readDebugFiles(llvm::StringRef objects, std::vector<ListedModule> &modules) {
  llvm::StringRef debugPath;
  for (const llvm::StringRef record : llvm::split(objects, afterPath)) {
    const llvm::StringRef path = record.split(" file: `").second;
    const auto module = std::ranges::find(modules, path, &ListedModule::path);
    if (module == modules.end())
      debugPath = path;
    else
      module->debugPath = std::exchange(debugPath, "");
  }
}

} // namespace

bool ListedModule::contains(Address address) const {
  return llvm::any_of(sections,
                      [&](const ListedSection &section) { return section.range.contains(address); });
}

Report Report::parse(std::string_view text) {
  Report report{.glance = Glance::take(text)};
  const llvm::StringRef layout = report.glance.layout;
  readInferior(layout, report);
  report.modules = readModules(layout);
  readDebugFiles(takeUntil(text, partSeparator), report.modules);
  // After `symbol-file`, the program's symbols are in a file that is no module.
  const llvm::StringRef symbols = layout.split("Symbols from \"").second.split("\".\n").first;
  if (!report.modules.empty() && report.modules.front().isProgram && !symbols.empty() &&
      report.modules.front().path != symbols)
    report.modules.front().debugPath = symbols;

  const llvm::StringRef auxv = takeUntil(text, partSeparator);
  if (Address entry = 0;
      !auxv.split(" AT_ENTRY ").second.split("0x").second.consumeInteger(16, entry))
    report.entry = entry;
  return report;
}

} // namespace clew::gdb
