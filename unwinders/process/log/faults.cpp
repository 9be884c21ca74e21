#include "unwinders/process/log/faults.h"

#include "unwinders/process/log/logged_memory.h"

#include <set>

namespace clew {
namespace {

using LineSet = std::set<unsigned>;

bool hasAny(const LineSet &lines, unsigned after, unsigned before) {
  const auto found = lines.upper_bound(after);
  return found != lines.end() && *found < before;
}

/// The line with data that the longest stretch without any follows.
unsigned lastBeforePause(const LineSet &data, unsigned from, unsigned to) {
  unsigned best = from;
  unsigned longest = 0;
  for (auto line = data.find(from); *line < to; ++line)
    if (const unsigned pause = *std::next(line) - *line; pause > longest)
      std::tie(best, longest) = std::pair(*line, pause);
  return best;
}

} // namespace

std::vector<llvm::MutableArrayRef<Line>> splitIntoFaults(llvm::MutableArrayRef<Line> lines,
                                                         const RegisterNames &names) {
  std::vector<Line> marked = lines.vec();
  const std::vector<RegisterDump> dumps = findRegisterDumps(marked, names);
  if (dumps.size() < 2)
    return {lines};
  LineSet rows;
  for (const DumpRow &row : readDumps(marked, names.architecture.pointerSize, false))
    rows.insert(row.line);
  LineSet data;
  for (const Line &line : marked)
    if (llvm::any_of(line.words, std::mem_fn(&Word::isTaken)))
      data.insert(line.number);
    else if (llvm::count_if(line.words, std::mem_fn(&Word::isFormal)) >= 4)
      rows.insert(line.number);
  data.insert(rows.begin(), rows.end());
  // NuttX once printed the stack first.
  const bool isStackFirst =
      hasAny(rows, 0, dumps.front().firstLine) && !hasAny(rows, dumps.back().lastLine, UINT_MAX);

  std::vector<llvm::MutableArrayRef<Line>> parts;
  for (std::size_t i = 0; i + 1 < dumps.size(); ++i) {
    unsigned from = dumps[i].lastLine;
    unsigned to = dumps[i + 1].firstLine;
    const bool hasRowsBetween = hasAny(rows, from, to);
    const bool hasRowsBeyond =
        isStackFirst ? hasAny(rows, i == 0 ? 0 : dumps[i - 1].lastLine, dumps[i].firstLine)
                     : hasAny(rows, dumps[i + 1].lastLine,
                              i + 2 < dumps.size() ? dumps[i + 2].firstLine : UINT_MAX);
    // A handler may print the registers, and then call one that prints them again with the stack.
    if (dumps[i].pc == dumps[i + 1].pc && hasRowsBetween != hasRowsBeyond)
      continue;
    if (hasRowsBetween && isStackFirst)
      to = *rows.upper_bound(from);
    else if (hasRowsBetween)
      from = *std::prev(rows.lower_bound(to));
    const unsigned last = lastBeforePause(data, from, to);
    parts.push_back(
        lines.take_front(std::ranges::upper_bound(lines, last, {}, &Line::number) - lines.begin()));
    lines = lines.drop_front(parts.back().size());
  }
  parts.push_back(lines);
  return parts;
}

} // namespace clew
