#include "unwinders/plans/rule.h"

#include "disasm/support/byte_writer.h"
#include "unwinders/plans/basis.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/Dwarf.h>

#include <algorithm>
#include <array>

namespace clew {
namespace {

struct Wording {
  llvm::StringRef keyword;
  llvm::StringRef clause;
};

const Wording &wordingOf(Reason reason) {
  static const std::array<Wording, 13> wordings = {{
      {"none", "it is known"},
      {"outermost", "this is the first frame of its thread, and has no caller"},
      {"unreached", "no known path reaches this code, and no reading of it could be confirmed"},
      {"stack-pointer-lost", "no register or stack slot still holds the caller's stack pointer"},
      {"return-address-lost", "the return address was overwritten without being saved"},
      {"depends-on-flags", "the frame here depends on the condition flags"},
      {"contradictory", "every way out of this code contradicts its being entered by a call"},
      {"too-large", "the function is past the limit on size"},
      {"inexpressible", "the table uses a DWARF expression that Clew does not read"},
      {"no-code", "there is no code here and no call led here, so the stack is probably smashed"},
      {"no-way-out", "this code has no known entry, and no return can be reached from here"},
      {"bad-return-address", "no call here can have led to the frame below, so this is no frame"},
      {"other-mode", "this handles an exception, and the interrupted mode's registers are banked"},
  }};
  return wordings.at(static_cast<std::size_t>(reason));
}

const Wording &wordingOf(Basis basis) {
  static const std::array<Wording, 11> wordings = {{
      {"proved", "it follows from the code"},
      {"given", "it was given"},
      {"gap-reading", "no known path reaches this code, and no way out confirms how it is entered"},
      {"dead-call", "two paths disagreed, and a call on one of them was guessed never to return"},
      {"pop-split", "the code does not settle how much an earlier callee pops"},
      {"pop-by-alignment", "an earlier callee is taken to pop a word, to align the next call"},
      {"open-depth", "nothing in the code confirms how many arguments are on the stack"},
      {"frame-pointer", "nothing can be proved, but the frame pointer checks out"},
      {"likely-call", "there is no code here, and the latest call went elsewhere"},
      {"scan", "a word on the stack looks like a return address"},
      {"vector-length", "the length of a vector is not known, and only this one leads on"},
  }};
  return wordings.at(static_cast<std::size_t>(basis));
}

std::string plus(std::int32_t offset) {
  return offset == 0 ? "" : (offset > 0 ? "+" : "") + std::to_string(offset);
}

std::string describe(const Location &location, const Architecture &architecture) {
  switch (location.kind) {
  case Location::Kind::InRegister:
    return architecture.registers[location.base].name;
  case Location::Kind::AtCfa:
    return "[cfa" + plus(location.offset) + "]";
  case Location::Kind::AtRegister:
    return "[" + architecture.registers[location.base].name + plus(location.offset) + "]";
  case Location::Kind::Lost:
    return "lost";
  default:
    return "computed";
  }
}

std::string readingOfGranules(const Architecture &architecture) {
  ByteWriter out({});
  out.pushRegister(architecture.registers[architecture.vectorGranules].dwarfNumber, 0);
  return llvm::toStringRef(out.take()).str();
}

} // namespace

llvm::StringRef describe(Reason reason) { return wordingOf(reason).clause; }

llvm::StringRef keyword(Reason reason) { return wordingOf(reason).keyword; }

llvm::StringRef describe(Basis basis) { return wordingOf(basis).clause; }

llvm::StringRef keyword(Basis basis) { return wordingOf(basis).keyword; }

Rule Rule::atEntry(const Architecture &architecture) {
  const auto pushed = static_cast<std::int32_t>(architecture.pushedByCall);
  return {.cfa = {.base = architecture.stackPointer, .offset = pushed},
          .returnAddress = architecture.hasLinkRegister()
                               ? Location{Location::Kind::InRegister, architecture.returnAddress}
                               : Location{Location::Kind::AtCfa, noRegister, -pushed}};
}

std::size_t RuleHash::operator()(const Rule &rule) const {
  std::size_t hash = (std::size_t(rule.cfa.offset) << 8 | rule.cfa.base) * 31 +
                     std::size_t(rule.returnAddress.offset);
  for (const SavedRegister &saved : rule.saved)
    hash = hash * 31 + (std::size_t(saved.location.offset) << 8 | saved.reg);
  return rule.expressions.empty() ? hash : hash ^ std::hash<std::string>()(rule.expressions[0]);
}

std::int32_t Rule::addExpression(llvm::StringRef operations) {
  expressions.push_back(operations.str());
  return static_cast<std::int32_t>(expressions.size() - 1);
}

bool Rule::listsLink(const Architecture &architecture) const {
  return std::ranges::find(saved, architecture.returnAddress, &SavedRegister::reg) != saved.end();
}

bool Rule::isTrapFrame(const Architecture &architecture) const {
  return isSignalFrame &&
         std::ranges::find(saved, architecture.trapLink, &SavedRegister::reg) != saved.end();
}

bool Rule::isScalable(const Architecture &architecture) const {
  return givesCaller() && cfa.isExpression && architecture.vectorGranules != noRegister &&
         llvm::StringRef(expressions[cfa.offset]).contains(readingOfGranules(architecture));
}

Rule Rule::withGranules(std::uint64_t granules, const Architecture &architecture) const {
  Rule rule = *this;
  if (!isScalable(architecture))
    return rule;
  ByteWriter constant({});
  constant.u8(llvm::dwarf::DW_OP_constu);
  constant.uleb(granules);
  const std::string reading = readingOfGranules(architecture);
  std::string &operations = rule.expressions[cfa.offset];
  operations.replace(operations.find(reading), reading.size(), llvm::toStringRef(constant.take()));
  return rule;
}

Location Rule::locationOf(Register reg) const {
  const auto *found = std::ranges::find(saved, reg, &SavedRegister::reg);
  return found == saved.end() ? Location{Location::Kind::InRegister, reg} : found->location;
}

std::string describe(const Rule &rule, const Architecture &architecture) {
  if (!rule.givesCaller())
    return (rule.unknown == Reason::Outermost ? "none: " : "unknown: ") +
           describe(rule.unknown).str();
  std::string cfa = rule.cfa.isExpression
                        ? "computed"
                        : architecture.registers[rule.cfa.base].name + plus(rule.cfa.offset);
  if (rule.cfa.isIndirect)
    cfa = "[" + cfa + "]" + plus(rule.cfa.addend);
  std::string text = "cfa=" + cfa + " ra=" + describe(rule.returnAddress, architecture);
  if (rule.isSigned)
    text += " (signed)";
  for (const SavedRegister &saved : rule.saved)
    text +=
        " " + architecture.registers[saved.reg].name + "=" + describe(saved.location, architecture);
  return text;
}

} // namespace clew
