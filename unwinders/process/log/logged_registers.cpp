#include "unwinders/process/log/logged_registers.h"

#include "disasm/isa/microcontroller.h"
#include "disasm/support/text.h"

#include <llvm/Support/FormatVariadic.h>

#include <set>

namespace clew {
namespace {

/// Those of every CPU. LogNames has the rest.
constexpr auto synonyms =
    std::to_array<std::pair<llvm::StringRef, llvm::StringRef>>({{"epc", "pc"},
                                                                {"returnaddress", "pc"},
                                                                {"programcounter", "pc"},
                                                                {"linkregister", "lr"},
                                                                {"stackpointer", "sp"}});

/// Words that may come between a name and its value.
constexpr std::array<llvm::StringRef, 7> fillers{"address", "addr", "register", "reg",
                                                 "value",   "is",   "was"};

/// Lines of one register dump are at most this far apart.
constexpr unsigned maxGap = 3;
/// With fewer registers than this round it, a value may belong to any other message.
constexpr unsigned minDumpSize = 4;

/// How surely a value is the register's at the fault.
enum class Rank : std::uint8_t { Qualified, Informal, Formal, Stacked };

struct Mention {
  llvm::StringRef name;
  std::uint64_t value = 0;
  unsigned line = 0;
  Rank rank = Rank::Formal;
  bool isInDump = false;
  /// Whether it was called "fp".
  bool isFramePointer = false;
};

std::string squeezed(llvm::StringRef spelling) {
  std::string key = spelling.lower();
  std::erase_if(key, [](char c) { return !llvm::isAlnum(c); });
  if (key.size() == 3 && key[1] == '0' && llvm::isDigit(key[2]))
    key.erase(1, 1);
  return key;
}

class Scanner {
public:
  explicit Scanner(const RegisterNames &names) : names(names) {}

  void scan(Line &line);
  void scanTable(const Line &header, Line &row);

  std::vector<Mention> mentions;

private:
  /// The name that ends with word `index`, if one does.
  std::optional<Mention> nameAt(const Line &line, std::size_t index) const;
  void continueRow(llvm::MutableArrayRef<Word> rest);
  void add(Mention mention, Word &value);

