#include "unwinders/writers/trace/operations.h"

#include <optional>

namespace clew {
namespace {

bool isSameLocation(const ClewLocation &a, const ClewLocation &b) {
  return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

bool isSameCfa(const ClewRule &a, const ClewRule &b) {
  return a.base == b.base && a.isIndirect == b.isIndirect && a.offset == b.offset &&
         a.addend == b.addend;
}

std::uint32_t zigzag(std::int32_t value) {
  return (static_cast<std::uint32_t>(value) << 1) ^ static_cast<std::uint32_t>(value >> 31);
}

/// One way to make a change. Its operations have no advance yet.
class Attempt {
public:
  Attempt(const ClewTable &format, const ClewMachine &machine) : machine(machine), format(format) {}

  /// An operand that the format has as a byte is below 128, and so is the same as a number.
  void emit(std::uint8_t code, std::initializer_list<std::uint32_t> operands = {}) {
    const std::size_t start = bytes.size();
    bytes.push_back(code);
    llvm::raw_svector_ostream out(bytes);
    for (const std::uint32_t operand : operands)
      llvm::encodeULEB128(operand, out);
    const auto *operation = reinterpret_cast<const std::uint8_t *>(bytes.data()) + start;
    clewRunOperations(&format, {operation, bytes.size() - start, nullptr}, 0, &machine);
  }

  /// The machine's rule must be known.
  void finish(const ClewRule &wanted) {
    if (isDirectFromSameBase(wanted))
      while (pushNext(wanted)) {
      }
    moveCfa(wanted);
    for (std::uint32_t column = format.columnCount; column-- > 0;) {
      const ClewLocation &location = wanted.columns[column];
      if (isSameLocation(machine.rule.columns[column], location))
        continue;
      if (column < ClewShortColumns && location.kind == ClewAtCfa && location.offset <= 0 &&
          location.offset % format.wordSize == 0)
        emit(ClewOpSave + column, {inWords(-std::int64_t{location.offset})});
      else if (const std::int32_t run = runEndingAt(column, wanted); run > 1)
        emit(ClewOpExtended, {ClewExtendedLocate, column, ClewLost, location.base, zigzag(run)});
      else
        emit(ClewOpExtended,
             {ClewExtendedLocate, column, location.kind, location.base, zigzag(location.offset)});
    }
  }

  ClewMachine machine;
  llvm::SmallString<32> bytes;

private:
  std::uint32_t inWords(std::int64_t size) const { return size / format.wordSize; }

  bool isDirectFromSameBase(const ClewRule &wanted) const {
    return machine.rule.base == wanted.base && !machine.rule.isIndirect && !wanted.isIndirect;
  }

  /// How many columns, down from `column`, have moved to consecutive registers.
  std::int32_t runEndingAt(std::uint32_t column, const ClewRule &wanted) const {
    std::uint32_t run = 0;
    while (run < column && wanted.columns[column - run].kind == ClewInRegister &&
           wanted.columns[column - run].base + run == wanted.columns[column].base &&
           wanted.columns[column - run].base != format.columns[column - run])
      ++run;
    return static_cast<std::int32_t>(run);
  }

  bool pushNext(const ClewRule &wanted) {
    const std::int64_t depth = std::int64_t{machine.rule.offset} + format.wordSize;
    for (unsigned column = 0;
         column < format.columnCount && column < ClewShortColumns && depth <= wanted.offset;
         ++column)
      if (wanted.columns[column].kind == ClewAtCfa && wanted.columns[column].offset == -depth) {
        emit(ClewOpPush + column);
        return true;
      }
    return false;
  }

  void moveCfa(const ClewRule &wanted) {
    if (isSameCfa(machine.rule, wanted))
      return;
    const std::int64_t growth = std::int64_t{wanted.offset} - machine.rule.offset;
    if (!isDirectFromSameBase(wanted) || growth % format.wordSize != 0)
      emit(ClewOpCfa, {wanted.base, zigzag(wanted.offset)});
    else if (growth == -format.wordSize)
      emit(ClewOpPop);
    else
      emit(growth < 0 ? ClewOpShrink : ClewOpGrow, {inWords(std::abs(growth))});
    if (wanted.isIndirect)
      emit(ClewOpExtended, {ClewExtendedIndirectCfa, zigzag(wanted.addend)});
  }

  const ClewTable &format;
};

Attempt shortestChange(const ClewTable &format, const ClewMachine &machine,
                       const ClewRule &wanted) {
  std::optional<Attempt> best;
  if (wanted.status != ClewRuleKnown) {
    best.emplace(format, machine);
    if (wanted.status == ClewRuleOutermost)
      best->emit(ClewOpExtended, {ClewExtendedOutermost});
    else
      best->emit(ClewOpUnknown);
    return *best;
  }
  for (const std::optional<std::uint8_t> opening :
       std::initializer_list<std::optional<std::uint8_t>>{ClewOpEntry, {}, ClewOpRecall}) {
    Attempt attempt(format, machine);
    if (opening)
      attempt.emit(*opening);
    if (attempt.machine.rule.status != ClewRuleKnown)
      continue;
    attempt.finish(wanted);
    if (!best || attempt.bytes.size() < best->bytes.size())
      best.emplace(attempt);
  }
  return *best;
}

} // namespace

bool isSameRule(const ClewRule &a, const ClewRule &b) {
  if (a.status != ClewRuleKnown || b.status != ClewRuleKnown)
    return a.status == b.status;
  return isSameCfa(a, b) && std::ranges::equal(a.columns, b.columns, isSameLocation);
}

void appendChange(const ClewTable &format, std::uint32_t distance, const ClewRule &wanted,
                  ClewMachine &machine, Bytes &operations) {
  ByteWriter out({}, std::move(operations));
  if (distance % format.advanceUnit != 0) {
    out.append({ClewOpExtended, ClewExtendedSkip});
    out.uleb(std::exchange(distance, 0));
    machine.isLeaving = false;
  }
  const Attempt change = shortestChange(format, machine, wanted);
  const llvm::ArrayRef<std::uint8_t> bytes = llvm::arrayRefFromStringRef(change.bytes.str());
  const std::uint32_t advance = distance / format.advanceUnit;
  out.u8(bytes.front() | std::min<std::uint32_t>(advance, ClewLongAdvance) << ClewOpBits);
  if (advance >= ClewLongAdvance)
    out.uleb(advance - ClewLongAdvance);
  out.append(bytes.drop_front());
  machine = change.machine;
  operations = out.take();
}

} // namespace clew
