// One line seldom shows which of its numbers is the address, or how wide the others are: it may
// start with a time and end with the bytes as text. So each line is read in every plausible way,
// and the reading that joins up with its neighbours wins.
#include "unwinders/process/log/logged_memory.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

namespace clew {
namespace {

/// How many lines that look like rows may come between two rows of a dump.
constexpr std::size_t reach = 4;
/// No time or other prefix has more numbers that may be addresses.
constexpr std::size_t maxAddresses = 8;

struct Reading {
  Address start = 0;
  llvm::ArrayRef<Word> values;
  unsigned unit = 0;
  /// Whether the values are bytes in pairs, as `xxd` prints them.
  bool isInMemoryOrder = false;
  /// Whether a colon or the like follows the address.
  bool isMarked = false;
  /// Whether the values are as wide as the unit says.
  bool isNatural = true;

  Address end() const { return start + (values.size() * unit); }
};

struct Candidate {
  unsigned line = 0;
  std::vector<Reading> readings;
};

bool isAddress(const Word &word) {
  return word.number && !word.isTaken && (word.hasPrefix || word.digits >= 6) &&
         !llvm::StringRef(word.before).ends_with('.') && !word.follows("+#");
}

bool marksAddress(const Word &next) { return next.follows(":=|>") && !next.follows(",("); }

/// The numbers that `words` start with, up to the address of another row.
llvm::ArrayRef<Word> valuesIn(llvm::ArrayRef<Word> words) {
  std::size_t count = 0;
  for (; count < words.size() && words[count].number && !words[count].isTaken; ++count) {
    const Word &word = words[count];
    if (count != 0 && (word.hasPrefix != words[0].hasPrefix ||
                       word.before.find_first_not_of(",-") != std::string::npos))
      break;
    if (count + 1 < words.size() && isAddress(word) && words[count + 1].follows(":="))
      break;
  }
  return words.take_front(count);
}

void addReadings(Reading reading, llvm::ArrayRef<Word> rest, unsigned wordSize,
                 std::vector<Reading> &readings) {
  const llvm::ArrayRef<Word> values = valuesIn(rest);
  if (values.empty())
    return;
  const unsigned digits = values.front().digits;
  reading.values = values.take_while([&](const Word &word) { return word.digits == digits; });
  const bool isUnit = std::has_single_bit(digits) && digits >= 2 && digits <= 16;
  const bool isPadded =
      isUnit && (reading.values.size() == values.size() || reading.values.size() >= 4);
  // What follows a word may be a remark that happens to be hexadecimal.
  if (isPadded || (isUnit && digits >= 8)) {
    reading.isNatural = isPadded || *values.front().number >> (4 * digits - 4) == 0;
    reading.unit = digits / 2;
    reading.isInMemoryOrder =
        digits == 4 && !values.front().hasPrefix && reading.values.size() <= 8;
    readings.push_back(reading);
    // The bytes as text may begin with what looks like one more value.
    if (const std::size_t size = std::bit_floor(reading.values.size());
        size != reading.values.size() && size * reading.unit >= 8 && digits < 8) {
      readings.push_back(reading);
      readings.back().values = values.take_front(size);
    }
  }
  // `%x` leaves out leading zeros.
  reading.values = values;
  reading.isInMemoryOrder = false;
  reading.isNatural = !isPadded;
  const unsigned widest = std::ranges::max(values, {}, &Word::digits).digits;
  for (const unsigned unit : {wordSize, 1U})
    if (widest <= 2 * unit && reading.start % unit == 0) {
      reading.unit = unit;
      readings.push_back(reading);
    }
}

/// A line is one candidate, unless it has several addresses that each have their own values.
void addCandidates(const Line &line, unsigned wordSize, std::vector<Candidate> &candidates) {
  const llvm::ArrayRef<Word> words = line.words;
  Candidate candidate{line.number};
  const auto finish = [&] {
    if (!candidate.readings.empty())
      candidates.push_back(std::exchange(candidate, {line.number}));
  };
  for (std::size_t i = 0, tried = 0; i + 1 < words.size() && tried < maxAddresses; ++i) {
    if (!isAddress(words[i]))
      continue;
    ++tried;
    llvm::ArrayRef<Word> rest = words.drop_front(i + 1);
    // A remark on the address, such as its distance from the stack pointer.
    if (rest.front().before.find_first_of("([") == 0)
      if (const auto after = rest.drop_until([](const Word &word) { return word.follows(")]"); });
          !after.empty())
        rest = after;
    const bool isLabelled = llvm::is_contained({"data", "value", "val"}, rest.front().text);
    rest = rest.drop_front(isLabelled ? 1 : 0);
    if (rest.empty() || rest.front().follows(".+#"))
      continue;
    const bool isMarked = isLabelled || marksAddress(rest.front());
    const std::size_t before = candidate.readings.size();
    addReadings({.start = *words[i].number, .isMarked = isMarked}, rest, wordSize,
                candidate.readings);
    if (isMarked && candidate.readings.size() != before) {
      i = valuesIn(rest).end() - words.begin() - 1;
      tried = 0;
      finish();
    }
  }
  finish();
}

/// Whether a nearby row ends where `reading` starts or starts where it ends, with the same unit.
std::pair<bool, bool> joins(llvm::ArrayRef<Candidate> candidates, std::size_t index,
                            const Reading &reading) {
  bool atEnd = false;
  bool atStart = false;
  bool overruns = false;
  for (const std::size_t other :
       llvm::seq(index - std::min(index, reach), std::min(index + reach + 1, candidates.size())))
    for (const Reading &theirs : candidates[other].readings)
      if (other != index && theirs.unit == reading.unit) {
        atEnd |= theirs.start == reading.end();
        overruns |= theirs.isMarked && reading.start < theirs.start && theirs.start < reading.end();
        atStart |= theirs.end() == reading.start;
      }
  return {atEnd && !overruns, atStart};
}

std::string bytesOf(const Reading &reading, bool isBigEndian) {
  std::string bytes;
  for (const Word &value : reading.values)
    for (const unsigned i : llvm::seq(reading.unit))
      bytes += static_cast<char>(
          *value.number >> 8 * (isBigEndian || reading.isInMemoryOrder ? reading.unit - 1 - i : i));
  return bytes;
}

} // namespace

std::vector<DumpRow> readDumps(llvm::ArrayRef<Line> lines, unsigned wordSize, bool isBigEndian) {
  std::vector<Candidate> candidates;
  for (const Line &line : lines)
    addCandidates(line, wordSize, candidates);

  std::vector<DumpRow> rows;
  for (const auto [index, candidate] : llvm::enumerate(candidates)) {
    const auto merit = [&, index = index](const Reading &reading) {
      const auto [atEnd, atStart] = joins(candidates, index, reading);
      return std::tuple(atEnd, atStart, reading.isMarked, reading.isNatural);
    };
    const Reading &best = *std::ranges::max_element(candidate.readings, {}, merit);
    const auto [atEnd, atStart, isMarked, isNatural] = merit(best);
    const bool isPlainlyRow = isMarked ? best.values.size() > 1 || best.values[0].isFormal()
                                       : best.values.size() * best.unit >= 16 && isNatural;
    if (atEnd || atStart || isPlainlyRow)
      rows.push_back({best.start, bytesOf(best, isBigEndian), candidate.line});
  }
  return rows;
}

} // namespace clew
