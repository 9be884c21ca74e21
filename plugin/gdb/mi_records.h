// Under GDB/MI, GDB 18 hands `pipe` its text as console records, ~"like this\n", where GDB 13 hands
// it the text itself. Output that passed through `frame apply` or `thread apply` is wrapped again.
#pragma once

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>

namespace clew::gdb {

/// Undoes the escapes of a C string.
inline std::string unescaped(std::string_view text) {
  constexpr std::string_view letters = "abefnrt";
  constexpr std::string_view meanings = "\a\b\033\f\n\r\t";
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      result += text[at];
      continue;
    }
    const std::string_view digits = text.substr(++at, 3);
    const std::size_t letter = letters.find(text[at]);
    if (unsigned byte = 0;
        digits.size() == 3 &&
        std::from_chars(digits.begin(), digits.end(), byte, 8).ptr == digits.end()) {
      result += static_cast<char>(byte);
      at += 2;
    } else {
      result += letter == std::string_view::npos ? text[at] : meanings[letter];
    }
  }
  return result;
}

/// What GDB would have printed at its own prompt.
inline std::string withoutMiRecords(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (line.size() > 3 && line.starts_with("~\"") && line.ends_with("\"\n"))
      result += withoutMiRecords(unescaped(line.substr(2, line.size() - 4)));
    else
      result += line;
  }
  return result;
}

} // namespace clew::gdb
