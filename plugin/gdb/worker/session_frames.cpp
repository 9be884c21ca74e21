// The part of a Session that looks at the stack, for frames that no module's companion settles.
#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "plugin/gdb/worker/detours.h"
#include "plugin/gdb/worker/misread_signals.h"
#include "plugin/gdb/worker/session.h"
#include "unwinders/writers/gdb_companion.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/WithColor.h>
#include <llvm/Support/xxhash.h>

namespace clew::gdb {
namespace {

using Kind = CompanionName::Kind;

/// A line for each row of the plans: its address, and its rule.
std::string listRules(const MemoryCode &code) {
  std::string text;
  for (const Function &function : code.plans.functions)
    for (const Row &row : function.rows)
      text += hex(row.start) + " " +
              describe(code.plans.rules[row.rule], code.image->architecture) +
              llvm::toHex(llvm::join(code.plans.rules[row.rule].expressions, "")) + "\n";
  return text;
}

llvm::StringRef ruleIn(llvm::StringRef list, Address place) {
  llvm::StringRef rule;
  for (llvm::StringRef line : llvm::split(list, '\n'))
    if (Address start = 0; !line.consumeInteger(0, start) && start <= place)
      rule = line;
  return rule;
}

/// A PLT's first entry pushes before it jumps on:
///
///     stp x16, x30, [sp, #-16]!; adrp x16, got; ldr x17, [x16, #16]; br x17
bool isInStubSection(const Objfile &module, Address place) {
  return llvm::any_of(module.listed.sections, [&](const ListedSection &section) {
    return section.name.starts_with(".plt") && section.range.contains(place);
  });
}

} // namespace

llvm::Error Session::followExceptions(std::vector<AddressRange> &settled, bool mayAdvise) {
  ModuleRecord *record = modules.empty() ? nullptr : tracker.recordOf(modules.front());
  if (!record || !record->isFirmware || record->bias != 0 || !modules.front().listed.isProgram ||
      !symbolFiles.has(record->companion))
    return llvm::Error::success();
  const auto files = llvm::expectedToOptional(modules.front().open());
  if (!files)
    return llvm::Error::success();
  Detours detours(*files, inquiry, record->detours);
  const bool areNeeded = detours.follow(report.stopSummary, settled);
  settled = merged(std::move(settled));
  CompanionName name = Tracker::nameFor(Kind::Detours, modules.front(), *record);
  if (areNeeded)
    name.detail = std::to_string(record->detours.size()) + "-" +
                  hex(detours.processStack().value_or(0)) + (detours.growsFrames() ? "-grown" : "");
  const bool isNew = areNeeded && !inquiry.isPending() && !symbolFiles.has(name.text());
  for (const CompanionName &old : symbolFiles.all(Kind::Detours))
    if (isNew)
      symbolFiles.evict(old.text());
    else
      symbolFiles.want(old.text(), 0);
  if (isNew) {
    symbolFiles.want(name.text(), 0);
    symbolFiles.keepLast(record->companion, /*isFirmware=*/true);
    return replaceFile(folder + "/" + name.text(), llvm::toStringRef(detours.write()));
  }
  if (detours.lacksProcessStack && mayAdvise && !inquiry.isPending())
    llvm::WithColor::note(llvm::errs(), "clew")
        << "the stack ends at an " << adviceOnProcessStack << "\n";
  return llvm::Error::success();
}

llvm::Error Session::followFrames(std::vector<AddressRange> &settled) {
  const StopSummary &stopSummary = report.stopSummary;
  for (const CompanionName &eraser : symbolFiles.all(Kind::StubEraser))
    if (!stopSummary.frames.empty() && holds(settled, stopSummary.frames.front()))
      symbolFiles.evict(eraser.text());
  const auto frames = llvm::seq(stopSummary.frames.size());
  if (!stopSummary.hasFailed && llvm::all_of(frames, [&](std::size_t frame) {
        return holds(settled, stopSummary.placeOf(frame));
      }))
    return llvm::Error::success();
  const auto host = anyModule() ? llvm::expectedToOptional(anyModule()->open()) : std::nullopt;
  if (!host) {
    settled = {{0, ~Address{0}}};
    return llvm::Error::success();
  }
  const Microcontroller *chip = host->image().architecture.microcontroller;
  if (!chip)
    hideMisreadTrampoline(host->image(), settled);
  if (script.needsAnotherRound())
    return llvm::Error::success();

  std::vector<AddressRange> taken = settled;
  for (const CompanionName &name : symbolFiles.all(Kind::Loose))
    taken.push_back(name.range);
  LooseCode loose(host->image(), merged(std::move(taken)), inquiry);
  std::set<Address> seen;
  std::vector<AddressRange> known;
  for (const std::size_t frame : frames) {
    const Address place = stopSummary.placeOf(frame);
    // Only this analysis is to pass over the addresses that exceptions return to.
    if (holds(settled, place) || (chip && place >= chip->tokens.start - 1) ||
        !seen.insert(place).second)
      continue;
    const Objfile *home = moduleAt(place);
    if (home && !(recordOf(*home) && recordOf(*home)->code.contains(place)))
      home = nullptr;
    const bool hasOurPlans =
        llvm::any_of(symbolFiles.all(home ? Kind::Patch : Kind::Loose),
                     [&](const CompanionName &name) { return name.range.contains(place); });
    // A handler returns to the byte after a lead-in, so a frame that stopped in one is another.
    if (loose.isKnownToGdb(stopSummary, frame) && !hasOurPlans && (frame != 0 || !home)) {
      known.push_back({place, place + 1});
      continue;
    }
    if (home && frame == 0 && isInStubSection(*home, place) &&
        host->image().architecture.hasLinkRegister()) {
      if (llvm::Error error = eraseStubMarks(*home))
        return error;
      if (!symbolFiles.isComplete())
        break;
      continue;
    }
    const std::optional<MemoryCode> code =
        home ? loose.analyseInModule(stopSummary, frame) : loose.analyseFrame(stopSummary, frame);
    if (inquiry.isPending())
      break;
    auto isThere = providePlans(code, place, home, *host);
    if (!isThere)
      return isThere.takeError();
    if (!*isThere)
      break;
  }
  llvm::append_range(settled, known);
  settled = merged(std::move(settled));
  return llvm::Error::success();
}

llvm::Expected<bool> Session::providePlans(const std::optional<MemoryCode> &code, Address place,
                                           const Objfile *home, const Module &host) {
  const std::string rules = code ? listRules(*code) : "";
  bool isThere = !code;
  for (const CompanionName &old : symbolFiles.all(home ? Kind::Patch : Kind::Loose)) {
    if (!old.range.contains(place))
      continue;
    const auto oldRules = llvm::expectedToOptional(readFile(folder + "/rules-" + old.text()));
    isThere = oldRules && ruleIn((*oldRules)->getBuffer(), place) == ruleIn(rules, place);
    if (isThere) {
      symbolFiles.want(old.text(), 0);
      return true;
    }
    symbolFiles.evict(old.text());
  }
  if (!code)
    return isThere;

  const Address hostBias = llvm::expectedToOptional(anyModule()->biasOf(host.elf())).value_or(0);
  const Bytes companion = writeGdbPlans(host, hostBias, code->plans);
  CompanionName name{Kind::Loose};
  if (home) {
    const ModuleRecord &record = *recordOf(*home);
    name = Tracker::nameFor(Kind::Patch, *home, record);
    if (symbolFiles.has(record.companion))
      symbolFiles.keepLast(record.companion, /*isFirmware=*/record.isFirmware);
  }
  name.range = code->range();
  name.detail = hex(llvm::xxh3_64bits(companion));
  symbolFiles.want(name.text(), 0);
  if (llvm::Error error = replaceFile(folder + "/rules-" + name.text(), rules))
    return error;
  if (llvm::Error error = replaceFile(folder + "/" + name.text(), llvm::toStringRef(companion)))
    return error;
  return false;
}

llvm::Error Session::eraseStubMarks(const Objfile &module) {
  auto name = tracker.obtainCover(Kind::StubEraser, module);
  if (name && !name->empty())
    symbolFiles.want(*name, recordOf(module)->bias);
  return name.takeError();
}

void Session::hideMisreadTrampoline(const Image &program,
                                    const std::vector<AddressRange> &settled) {
  const auto trampoline = findMisreadTrampoline(program, report.stopSummary, settled, inquiry);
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

} // namespace clew::gdb