  const RegisterNames &names;
};

std::optional<Mention> Scanner::nameAt(const Line &line, std::size_t index) const {
  const llvm::StringRef text = line.words[index].text;
  const llvm::StringRef previous = index == 0 ? llvm::StringRef() : line.words[index - 1].text;
  const bool isStacked = previous == "stacked" || text.starts_with("stacked");
  const Rank rank = isStacked ? Rank::Stacked : Rank::Formal;
  llvm::StringRef bare = text;
  bare.consume_front("stacked");
  // As in "EXC RETURN", or "program counter".
  for (const std::string &spelling :
       {(previous.size() > 2 ? previous + text : text).str(), bare.str()})
    if (const llvm::StringRef name = names.find(spelling); !name.empty())
      return Mention{
          .name = name, .line = line.number, .rank = rank, .isFramePointer = text == "fp"};
  if (const llvm::StringRef name = names.find(text.rsplit('_').second); !name.empty())
    return Mention{.name = name, .line = line.number, .rank = Rank::Qualified};
  return std::nullopt;
}

void Scanner::add(Mention mention, Word &value) {
  if (*value.number > llvm::maxUIntN(std::uint64_t{8} * names.architecture.pointerSize))
    return;
  mention.value = *value.number;
  if (!value.isFormal() && mention.rank == Rank::Formal)
    mention.rank = Rank::Informal;
  value.isTaken = true;
  mentions.push_back(mention);
}

/// "R0: a b c d" gives the registers that follow too.
void Scanner::continueRow(llvm::MutableArrayRef<Word> rest) {
  Mention mention = mentions.back();
  unsigned number = 0;
  if (mention.name.drop_front().getAsInteger(10, number))
    return;
  const auto row = rest.take_while(
      [](const Word &word) { return word.isFormal() && word.digits >= 8 && word.before.empty(); });
  // A debugger may follow a value with itself in decimal.
  if (row.size() < 3)
    return;
  const char letter = mention.name.front();
  for (Word &value : rest.take_front(row.size()))
    if (mention.name = names.find(letter + std::to_string(++number)); !mention.name.empty())
      add(mention, value);
}

void Scanner::scan(Line &line) {
  std::vector<Word> &words = line.words;
  // Before this, in a debugger's backtrace, are the names of arguments.
  const auto place = std::ranges::find_if(
      words, [](const Word &word) { return word.text == "at" && word.before == ")"; });
  for (std::size_t i = place == words.end() ? 0 : place - words.begin(); i + 1 < words.size();
       ++i) {
    std::optional<Mention> mention = nameAt(line, i);
    if (!mention)
      continue;
    // Other names and remarks, as in "r0/a1", "LR [R14]" or "pc (/32)".
    std::size_t next = i + 1;
    for (bool isInBrackets = false; next + 1 < words.size(); ++next) {
      const Word &word = words[next];
      isInBrackets = word.follows("([") || (isInBrackets && !word.follows(")]"));
      if (word.before.empty() && llvm::is_contained(fillers, word.text))
        continue;
      if (word.follows("=:") || word.isFormal() || !(isInBrackets || word.before == "/"))
        break;
      if (const auto other = nameAt(line, next); other && other->name == logged::token)
        mention->name = other->name;
    }
    Word &value = words[next];
    const Word *after = next + 1 < words.size() ? &words[next + 1] : nullptr;
    const bool isDotted = after && after->before == "." && after->number && !value.isFormal();
    const bool isAssigned = value.follows("=:") || value.before == "->";
    const bool isListed =
        value.before.find_first_not_of(value.digits >= 8 ? ")]|[<.,;-\"" : ")]|[<.") ==
            std::string::npos &&
        (value.isFormal() ||
         (value.number && llvm::isDigit(value.text[0]) && (!after || nameAt(line, next + 1))));
    if (!value.number || isDotted || value.follows("+#") || !(isAssigned || isListed))
      continue;
    const std::size_t before = mentions.size();
    add(*mention, value);
    if (mentions.size() != before)
      continueRow(llvm::MutableArrayRef(words).drop_front(next + 1));
    i = next;
  }
}

/// A line of names, with their values on the next.
void Scanner::scanTable(const Line &header, Line &row) {
  std::size_t columns = 0;
  const auto nameOf = [&](std::size_t column) {
    return nameAt(header, header.words.size() - 1 - column);
  };
  while (columns < header.words.size() && nameOf(columns))
    ++columns;
  if (columns < 2 || columns > row.words.size())
    return;
  const auto values = llvm::MutableArrayRef(row.words).take_back(columns);
  if (llvm::all_of(values, std::mem_fn(&Word::isFormal)))
    for (Word &value : values)
      add(*nameOf(--columns), value);
}

void markDumps(llvm::MutableArrayRef<Mention> mentions) {
  while (!mentions.empty()) {
    std::size_t count = 1;
    std::set<llvm::StringRef> names{mentions.front().name};
    for (; count < mentions.size() && mentions[count].line <= mentions[count - 1].line + maxGap;
         ++count)
      names.insert(mentions[count].name);
    for (Mention &mention : mentions.take_front(count))
      mention.isInDump = names.size() >= minDumpSize;
    mentions = mentions.drop_front(count);
  }
}

/// A handler may print its own link register beside the one that was stacked.
void separateToken(std::vector<Mention> &mentions, const Architecture &abi) {
  const Microcontroller *chip = abi.microcontroller;
  if (!chip)
    return;
  std::vector<Mention *> links;
  for (Mention &mention : mentions)
    if (mention.name == abi.registers[abi.returnAddress].name)
      links.push_back(&mention);
  const auto isToken = [&](const Mention *link) { return chip->frameOf(link->value).has_value(); };
  if (llvm::all_of(links, isToken))
    return;
  for (Mention *link : llvm::make_filter_range(links, isToken))
    link->name = logged::token;
}

/// Where there are two frame pointers and the log names one by its number, "fp" is the other:
///
///     R4: 00000004 R5: 00000005 R6: 00000006  FP: 20002f18 ... R11: 0000000b
void settleFramePointer(std::vector<Mention> &mentions, const Architecture &abi) {
  const auto isNumbered = [&](llvm::StringRef name) {
    return llvm::any_of(
        mentions, [&](const Mention &each) { return each.name == name && !each.isFramePointer; });
  };
  llvm::StringRef other;
  for (const Register reg : abi.framePointers)
    if (other.empty() && !isNumbered(abi.registers[reg].name))
      other = abi.registers[reg].name;
  for (Mention &mention : mentions)
    if (mention.isFramePointer && !other.empty() && isNumbered(mention.name))
      mention.name = other;
}

std::vector<Mention> mentionsIn(llvm::MutableArrayRef<Line> lines, const RegisterNames &names) {
  Scanner scanner(names);
  for (auto [index, line] : llvm::enumerate(lines)) {
    if (index != 0)
      scanner.scanTable(lines[index - 1], line);
    scanner.scan(line);
  }
  markDumps(scanner.mentions);
  return std::move(scanner.mentions);
}

std::pair<bool, Rank> weight(const Mention &mention) { return {mention.isInDump, mention.rank}; }

} // namespace

RegisterNames::RegisterNames(const Architecture &architecture) : architecture(architecture) {
  std::vector<llvm::StringRef> own{logged::programCounter, logged::linkedPc, logged::linkedLink,
                                   logged::bias};
  for (const RegisterInfo &reg : architecture.registers)
    if (reg.size == architecture.pointerSize)
      own.emplace_back(reg.name);
  if (architecture.coreRegisters.compressedFlag != 0)
    own.emplace_back(logged::status);
  if (architecture.microcontroller)
    own.insert(own.end(), {logged::mainStack, logged::token});
  llvm::append_range(own, llvm::make_first_range(architecture.logNames.faultRegisters));
  for (const llvm::StringRef name : own)
    usual[squeezed(name)] = name;
  const std::string &returnAddress = architecture.registers[architecture.returnAddress].name;
  if (architecture.hasLinkRegister())
    usual.try_emplace("lr", returnAddress);
  else
    usual[returnAddress] = logged::programCounter;
  usual.try_emplace("sp", architecture.registers[architecture.stackPointer].name);
  for (const auto &[spelling, name] : synonyms)
    if (llvm::is_contained(own, name))
      usual.try_emplace(spelling, name.str());
  for (const auto &[spelling, name] : architecture.logNames.synonyms)
    usual[spelling] = name;
}

llvm::StringRef RegisterNames::find(llvm::StringRef spelling) const {
  const auto found = usual.find(squeezed(spelling));
  return found == usual.end() ? llvm::StringRef() : found->second;
}

std::vector<RegisterDump> findRegisterDumps(llvm::MutableArrayRef<Line> lines,
                                            const RegisterNames &names) {
  const std::vector<Mention> mentions = mentionsIn(lines, names);
  const bool hasPc = llvm::any_of(
      mentions, [](const Mention &each) { return each.name == logged::programCounter; });
  const llvm::StringRef pcName = hasPc ? logged::programCounter : logged::linkedPc;
  std::pair best(false, Rank::Qualified);
  for (const Mention &mention : mentions)
    if (mention.name == pcName)
      best = std::max(best, weight(mention));

  std::vector<RegisterDump> dumps;
  for (llvm::ArrayRef<Mention> rest = mentions; !rest.empty();) {
    std::optional<Address> pc;
    std::size_t count = 0;
    for (; count < rest.size(); ++count) {
      const Mention &next = rest[count];
      // One dump may follow another at once, and then starts as that did.
      if (count != 0 && (next.line > rest[count - 1].line + maxGap ||
                         (pc && next.line != rest[count - 1].line && next.name == rest[0].name &&
                          next.rank == rest[0].rank)))
        break;
      if (!pc && next.name == pcName && weight(next) == best)
        pc = next.value;
    }
    if (pc)
      dumps.push_back({rest[0].line, rest[count - 1].line, *pc});
    rest = rest.drop_front(count);
  }
  return dumps;
}

llvm::Error readRegisters(llvm::MutableArrayRef<Line> lines, const RegisterNames &names,
                          NamedValues &values, std::vector<std::string> &warnings) {
  std::vector<Mention> mentions = mentionsIn(lines, names);
  separateToken(mentions, names.architecture);
  settleFramePointer(mentions, names.architecture);

  std::map<llvm::StringRef, std::vector<Mention>> byName;
  for (const Mention &mention : mentions)
    if (!values.contains(mention.name))
      byName[mention.name].push_back(mention);
  // The pc comes first, since it tells best that there are two faults.
  std::vector<llvm::StringRef> order{logged::programCounter};
  llvm::append_range(order, llvm::make_first_range(byName));
  for (const llvm::StringRef name : order) {
    const std::vector<Mention> &all = byName[name];
    if (all.empty())
      continue;
    const Mention &best = *std::ranges::max_element(all, {}, weight);
    const auto rival = std::ranges::find_if(all, [&](const Mention &other) {
      return weight(other) == weight(best) && other.value != best.value;
    });
    if (rival == all.end()) {
      values.emplace(name, best.value);
      continue;
    }
    const std::string conflict =
        llvm::formatv("{0} is ambiguous: it is {1} on line {2} and {3} on line {4}", name,
                      hex(best.value), best.line, hex(rival->value), rival->line);
    if (name == logged::programCounter || name == names.find("sp") || name == names.find("lr"))
      return makeError(conflict + "; keep one fault in the log, or choose with --register " + name +
                       "=VALUE");
    warnings.push_back(conflict + ", so it is left out");
  }
  return llvm::Error::success();
}

} // namespace clew
