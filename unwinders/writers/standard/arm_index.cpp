#include "unwinders/writers/standard/arm_index.h"

#include "disasm/image/calls.h"

namespace clew {
namespace {

constexpr std::uint32_t cantUnwind = 1;
constexpr std::uint32_t compactModel = 1U << 31;
/// An unwinder takes this from every pc before it looks, even from one that a signal interrupted.
constexpr Address lookBehind = 2;

/// Builds the instructions that move a virtual stack pointer up the frame, popping as they go.
class PopSequence {
public:
  static constexpr unsigned sp = 13;
  static constexpr unsigned lr = 14;
  static constexpr unsigned pc = 15;
  static constexpr unsigned d0 = 256;

  /// Nothing if the instructions cannot say it.
  static std::optional<Bytes> of(const Rule &rule, const Architecture &abi) {
    if (!rule.isPlain() || (rule.cfa.isIndirect && !rule.isSignalFrame))
      return std::nullopt;
    // Each register, by its distance from the base.
    std::map<std::int64_t, unsigned> slots;
    const auto add = [&](unsigned number, const Location &place) {
      const bool isInFrame =
          place.kind == Location::Kind::AtCfa ||
          (place.kind == Location::Kind::AtRegister && place.base == rule.cfa.base);
      if (isInFrame)
        slots[place.offset + (place.kind == Location::Kind::AtCfa ? rule.cfa.offset : 0)] = number;
      return isInFrame;
    };
    if (!add(rule.isSignalFrame ? pc : lr, rule.returnAddress) &&
        rule.returnAddress != Rule::atEntry(abi).returnAddress)
      return std::nullopt;
    for (const auto &[reg, place] : rule.saved)
      add(abi.registers[reg].dwarfNumber, place);
    if (rule.cfa.isIndirect)
      slots[rule.cfa.offset] = sp;
    if (rule.cfa.offset % 4 != 0 ||
        llvm::any_of(slots, [](const auto &slot) { return slot.first % 4 != 0; }))
      return std::nullopt;

    PopSequence sequence;
    if (rule.cfa.base != abi.stackPointer)
      sequence.out.u8(0x90 | abi.registers[rule.cfa.base].dwarfNumber);
    for (const auto &[offset, number] : slots)
      sequence.pop(offset, number);
    sequence.flush();
    if (!rule.cfa.isIndirect)
      sequence.moveTo(rule.cfa.offset);
    return sequence.out.take();
  }

private:
  void pop(std::int64_t offset, unsigned number) {
    const auto groupOf = [](unsigned each) {
      return static_cast<int>(each >= 4) + static_cast<int>(each >= d0);
    };
    if (offset != top || run.empty() || groupOf(number) != groupOf(run.back()) ||
        number <= run.back() || (number >= d0 && number != run.back() + 1)) {
      flush();
      moveTo(offset);
    }
    run.push_back(number);
    top += number >= d0 ? 8 : 4;
  }

  void flush() {
    unsigned mask = 0;
    for (const unsigned number : run)
      mask |= number < d0 ? 1U << number : 0;
    const unsigned fromR4 = (mask & ~(1U << lr)) >> 4;
    if (run.empty())
      return;
    if (mask == 0)
      out.append({0xc9, static_cast<std::uint8_t>((run.front() - d0) << 4 | (run.size() - 1))});
    else if (mask < 1 << 4)
      out.append({0xb1, static_cast<std::uint8_t>(mask)});
    else if (llvm::isMask_32(fromR4) && fromR4 <= 0xff)
      out.u8(0xa0 | (mask >> lr & 1) << 3 | (std::popcount(fromR4) - 1));
    else
      out.append(
          {static_cast<std::uint8_t>(0x80 | mask >> 12), static_cast<std::uint8_t>(mask >> 4)});
    run.clear();
  }

  void moveTo(std::int64_t offset) {
    constexpr std::int64_t longestStep = 0x100;
    constexpr std::int64_t shortestLeap = 0x204;
    if (offset - top >= shortestLeap) {
      out.u8(0xb2);
      out.uleb((offset - std::exchange(top, offset) - shortestLeap) / 4);
    }
    while (top != offset) {
      const std::int64_t step = std::clamp(offset - top, -longestStep, longestStep);
      out.u8((step < 0 ? 0x40 : 0) | (std::abs(step) / 4 - 1));
      top += step;
    }
  }

  ByteWriter out{{}};
  std::int64_t top = 0;
  std::vector<unsigned> run;
};

/// The second word of an index's entry, or the address that it is to lead to.
struct Action {
  std::uint32_t word = cantUnwind;
  std::optional<Address> entry;
  /// Whether a personality routine of a language reads it, counting from the entry's start.
  bool hasHandlers = false;

