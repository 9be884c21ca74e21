// A log as lines of words, without what terminals and editors have added to it.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>
#include <vector>

namespace clew {

struct Word {
  /// In lower case.
  std::string text;
  /// The punctuation between the word before and this one, without spaces.
  std::string before;
  /// What it is as a hexadecimal number.
  std::optional<std::uint64_t> number;
  unsigned digits = 0;
  bool hasPrefix = false;
  /// Whether a register's name or value has been read from it.
  bool isTaken = false;

  bool follows(llvm::StringRef anyOf) const { return before.find_first_of(anyOf) != before.npos; }
  /// Whether it is written as programs write a machine word, and not as people write a count.
  bool isFormal() const { return number && (hasPrefix || digits >= 8); }
};

struct Line {
  /// From 1.
  unsigned number = 0;
  std::vector<Word> words;
};

/// The first is line 1.
using Text = std::vector<std::string>;

/// Without terminals' control sequences.
Text splitIntoLines(llvm::StringRef text);
/// Leaves out lines with no words.
std::vector<Line> splitIntoWords(const Text &text);

} // namespace clew
