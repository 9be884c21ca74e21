#include "unwinders/walker/crash_record.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

namespace clew {
namespace {

constexpr std::uint64_t latestVersion = 1;
constexpr std::size_t maxRecords = 1000;
constexpr std::size_t maxItems = 4096;

/// `clew: KIND key=value...`, after whatever a logger put before it.
class RecordLine {
public:
  explicit RecordLine(llvm::StringRef text) {
    // A path has no blanks, so this cannot be part of one. A logger's own tag may be the same.
    std::size_t tag = llvm::StringRef::npos;
    for (std::size_t at = 0; (at = text.find("clew:", at)) != llvm::StringRef::npos; ++at)
      if (text.substr(at + tagSize).find_first_of(blanks) == 0)
        tag = at;
    if (tag == llvm::StringRef::npos)
      return;
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(text.substr(tag + tagSize), words, blanks);
    for (const llvm::StringRef word : words) {
      // This drops a colour code, or the quote that ends a string in a structured log.
      const auto [key, value] =
          word.take_while([](char each) { return llvm::isPrint(each) && each != '"'; }).split('=');
      if (kind.empty())
        kind = key;
      else
        fields.try_emplace(key, value);
    }
  }

  llvm::StringRef text(llvm::StringRef key) const { return fields.lookup(key); }

  std::optional<std::uint64_t> number(llvm::StringRef key) const {
    llvm::StringRef digits = text(key);
    const unsigned radix = digits.consume_front_insensitive("0x") ? 16 : 10;
    std::uint64_t value = 0;
    return digits.getAsInteger(radix, value) ? std::nullopt : std::optional(value);
  }

  bool startsRecord() const { return kind == "crash" && number("version"); }

  llvm::StringRef kind;

private:
  static constexpr std::size_t tagSize = 5;
  /// With the two bytes of a no-break space, which a copy from a web page has.
  static constexpr llvm::StringLiteral blanks = " \t\xc2\xa0";

  llvm::StringMap<llvm::StringRef> fields;
};

llvm::SmallVector<llvm::StringRef> linesOf(llvm::StringRef log) {
  llvm::SmallVector<llvm::StringRef> lines;
  llvm::SplitString(log, lines, "\r\n");
  return lines;
}

std::string unescape(llvm::StringRef text) {
  std::string result;
  for (; !text.empty(); text = text.drop_front()) {
    std::uint8_t byte = text.front();
    if (byte == '%' && text.size() > 2 && llvm::tryGetHexFromNibbles(text[1], text[2], byte))
      text = text.drop_front(2);
    result += static_cast<char>(byte);
  }
  return result;
}

Ending endingOf(llvm::StringRef reason) {
  static constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> endings[] = {
      {"no-rule", "the module's table has no rule for this frame"},
      {"no-table", "this module has no table; see 'clew embed'"},
      {"no-module", "this address is in no module"},
      {"null-return-address", "the return address is zero"},
      {"bad-return-address",
       "the return address does not follow a call in a module; the stack may be smashed"},
      {"bad-stack", "the next frame cannot be read; the stack may be smashed"},
      {"too-deep", "the record has no room for more frames"}};
  if (reason == keyword(Reason::Outermost))
    return Ending::because(Reason::Outermost);
  for (const auto &[word, message] : endings)
    if (reason == word)
      return {word, message.str()};
  return {"other", ("the record gives the reason '" + reason + "'").str()};
}

CrashRecord readCrash(const RecordLine &line) {
  return {.cpu = line.text("cpu").str(),
          .thread = {line.number("thread").value_or(0),
                     static_cast<unsigned>(line.number("signal").value_or(0))},
          .faultAddress = line.number("address"),
          .stack = {.ending = {"truncated-record", "the rest of the record is not in the log"}}};
}

void addModule(const RecordLine &line, CrashRecord &record) {
  const auto start = line.number("start");
  const auto end = line.number("end");
  const auto bias = line.number("bias");
  std::string id;
  if (!start || !end || !bias || *start >= *end || !llvm::tryGetFromHex(line.text("build-id"), id))
    return;
  const auto isSame = [&](const CrashRecord::Module &other) {
    return other.loaded.range.start == *start;
  };
  if (record.modules.size() >= maxItems || llvm::any_of(record.modules, isSame))
    return;
  record.modules.push_back({{.name = unescape(line.text("path")),
                             .buildId = {id.begin(), id.end()},
                             .range = {*start, *end},
                             .bias = *bias,
                             .isProgram = line.number("program") == 1},
                            {line.number("hash-start").value_or(0), line.number("hash").value_or(0),
                             static_cast<std::uint32_t>(line.number("hash-size").value_or(0))}});
}

/// After a line that is lost or damaged, no number is the next one.
void addFrame(const RecordLine &line, std::vector<StackFrame> &frames) {
  const auto pc = line.number("pc");
  if (!pc || line.number("n") != frames.size() || frames.size() >= maxItems)
    return;
  const llvm::StringRef kind = line.text("kind");
  frames.push_back({{*pc, /*isReturnAddress=*/kind.empty()},
                    {},
                    Method::Record,
                    Basis::Given,
                    /*isSignalTrampoline=*/kind == "trampoline"});
}

} // namespace

bool hasCrashRecord(llvm::StringRef log) {
  return llvm::any_of(linesOf(log), [](llvm::StringRef text) {
    const RecordLine line(text);
    return line.startsRecord() || (line.kind == "frame" && line.number("pc"));
  });
}

llvm::Expected<std::vector<CrashRecord>> readCrashRecords(llvm::StringRef log) {
  std::vector<CrashRecord> records;
  bool isOpen = false;
  for (const llvm::StringRef text : linesOf(log)) {
    const RecordLine line(text);
    if (line.startsRecord()) {
      if (line.number("version") > latestVersion)
        return makeError("it has a crash record of version " + line.text("version") +
                         ", which needs a later Clew");
      if (records.size() == maxRecords)
        return makeError("it has more than " + llvm::Twine(maxRecords) + " crash records");
      if (isOpen && records.back().stack.frames.empty())
        records.pop_back();
      records.push_back(readCrash(line));
      isOpen = true;
    } else if (isOpen && line.kind == "module") {
      addModule(line, records.back());
    } else if (isOpen && line.kind == "frame") {
      addFrame(line, records.back().stack.frames);
    } else if (isOpen && line.kind == "end") {
      if (line.number("frames") == records.back().stack.frames.size())
        records.back().stack.ending = endingOf(line.text("reason"));
      isOpen = false;
    }
  }
  if (records.empty())
    return makeError("the crash record lacks its first line, 'clew: crash version=...'");
  return records;
}

} // namespace clew
