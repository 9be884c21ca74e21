#include "unwinders/analysis/memory/memory_code.h"

#include "disasm/image/calls.h"
#include "disasm/support/text.h"
#include "unwinders/analysis/memory/call_sites.h"
#include "unwinders/analysis/memory/forward_reader.h"
#include "unwinders/analysis/recover.h"
#include "unwinders/analysis/trampolines.h"

namespace clew {
namespace {

constexpr std::uint64_t bytesBefore = 16 << 10;
constexpr std::uint64_t bytesAfter = 32 << 10;
/// How many instructions after the pc get rules, so that stepping needs no new analysis each time.
constexpr unsigned maxRun = 32;
constexpr unsigned maxTrampolineSize = 12;

/// Blank flash and unused pages are one byte over and over. That may be a valid instruction, and
/// the analysis would try each for the start of a function that runs on to the end.
Region withoutBlanks(Region region, Address pc) {
  constexpr std::size_t blankSize = 256;
  std::size_t start = 0;
  std::size_t end = region.bytes.size();
  for (std::size_t at = 1, run = 1; at < end; ++at) {
    run = region.bytes[at] == region.bytes[at - 1] ? run + 1 : 1;
    if (run >= blankSize && region.start + at < pc + blankSize - 1)
      start = at;
    else if (run >= blankSize)
      end = at + 1;
  }
  region.start += start;
  region.bytes = region.bytes.slice(start, end - start);
  return region;
}

} // namespace

class MemoryCode::Analysis {
public:
  Analysis(const Memory &memory, const FrameSite &site, AddressRange room, MemoryCode &code)
      : memory(memory), abi(memory.architecture), site(site), room(room), code(code),
        image(*code.image), decoder(image), reader(image, decoder),
        start(site.isReturnAddress
                  ? std::max(room.start, rangeAround(site.pc, leadInSize(abi), 0).start)
                  : site.pc) {}

  void run() {
    // QEMU shows ARM's kernel helpers, which it runs by itself, as a page of zeros.
    const Instruction *first = decoder.decode({site.pc, site.mode.value_or(Mode::Standard)});
    const bool isBlank = !site.isReturnAddress && first && first->isPadding && first->isUnusual;
    const bool isCode = site.mayBeCode && !image.regions.empty() && !isBlank;
    if (isCode && llvm::any_of(modes(), [&](Mode mode) { return findTrampoline(mode); }))
      return;
    if (isCode && llvm::any_of(modes(), [&](Mode mode) { return readForward(mode); }))
      return;
    const Arrival arrival = arrivalAt(memory, site);
    if (arrival == Arrival::Called || (arrival == Arrival::PerhapsCalled && !isCode)) {
      code.dependsOnRegisters = true;
      code.basis = arrival == Arrival::Called ? Basis::Proved : Basis::LikelyCall;
      return settle(Method::JustCalled, Rule::atEntry(abi));
    }
    // No path from an entry accounts for a return address that was pushed by hand.
    const auto isReached = [&](Mode mode) {
      return !site.isReturnAddress || followsCall(memory, {site.pc, mode});
    };
    if (isCode && ((llvm::any_of(modes(), isReached) && readFromEntry()) ||
                   followFramePointer(CodeOrigin::Generated)))
      return;
    // Code may yet be mapped here, or be called, or have a frame pointer that checks out.
    code.dependsOnRegisters = true;
    settle(Method::None, Rule::unknownBecause(isCode ? Reason::NoWayOut : Reason::NoCode));
  }

  bool followFramePointer(CodeOrigin origin) {
    const std::optional<Rule> rule = checkedFramePointer(memory, site, origin);
    if (rule) {
      code.dependsOnRegisters = true;
      code.basis = Basis::FramePointer;
      settle(Method::FramePointer, *rule);
    }
    return rule.has_value();
  }

private:
  llvm::SmallVector<Mode, 2> modes() const {
    if (site.mode || !abi.hasModeBit)
      return {site.mode.value_or(Mode::Standard)};
    return {Mode::Standard, Mode::Compressed};
  }

