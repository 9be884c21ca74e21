#include "unwinders/analysis/trampolines.h"

#include "unwinders/analysis/machine/step.h"

#include <llvm/ADT/StringExtras.h>

namespace clew {
namespace {

constexpr unsigned maxTrampolineInstructions = 6;
constexpr unsigned maxLeadIn = 64;

/// Whether the instruction is a system call, or can be part of setting up one with no arguments.
bool mayBeInTrampoline(const Instruction &instruction, const Architecture &abi) {
  if (instruction.control == Control::SystemCall)
    return true;
  return instruction.control == Control::Next && !instruction.isPadding &&
         instruction.predicate == Condition::Always &&
         llvm::all_of(instruction.effects, [&](const Effect &effect) {
           return effect.kind == Effect::Kind::Compare ||
                  (effect.kind != Effect::Kind::Store &&
                   (effect.target == abi.systemCalls.number || effect.target == abi.stackPointer ||
                    effect.target >= temporary));
         });
}

/// `distance` is how far the stack pointer has yet to rise before the system call.
Rule ruleFor(const SignalFrame &layout, const Image &image, std::int32_t distance) {
  const Architecture &abi = image.architecture;
  const auto slack = static_cast<std::int32_t>(layout.slotSize - abi.pointerSize);
  const auto at = [&](std::int32_t offset) {
    return Location{Location::Kind::AtRegister, abi.stackPointer,
                    offset + distance + (image.isBigEndian ? slack : 0)};
  };
  Rule rule{.isSignalFrame = true, .returnAddress = at(layout.programCounter)};
  for (const auto &[reg, offset] : layout.registers) {
    if (reg == abi.stackPointer)
      rule.cfa = {.base = reg, .isIndirect = true, .offset = at(offset).offset};
    else
      rule.saved.push_back({reg, at(offset)});
  }
  std::ranges::sort(rule.saved);
  return rule;
}

/// Takes `range` out of the functions of `table`.
void cutOut(AddressRange range, PlanTable &table) {
  std::vector<Function> &functions = table.functions;
  auto next = std::ranges::upper_bound(functions, range.start, {},
                                       [](const Function &function) { return function.range.end; });
  while (next != functions.end() && next->range.start < range.end) {
    Function head = std::move(*next);
    next = functions.erase(next);
    if (head.range.end > range.end) {
      Function tail{.range = {range.end, head.range.end},
                    .mode = head.mode,
                    .name = "sub_" + llvm::utohexstr(range.end, /*LowerCase=*/true)};
      tail.rows.assign(std::prev(std::ranges::upper_bound(head.rows, range.end, {}, &Row::start)),
                       head.rows.end());
      tail.rows.front().start = range.end;
      next = functions.insert(next, std::move(tail));
    }
    if (head.range.start < range.start) {
      head.range.end = range.start;
      std::erase_if(head.rows, [&](const Row &row) { return row.start >= range.start; });
      next = std::next(functions.insert(next, std::move(head)));
    }
  }
}

void overlay(Function function, PlanTable &table) {
  cutOut(function.range, table);
  const auto place =
      std::ranges::lower_bound(table.functions, function.range, {}, &Function::range);
  table.functions.insert(place, std::move(function));
}

/// Looks where code can start without being called: at functions, and between them.
class Search {
public:
  Search(const Image &image, Decoder &decoder, const PlanTable &table)
      : image(image), table(table), decoder(decoder) {}

  std::map<Address, Trampoline> run() {
    for (const Function &function : table.functions) {
      tryFrom({function.range.start, function.mode});
      // A part that no edge leads to follows a stretch that has no rule.
      for (const auto &[row, next] : llvm::zip(function.rows, llvm::drop_begin(function.rows)))
        if (table.rules[row.rule].unknown == Reason::Unreached)
          tryFrom({next.start, function.mode});
      tryGap(function.range.end);
    }
    for (const Function &function : table.compilerCovered)
      tryGap(function.range.end);
    for (const AddressRange &data : table.data)
      tryGap(data.end);
    for (const Region &region : image.regions)
      if (region.isCode)
        tryGap(region.start);
    return std::move(found);
  }

private:
  void tryGap(Address start) {
    if (table.functionAt(start))
      return;
    const Architecture &abi = image.architecture;
    tryFrom({llvm::alignTo(start, abi.instructionAlignment), Mode::Standard});
    if (abi.hasModeBit)
      tryFrom({llvm::alignTo(start, abi.alignmentOf(Mode::Compressed)), Mode::Compressed});
  }

