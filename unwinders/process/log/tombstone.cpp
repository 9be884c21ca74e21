#include "unwinders/process/log/tombstone.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace clew {
namespace {

using Groups = llvm::SmallVector<llvm::StringRef, 8>;

Address numberIn(llvm::StringRef digits, unsigned radix = 16) {
  std::string plain = digits.str();
  std::erase(plain, '\'');
  Address value = 0;
  llvm::to_integer(plain, value, radix);
  return value;
}

LoadedModule moduleIn(llvm::StringRef line, llvm::StringRef name) {
  LoadedModule module{.name = name.str()};
  if (std::string id; llvm::tryGetFromHex(line.split("(BuildId: ").second.split(')').first, id))
    module.buildId.assign(id.begin(), id.end());
  return module;
}

/// Returns whether the line is used up.
bool readLine(llvm::StringRef line, unsigned number, Tombstone &tombstone) {
  static const llvm::Regex thread(
      "pid: [0-9]+, (ppid: [0-9]+, )?tid: ([0-9]+), name: (.*[^ ]) +>>> (.*) <<<");
  static const llvm::Regex signal(
      "signal ([0-9]+) \\([A-Z]+\\), code (-?[0-9]+) .*fault addr (0x)?([0-9a-f]*)");
  static const llvm::Regex frame("#([0-9]+) +pc ([0-9a-f]+) +([^ ]+)");
  static const llvm::Regex mapping(
      "([0-9a-f']{8,})-([0-9a-f']{8,}) [-rwx]{3} +([0-9a-f]+) +[0-9a-f]+ *([^ ]*)");
  Groups groups;
  if (thread.match(line, &groups)) {
    if (tombstone.commandLine.empty())
      tombstone.commandLine = groups[4];
    tombstone.threads.push_back({{.id = numberIn(groups[2], 10), .name = groups[3].str()}, number});
  } else if (line.contains("Cmdline: ")) {
    tombstone.commandLine = line.split("Cmdline: ").second;
  } else if (tombstone.threads.empty()) {
    return true;
  } else if (signal.match(line, &groups)) {
    StoppedThread &facts = tombstone.threads.back().facts;
    facts.signal = numberIn(groups[1], 10);
    llvm::to_integer(groups[2], facts.signalCode.emplace());
    facts.faultAddress = numberIn(groups[4]);
  } else if (line.contains("Abort message: ") || line.contains("Cause: ")) {
    tombstone.causes.push_back(
        line.split(line.contains("Cause: ") ? "Cause: " : "Abort message: ").second.str());
  } else if (frame.match(line, &groups)) {
    if (std::optional<LoadedModule> &innermost = tombstone.threads.back().innermost; !innermost)
      innermost.emplace(moduleIn(line, groups[3])).bias = numberIn(groups[2]);
  } else if (mapping.match(line, &groups)) {
    std::vector<LoadedModule> &modules = tombstone.modules;
    if (modules.empty() || modules.back().name != groups[4]) {
      if (!groups[4].starts_with('/') || (numberIn(groups[3]) != 0 && !line.contains("(BuildId: ")))
        return true;
      modules.push_back(moduleIn(line, groups[4]));
      modules.back().bias = modules.back().range.start = numberIn(groups[1]);
    }
    modules.back().range.end = numberIn(groups[2]) + 1;
  } else {
    return line.contains("memory near ") || line.contains("code around ");
  }
  return true;
}

} // namespace

std::vector<Tombstone> readTombstones(Text &text) {
  constexpr std::size_t longestLine = 4096;
  const auto isHeading = [](llvm::StringRef line) {
    return line.contains("*** *** *** *** *** ***");
  };
  const auto namesThread = [](llvm::StringRef line) {
    return line.contains(", tid: ") && line.contains(">>> ");
  };
  std::vector<Tombstone> tombstones;
  if (llvm::none_of(text, namesThread))
    return tombstones;
  // The end of the log is copied into a tombstone.
  bool isInLog = false;
  for (unsigned number = 1; number <= text.size(); ++number) {
    std::string &line = text[number - 1];
    if (isHeading(line) || (tombstones.empty() && namesThread(line)))
      tombstones.emplace_back();
    const llvm::StringRef words = line;
    isInLog =
        !isHeading(line) && !namesThread(line) &&
        (isInLog || words.starts_with("--------- log ") || words.starts_with("--------- tail end"));
    if (tombstones.empty() || isInLog || line.size() > longestLine ||
        readLine(line, number, tombstones.back()))
      line.clear();
    if (!tombstones.empty() && !tombstones.back().threads.empty())
      tombstones.back().threads.back().end = number + 1;
  }
  std::erase_if(tombstones, [](const Tombstone &each) { return each.threads.empty(); });
  return tombstones;
}

} // namespace clew