  bool operator==(const Action &) const = default;
};

class IndexWriter {
public:
  IndexWriter(const Module &files, Address start) : image(files.image()), start(start) {
    const ElfSegment *table = files.elf().findSegment(llvm::ELF::PT_ARM_EXIDX);
    const auto wordAt = [&](Address at) {
      return static_cast<std::uint32_t>(image.readInteger(at, 4).value_or(cantUnwind));
    };
    const auto follow = [&](Address at) {
      return static_cast<std::uint32_t>(at + llvm::SignExtend64<31>(wordAt(at)));
    };
    for (Address at = table ? table->address : 0;
         table && at + 8 <= table->address + table->bytes.size(); at += 8) {
      Action action{wordAt(at + 4)};
      if (action.word != cantUnwind && (action.word & compactModel) == 0) {
        const Address entry = follow(at + 4);
        const Address descriptors =
            entry + 4 + ((wordAt(entry) >> 24 & 0x7f) == 0 ? 0 : 4 * (wordAt(entry) >> 16 & 0xff));
        action = {0, entry, (wordAt(entry) & compactModel) == 0 || wordAt(descriptors) != 0};
      }
      if (image.isCode(follow(at) & ~1U))
        own[follow(at) & ~1U] = action;
    }
  }

  Action actionFor(const Rule *rule, Address address) {
    const auto next = own.upper_bound(address);
    const std::optional<Bytes> code =
        rule ? PopSequence::of(*rule, image.architecture) : std::nullopt;
    constexpr std::size_t maxSize = 1000;
    if (code && code->size() <= maxSize)
      return pack(*code);
    // The compiler's entry is still right at calls.
    return next == own.begin() || (rule && rule->unknown == Reason::Outermost) ||
                   std::prev(next)->second.hasHandlers
               ? Action()
               : std::prev(next)->second;
  }

  void keepHandlers(std::map<Address, Action> &actions) const {
    for (auto entry = own.begin(); entry != own.end(); ++entry) {
      if (!entry->second.hasHandlers)
        continue;
      const Address end = std::next(entry) == own.end() ? image.regionAt(entry->first)->range().end
                                                        : std::next(entry)->first;
      const Action after = std::prev(actions.upper_bound(end))->second;
      actions.erase(actions.lower_bound(entry->first), actions.lower_bound(end));
      actions[entry->first] = entry->second;
      actions.try_emplace(end, after);
    }
  }

  ArmIndex finish(const std::map<Address, Action> &actions) {
    ArmIndex result{.entries = entries.take()};
    ByteWriter index({});
    const auto writeOffset = [&](Address target) {
      index.u32((target - (start + result.entries.size() + index.size())) & ~compactModel);
    };
    const Action *before = nullptr;
    for (const auto &[address, action] : actions) {
      if (before && action == *before && !action.hasHandlers)
        continue;
      before = &action;
      writeOffset(address);
      action.entry ? writeOffset(*action.entry) : index.u32(action.word);
    }
    result.index = index.take();
    return result;
  }

private:
  /// Three instructions fit in the index itself.
  Action pack(Bytes code) {
    constexpr std::uint8_t finish = 0xb0;
    const bool isShort = code.size() <= 3;
    code.insert(code.begin(), isShort ? 1 : 2, 0x80);
    code.resize(llvm::alignTo(code.size(), 4), finish);
    if (isShort)
      return {llvm::support::endian::read32be(code.data())};
    code[0] = 0x81;
    code[1] = (code.size() / 4) - 1;
    const auto [known, isNew] = places.try_emplace(code, start + entries.size());
    for (std::size_t at = 0; isNew && at <= code.size(); at += 4)
      entries.u32(at == code.size() ? 0 : llvm::support::endian::read32be(&code[at]));
    return {0, known->second};
  }

  const Image &image;
  const Address start;
  std::map<Address, Action> own;
  ByteWriter entries{{}};
  std::map<Bytes, Address> places;
};

} // namespace

ArmIndex writeArmIndex(const Module &files, llvm::ArrayRef<TableRow> rows,
                       const PlanTable &recovered, Address start) {
  IndexWriter writer(files, start);
  Decoder decoder(files.image());
  std::map<Address, Action> actions{{0, {}}};
  Action before;
  for (const TableRow &row : rows) {
    const Action action = writer.actionFor(row.rule, row.start);
    // A rule that starts inside a call is for its return address alone.
    if (row.start % 2 != 0) {
      actions[row.start] = before = action;
      continue;
    }
    const Address early = row.start - std::min(row.start, lookBehind);
    const Function *function = recovered.functionAt(row.start - 1);
    const bool followsCall =
        function &&
        !callsEndingAt({row.start, function->mode}, decoder, files.image().architecture).empty();
    // A return address in Thumb is odd, and so can be told from an interrupted pc. In ARM it
    // cannot, and the call wins.
    if (!followsCall || function->mode == Mode::Compressed)
      actions[early] = action;
    if (followsCall)
      actions[early + 1] = before;
    actions[row.start] = action;
    before = action;
  }
  writer.keepHandlers(actions);
  actions.erase(0);
  return writer.finish(actions);
}

} // namespace clew