  /// Trampolines come in pairs, with only padding between them.
  void tryFrom(CodeAddress at) {
    for (Address limit = at.address + maxLeadIn; at.address < limit;) {
      scratch.clear();
      const Instruction *first = decoder.decode(at, &scratch);
      if (!first || table.compilerFunctionAt(at.address))
        return;
      if (first->isPadding) {
        at.address += first->size;
        continue;
      }
      if (!mayBeInTrampoline(*first, image.architecture))
        return;
      std::optional<Trampoline> trampoline = readTrampoline(image, decoder, at);
      if (!trampoline)
        return;
      at.address = trampoline->range.end;
      limit = at.address + maxLeadIn;
      // The tail of a trampoline may be one too. The whole is the one to keep.
      const auto [known, isNew] = found.try_emplace(at.address, *trampoline);
      if (trampoline->range.start < known->second.range.start)
        known->second = std::move(*trampoline);
      if (!isNew)
        return;
    }
  }

  const Image &image;
  const PlanTable &table;
  Decoder &decoder;
  InstructionArena scratch;
  /// By their ends.
  std::map<Address, Trampoline> found;
};

} // namespace

std::optional<Trampoline> readTrampoline(const Image &image, Decoder &decoder, CodeAddress start) {
  const Architecture &abi = image.architecture;
  llvm::SmallVector<std::pair<Address, const Instruction *>, maxTrampolineInstructions> code;
  InstructionArena scratch;
  CodeAddress at = start;
  while (code.empty() || code.back().second->control != Control::SystemCall) {
    const Instruction *instruction = decoder.decode(at, &scratch);
    if (!instruction || code.size() == maxTrampolineInstructions ||
        !mayBeInTrampoline(*instruction, abi))
      return std::nullopt;
    code.emplace_back(at.address, instruction);
    at.address += instruction->size;
  }

  Machine machine(image);
  State state = State::atEntry(abi, start);
  llvm::SmallVector<std::int64_t, maxTrampolineInstructions> tops;
  for (const auto &[address, instruction] : code) {
    const Value top = state[abi.stackPointer];
    if (!top.isEntryOf(abi.stackPointer) || !llvm::isInt<16>(top.offset))
      return std::nullopt;
    tops.push_back(top.offset);
    if (instruction->control != Control::SystemCall)
      step(machine, {{address, start.mode}, instruction->size, instruction}, state);
  }
  for (const SignalFrame &layout : abi.signalFrames.layouts) {
    if (state[abi.systemCalls.number] != Value::constant(layout.systemCall))
      continue;
    Trampoline trampoline{{start.address, at.address}, start.mode};
    for (const auto [each, top] : llvm::zip(code, tops))
      trampoline.steps.push_back(
          {each.first, ruleFor(layout, image, static_cast<std::int32_t>(tops.back() - top))});
    return trampoline;
  }
  return std::nullopt;
}

void addTrampoline(const Architecture &abi, const Trampoline &trampoline, bool hasLeadIn,
                   PlanTable &table) {
  const Address start = trampoline.range.start;
  Function function{.range = trampoline.range,
                    .mode = trampoline.mode,
                    .name = "sigreturn_" + llvm::utohexstr(start, /*LowerCase=*/true)};
  if (const Function *old = table.functionAt(start);
      old && old->isNamedByFile && old->range.start == start) {
    function.name = old->name;
    function.isNamedByFile = true;
  }
  for (const Trampoline::Step &step : trampoline.steps) {
    function.rows.push_back({step.start, 0, static_cast<std::uint32_t>(table.rules.size())});
    table.rules.push_back(step.rule);
  }
  if (hasLeadIn) {
    const Address leadIn = start - leadInSize(abi);
    const Function *before = table.functionAt(leadIn);
    overlay({.range = {leadIn, start},
             .mode = before ? before->mode : trampoline.mode,
             .name = "gap_" + llvm::utohexstr(leadIn, /*LowerCase=*/true),
             .rows = {{leadIn, 0, function.rows.front().rule}}},
            table);
  }
  overlay(std::move(function), table);
}

std::vector<Trampoline> findTrampolines(const Image &image, Decoder &decoder,
                                        const PlanTable &table) {
  std::vector<Trampoline> found;
  for (auto &[end, trampoline] : Search(image, decoder, table).run())
    if (!table.compilerFunctionAt(end - 1))
      found.push_back(std::move(trampoline));
  return found;
}

void addTrampolines(const Image &image, llvm::ArrayRef<Trampoline> trampolines, PlanTable &table) {
  for (const Trampoline &trampoline : trampolines) {
    const Address leadIn = trampoline.range.start - leadInSize(image.architecture);
    addTrampoline(image.architecture, trampoline,
                  image.isCode(leadIn) && !table.compilerFunctionAt(leadIn), table);
  }
}

} // namespace clew
