#include "unwinders/process/log/stack_rows.h"

#include "disasm/support/byte_writer.h"

namespace clew {
namespace {

using Words = llvm::MutableArrayRef<Word>;

class StackReader {
public:
  StackReader(unsigned wordSize, bool isBigEndian) : encoding{wordSize, isBigEndian} {}

  // Each of these reads a dump that starts with the first of `lines`, if there is one.
  void readRange(llvm::MutableArrayRef<Line> lines);
  void readOffsets(llvm::MutableArrayRef<Line> lines, Address top);
  void readBare(llvm::MutableArrayRef<Line> lines, Address top);

  std::vector<DumpRow> rows;

private:
  bool isValue(const Word &word) const {
    return word.number && !word.isTaken && word.digits == 2 * encoding.pointerSize;
  }
  /// The first run of machine words in a line.
  Words valuesOf(Line &line) const {
    const Words rest =
        Words(line.words).drop_until([&](const Word &word) { return isValue(word); });
    return rest.take_while([&](const Word &word) { return isValue(word); });
  }
  /// The short number just before the values.
  Word *labelOf(Line &line) const {
    const Words values = valuesOf(line);
    Word *label =
        values.empty() || values.data() == line.words.data() ? nullptr : values.data() - 1;
    return label && label->number && label->digits <= 4 && !label->isTaken && !label->follows(".")
               ? label
               : nullptr;
  }
  Address sizeOf(Words values) const { return values.size() * encoding.pointerSize; }
  void add(Address start, Line &line) {
    ByteWriter bytes(encoding);
    for (const Word &value : valuesOf(line))
      bytes.pointer(*value.number);
    rows.push_back({start, llvm::toStringRef(bytes.take()).str(), line.number});
    for (Word &word : line.words)
      word.isTaken = true;
  }

  const Encoding encoding;
};

const Word *wordStack(const Line &line) {
  const auto found = std::ranges::find(line.words, "stack", &Word::text);
  return found == line.words.end() ? nullptr : &*found;
}

/// Linux on ARM leaves blank what is below the start:
///
///     Stack: (0xc1a2df08 to 0xc1a2e000)
///     df00:                   00000004 c0008024
void StackReader::readRange(llvm::MutableArrayRef<Line> lines) {
  const Word *heading = wordStack(lines[0]);
  if (!heading || &lines[0].words.back() - heading < 3 || !heading[1].number ||
      heading[2].text != "to")
    return;
  const Address start = *heading[1].number;
  constexpr Address shown = 0xffff;
  for (Line &line : lines.drop_front()) {
    const Word *label = labelOf(line);
    if (!label || label->digits != 4)
      return;
    const Address lowest = llvm::alignDown(start, 32);
    add(std::max(start, lowest + ((*label->number - lowest) & shown)), line);
  }
}

///     sp+0x10: 00000004 08000125          [sp+16] 00000004          0010: 00000004 08000125
void StackReader::readOffsets(llvm::MutableArrayRef<Line> lines, Address top) {
  Address offset = 0;
  for (Line &line : lines) {
    const Word *label = labelOf(line);
    Address decimal = 0;
    if (!label || !(label->follows("+") || label[1].follows(":")) ||
        (label->number != offset &&
         !(llvm::to_integer(label->text, decimal, 10) && decimal == offset)))
      return;
    // Alone, "0: 08000125" may be the first of any list.
    if (offset == 0 && !label->follows("+") && label->digits == 1 && !label->hasPrefix)
      return;
    const Address size = sizeOf(valuesOf(line));
    add(top + offset, line);
    offset += size;
  }
}

/// Linux on MIPS, and on x86 until 4.9:
///
///     Stack : 00000004 80008024 00000004 80008010
///             00000000 00000000
void StackReader::readBare(llvm::MutableArrayRef<Line> lines, Address top) {
  const Word *heading = wordStack(lines[0]);
  if (!heading)
    return;
  const auto isRow = [&](Line &line) {
    const Words values = valuesOf(line);
    return !values.empty() && &values.back() == &line.words.back() && !labelOf(line) &&
           llvm::none_of(values.drop_front(), [](const Word &word) { return word.follows(":=|"); });
  };
  const bool startsInHeading =
      isRow(lines[0]) && valuesOf(lines[0]).size() > 1 && valuesOf(lines[0]).data() == heading + 1;
  lines = lines.drop_front(startsInHeading ? 0 : 1);
  std::size_t count = 0;
  while (count < lines.size() && isRow(lines[count]) &&
         (count == 0 || !valuesOf(lines[count]).front().follows(":=") ||
          (lines[count].words.size() - valuesOf(lines[count]).size() ==
           lines[count - 1].words.size() - valuesOf(lines[count - 1]).size())))
    ++count;
  if (count == 0)
    return;
  // The first word of each row may be its address after all.
  constexpr Address near = 1 << 16;
  const auto isNearTop = [&](Line &line) {
    return *valuesOf(line).front().number - top + near < 2 * near;
  };
  if (!startsInHeading && (llvm::all_of(lines.take_front(count), isNearTop) ||
                           (count == 1 && valuesOf(lines[0]).size() == 1)))
    return;
  for (Line &line : lines.take_front(count)) {
    const Address size = sizeOf(valuesOf(line));
    add(top, line);
    top += size;
  }
}

} // namespace

std::vector<DumpRow> readStackRows(llvm::MutableArrayRef<Line> lines, std::optional<Address> top,
                                   unsigned wordSize, bool isBigEndian) {
  StackReader reader(wordSize, isBigEndian);
  for (llvm::MutableArrayRef<Line> rest = lines; !rest.empty(); rest = rest.drop_front()) {
    reader.readRange(rest);
    if (top && reader.rows.empty())
      reader.readOffsets(rest, *top);
  }
  if (!top || !reader.rows.empty())
    return std::move(reader.rows);

  // This is the least sure, and so only for a log whose other lines have no dump of the stack.
  std::vector<Line> others(lines.begin(), lines.end());
  for (llvm::MutableArrayRef<Line> rest = others; !rest.empty() && reader.rows.empty();
       rest = rest.drop_front())
    reader.readBare(rest, *top);
  constexpr Address near = 1 << 12;
  Address last = 0;
  for (const DumpRow &row : readDumps(others, wordSize, isBigEndian))
    if (std::exchange(last, row.start + row.bytes.size()) == row.start &&
        row.start - *top + near < 2 * near)
      return {};
  std::ranges::move(others, lines.begin());
  return std::move(reader.rows);
}

} // namespace clew