  /// The pc may be in the middle of one, so the earliest start that reaches it is taken.
  bool findTrampoline(Mode mode) {
    const Address earliest =
        site.isReturnAddress ? site.pc : rangeAround(site.pc, maxTrampolineSize, 0).start;
    for (Address at = earliest; at <= site.pc; ++at) {
      std::optional<Trampoline> found = readTrampoline(image, decoder, {at, mode});
      if (!found || !llvm::is_contained(llvm::map_range(found->steps, &Analysis::startOf), site.pc))
        continue;
      code.consulted = {found->range};
      std::erase_if(found->steps,
                    [&](const Trampoline::Step &step) { return step.start < site.pc; });
      found->range = {site.pc, std::min(found->range.end, room.end)};
      code.method = Method::Trampoline;
      code.siteRule = found->steps.front().rule;
      addTrampoline(abi, *found, site.isReturnAddress, code.plans);
      std::erase_if(code.plans.functions, [](const Function &f) { return f.range.size() == 0; });
      return true;
    }
    return false;
  }

  static Address startOf(const Trampoline::Step &step) { return step.start; }

  bool readForward(Mode mode) {
    CodeAddress at{site.pc, mode};
    if (site.isReturnAddress && !site.mode && abi.hasModeBit && !followsCall(memory, at))
      return false;
    const auto first =
        reader.read(site.isReturnAddress ? at : skipBackToBranch(at), site.isReturnAddress);
    if (!first)
      return false;
    settle(Method::ReadForward, first->rule, mode, first->exit);
    for (unsigned count = 0; count < maxRun && extend(at); ++count) {
    }
    code.consulted = reader.consulted();
    return true;
  }

  /// A branch has changed nothing of the frame by its delay slot, but it decides what comes next.
  CodeAddress skipBackToBranch(CodeAddress at) {
    const CodeAddress before{at.address - abi.instructionAlignment, at.mode};
    const Instruction *branch = at.mode == Mode::Standard ? decoder.decode(before) : nullptr;
    return branch && branch->delaySlot != DelaySlot::None ? before : at;
  }

  /// Adds the instruction at `at` and moves on. Returns whether control can too.
  bool extend(CodeAddress &at) {
    const Instruction *instruction = decoder.decode(at);
    if (!instruction || skipBackToBranch(at) != at)
      return false;
    Address end = at.address + instruction->size;
    if (instruction->delaySlot != DelaySlot::None)
      if (const Instruction *slot = decoder.decode({end, at.mode}))
        end += slot->size;
    const auto here = end <= room.end ? reader.read(at, false) : std::nullopt;
    if (!here)
      return false;
    addRow(at.address, *here);
    if (instruction->control == Control::Call) {
      const auto during = reader.read({end, at.mode}, true);
      addRow(end - 1,
             during.value_or(ForwardReader::Reading{Rule::unknownBecause(Reason::NoWayOut)}));
    }
    code.plans.functions.front().range.end = at.address = end;
    // What an `it` governs cannot be read without it.
    return instruction->governedCount == 0 &&
           (instruction->control == Control::Next || instruction->control == Control::Call ||
            instruction->control == Control::SystemCall ||
            instruction->condition != Condition::Always);
  }

  void addRow(Address address, const ForwardReader::Reading &reading) {
    std::vector<Row> &rows = code.plans.functions.front().rows;
    if (rows.back().start == address || code.plans.rules.back() == reading.rule)
      return;
    rows.push_back({address, reading.exit, static_cast<std::uint32_t>(code.plans.rules.size())});
    code.plans.rules.push_back(reading.rule);
  }

  bool readFromEntry() {
    Image written(abi, image.isBigEndian);
    written.processorFlags = image.processorFlags;
    written.regions = {withoutBlanks(image.regions.front(), site.pc)};
    const PlanTable found =
        llvm::expectedToOptional(recoverPlans(written, {.threads = 1})).value_or(PlanTable());
    const Address address = site.inside();
    const Function *function = found.functionAt(address);
    if (!function || (site.mode && function->mode != *site.mode))
      return false;
    const Rule &rule = found.rules[found.rowAt(address)->rule];
    // The window may open in the middle of a function, and any bytes can be read as a leaf.
    const bool isCutOff = function->range.start + bytesBefore <= site.pc;
    if (!rule.isPlain() || isCutOff || rule == Rule::atEntry(abi) ||
        found.rules[function->rows.front().rule] != Rule::atEntry(abi))
      return false;
    code.consulted = {function->range};
    code.basis = found.rowAt(address)->basis;
    settle(Method::ReadFromEntry, rule, function->mode, function->range.start);
    return true;
  }

