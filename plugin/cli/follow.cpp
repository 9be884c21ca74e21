#include "plugin/cli/follow.h"

#include "unwinders/process/log/words.h"

#include <llvm/ADT/STLExtras.h>

#include <poll.h>
#include <unistd.h>

namespace clew::cli {
namespace {

/// A report has ended after this long a silence, or this many lines with nothing of it in them.
constexpr int silenceMilliseconds = 700;
constexpr unsigned maxOtherLines = 12;
constexpr std::size_t maxReportBytes = 16 << 20;

bool hasData(const Text &line) {
  constexpr std::size_t longWord = 16;
  for (const Line &each : splitIntoWords(line))
    if (llvm::any_of(each.words, [](const Word &word) {
          return word.isFormal() || word.text.size() >= longWord;
        }))
      return true;
  return false;
}

bool endsReport(llvm::StringRef line) {
  return llvm::any_of(std::array{"#CD:END#", "CORE DUMP END", "End of dump", "Halting system",
                                 "Rebooting", "Resetting", "resetting ...", "---[ end "},
                      [&](llvm::StringRef mark) { return line.contains(mark); });
}

} // namespace

void follow(llvm::raw_ostream &echo, llvm::function_ref<bool(llvm::StringRef)> explain) {
  std::string report;
  std::string line;
  unsigned otherLines = 0;
  bool isNew = false;
  // A silence may also fall within a report, before its pc.
  const auto finish = [&](bool isSurelyOver) {
    echo.flush();
    if ((std::exchange(isNew, false) && explain(report)) || isSurelyOver) {
      report.clear();
      otherLines = 0;
    }
  };
  const auto endLine = [&] {
    const bool isData = hasData(splitIntoLines(line));
    isNew |= isData;
    otherLines = isData ? 0 : otherLines + 1;
    report += line;
    if (endsReport(std::exchange(line, {})) || otherLines > maxOtherLines ||
        report.size() > maxReportBytes)
      finish(/*isSurelyOver=*/true);
  };
  std::array<char, 4096> piece{};
  for (pollfd input{STDIN_FILENO, POLLIN};; echo.flush()) {
    if (poll(&input, 1, isNew ? silenceMilliseconds : -1) == 0) {
      finish(/*isSurelyOver=*/false);
      continue;
    }
    const ssize_t size = read(STDIN_FILENO, piece.data(), piece.size());
    if (size <= 0)
      break;
    for (const char byte : llvm::StringRef(piece.data(), size)) {
      echo << byte;
      line += byte;
      if (byte == '\n' || line.size() > maxReportBytes)
        endLine();
    }
  }
  endLine();
  finish(/*isSurelyOver=*/true);
}

} // namespace clew::cli
