#include "unwinders/process/log/words.h"

#include <llvm/ADT/StringExtras.h>

#include <locale>

namespace clew {
namespace {

bool isInWord(char c) { return llvm::isAlnum(c) || c == '_'; }

/// Takes a terminal's control sequence off `rest`. A paste may spell its escape out, or lose it.
bool skipControlSequence(llvm::StringRef &rest) {
  llvm::StringRef after = rest;
  const bool hasEscape = llvm::any_of(
      std::array{"\033", "^[", "\\033", "\\x1b", "\\x1B", "\\u001b", "\\e", "<ESC>", "#033"},
      [&](llvm::StringRef escape) { return after.consume_front(escape); });
  if (!after.consume_front("["))
    return false;
  after = after.ltrim("0123456789;?");
  if (after.empty() || !(hasEscape ? llvm::isAlpha(after.front()) : after.front() == 'm') ||
      (!hasEscape && rest.starts_with("[m")))
    return false;
  rest = after.drop_front();
  return true;
}

/// Takes a debugger's `<symbol+4>` off `rest`. Linux's `[<address>]` is not one.
bool skipSymbol(llvm::StringRef &rest, llvm::StringRef before) {
  if (!rest.starts_with('<') || before.ends_with('['))
    return false;
  int depth = 0;
  for (const auto [index, c] : llvm::enumerate(rest.take_front(1024))) {
    depth += static_cast<int>(c == '<') - static_cast<int>(c == '>');
    if (depth == 0) {
      rest = rest.drop_front(index + 1);
      return true;
    }
  }
  return false;
}

void readNumber(Word &word) {
  llvm::StringRef text = word.text;
  word.hasPrefix = text.consume_front("0x") || (text.size() > 8 && text.consume_back("h"));
  std::string digits = text.str();
  if (word.hasPrefix)
    std::erase(digits, '_');
  if (std::uint64_t number = 0; !llvm::StringRef(digits).getAsInteger(16, number))
    word.number = number;
  word.digits = digits.size();
}

std::string plainly(llvm::StringRef line) {
  std::string plain;
  while (!line.empty())
    if (!skipControlSequence(line)) {
      plain += line.front();
      line = line.drop_front();
    }
  return plain;
}

std::vector<Word> wordsOf(llvm::StringRef plain) {
  std::vector<Word> words;
  std::string before;
  for (llvm::StringRef rest = plain; !rest.empty();) {
    if (!words.empty() && words.back().isFormal() && skipSymbol(rest, before))
      continue;
    const llvm::StringRef text = rest.take_while(isInWord);
    if (!text.empty())
      readNumber(words.emplace_back(Word{text.lower(), std::exchange(before, {})}));
    else if (std::ispunct(rest.front(), std::locale::classic()))
      before += rest.front();
    rest = rest.drop_front(std::max<std::size_t>(text.size(), 1));
  }
  return words;
}

} // namespace

Text splitIntoLines(llvm::StringRef text) {
  Text lines;
  while (!text.empty()) {
    const llvm::StringRef line = text.take_front(text.find_first_of("\r\n"));
    text = text.drop_front(line.size());
    // A serial console may end a line with any mixture of the two.
    if (llvm::StringRef after = text.ltrim('\r'); after.consume_front("\n"))
      text = after;
    else
      text = text.substr(1);
    lines.push_back(plainly(line));
  }
  return lines;
}

std::vector<Line> splitIntoWords(const Text &text) {
  std::vector<Line> lines;
  for (unsigned number = 1; number <= text.size(); ++number)
    if (std::vector<Word> words = wordsOf(text[number - 1]); !words.empty())
      lines.push_back({number, std::move(words)});
  return lines;
}

} // namespace clew