  /// Gives the site its rule, and no other code any.
  void settle(Method method, const Rule &rule, Mode mode = Mode::Standard, Address cause = 0) {
    code.method = method;
    code.siteRule = rule;
    code.plans.rules = {rule};
    const Address end = site.isReturnAddress ? site.pc : site.pc + abi.alignmentOf(mode);
    code.plans.functions = {{.range = {start, std::clamp(end, start, std::max(start, room.end))},
                             .mode = site.mode.value_or(mode),
                             .name = "code_" + llvm::utohexstr(site.pc, /*LowerCase=*/true),
                             .rows = {{start, cause}}}};
  }

  const Memory &memory;
  const Architecture &abi;
  const FrameSite &site;
  const AddressRange room;
  MemoryCode &code;
  const Image &image;
  Decoder decoder;
  ForwardReader reader;
  /// The first address that needs a rule.
  const Address start;
};

std::unique_ptr<Image> MemoryCode::readAround(const Memory &memory, const FrameSite &site) {
  const AddressRange window = rangeAround(site.pc, bytesBefore, bytesAfter);
  std::unique_ptr<Image> image = memory.imageAround(site.pc, window);
  // A call may be the last instruction of its mapping.
  if (image->regions.empty() && site.isReturnAddress)
    return memory.imageAround(site.inside(), window);
  return image;
}

MemoryCode MemoryCode::analyse(const Memory &memory, const FrameSite &site, AddressRange room) {
  MemoryCode code;
  code.image = readAround(memory, site);
  Analysis(memory, site, room, code).run();
  return code;
}

std::optional<MemoryCode> MemoryCode::byFramePointer(const Memory &memory, const FrameSite &site,
                                                     CodeOrigin origin, AddressRange room) {
  MemoryCode code;
  code.image = memory.imageAround(site.pc, rangeAround(site.pc, maxCallSize, maxCallSize));
  if (!Analysis(memory, site, room, code).followFramePointer(origin))
    return std::nullopt;
  return code;
}

MemoryCode MemoryCode::acrossException(const Memory &memory, const FrameSite &site,
                                       const Rule &rule) {
  MemoryCode code;
  code.image = memory.imageAround(site.pc, rangeAround(site.pc, maxCallSize, maxCallSize));
  code.method = Method::Exception;
  code.dependsOnRegisters = true;
  code.siteRule = rule;
  code.plans.rules = {rule};
  // A debugger looks both before a return address and, once it knows the frame's kind, at it.
  const Address start = llvm::alignDown(site.inside(), memory.architecture.instructionAlignment);
  code.plans.functions = {{.range = {start, site.pc + 1}, .rows = {{start}}}};
  return code;
}

AddressRange MemoryCode::range() const {
  return {plans.functions.front().range.start, plans.functions.back().range.end};
}

bool MemoryCode::isCurrent(const Memory &memory) const {
  return !dependsOnRegisters && llvm::all_of(consulted, [&](AddressRange range) {
    const llvm::ArrayRef<std::uint8_t> then =
        image->bytesFrom(range.start).take_front(range.size());
    std::vector<std::uint8_t> now(then.size());
    return then.empty() || (memory.read(range.start, now) == now.size() && then.equals(now));
  });
}

std::string MemoryCode::explain(Address address) const {
  const Row *row = plans.rowAt(address);
  const Rule &rule = row ? plans.rules[row->rule] : siteRule;
  const std::string heading = hex(address) + " is in no file\n";
  if (!rule.isPlain())
    return heading + "No rule: " + describe(rule.unknown).str() + ".\n";
  const std::string text = heading + "Rule: " + describe(rule, image->architecture) + "\n";
  const std::string cause = hex(row ? row->cause : 0);
  switch (method) {
  case Method::Trampoline:
    return text + "This is a signal trampoline. The caller is the code that was interrupted.\n";
  case Method::ReadForward:
    return text + "It follows from the code between here and the return at " + cause + ".\n";
  case Method::ReadFromEntry:
    return text + "It follows from the code between the entry at " + cause + " and here.\n";
  case Method::FramePointer:
    return text + "Nothing here can be proved, so this rests on the frame pointer.\n";
  default:
    return text + "A call through a bad pointer led here, and nothing has run since.\n";
  }
}

} // namespace clew
