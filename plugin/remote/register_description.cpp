#include "plugin/remote/register_description.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <array>
#include <vector>

namespace clew::remote {
namespace {

/// A register's number in the protocol is its position in the list.
struct RemoteRegister {
  std::string name;
  unsigned dwarf = 0;
  std::string alias;
  /// LLDB's name for its role, such as "sp" or "arg1".
  std::string role;
  bool isFloat = false;
  llvm::StringRef group = "general";
  /// Where a core keeps it, in words from the pc.
  std::optional<int> inCore;
};

std::vector<RemoteRegister> mipsRegisters(unsigned bits) {
  // LLDB's MIPS support finds registers by these names: `r16`, not `s0`.
  std::vector<RemoteRegister> registers(32);
  llvm::SmallVector<llvm::StringRef, 32> aliases;
  llvm::StringRef(bits == 32 ? "zero at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7"
                             : "zero at v0 v1 a0 a1 a2 a3 a4 a5 a6 a7 t0 t1 t2 t3")
      .split(aliases, ' ');
  llvm::StringRef("s0 s1 s2 s3 s4 s5 s6 s7 t8 t9 k0 k1 gp sp fp ra").split(aliases, ' ');
  for (unsigned number = 0; number < 32; ++number)
    registers[number] = {.name = "r" + std::to_string(number),
                         .dwarf = number,
                         .alias = aliases[number].str(),
                         .inCore = static_cast<int>(number) - 34};
  for (unsigned argument = 1; argument <= (bits == 32 ? 4U : 8U); ++argument)
    registers[3 + argument].role = "arg" + std::to_string(argument);
  for (unsigned number : {29, 30, 31})
    registers[number].role = registers[number].alias;

  // Compilers number f0-f31 from 32, while LLDB gives 32-37 to the six registers below. So those
  // get numbers that nothing uses, since LLDB would fill in its own for any left out.
  constexpr unsigned firstFloat = 32;
  unsigned unused = 1000;
  registers.push_back({.name = "sr", .dwarf = unused++, .role = "flags", .inCore = 2});
  registers.push_back({.name = "lo", .dwarf = 65, .inCore = -2});
  registers.push_back({.name = "hi", .dwarf = 64, .inCore = -1});
  registers.push_back({.name = "bad", .dwarf = unused++, .inCore = 1});
  registers.push_back({.name = "cause", .dwarf = unused++, .inCore = 3});
  registers.push_back({.name = "pc", .dwarf = unused++, .role = "pc", .inCore = 0});
  for (unsigned number = 0; number < 32; ++number)
    registers.push_back({.name = "f" + std::to_string(number),
                         .dwarf = firstFloat + number,
                         .isFloat = true,
                         .group = "float"});
  registers.push_back({.name = "fcsr", .dwarf = unused++, .group = "float"});
  registers.push_back({.name = "fir", .dwarf = unused, .group = "float"});
  return registers;
}

std::vector<RemoteRegister> riscvRegisters(unsigned /*bits*/) {
  std::vector<RemoteRegister> registers;
  for (const llvm::StringRef name :
       llvm::split("zero ra sp gp tp t0 t1 t2 fp s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 "
                   "s9 s10 s11 t3 t4 t5 t6 pc",
                   ' '))
    registers.push_back(
        {.name = name.str(),
         .dwarf = name == "pc" ? 1000 : static_cast<unsigned>(registers.size()),
         .role = llvm::is_contained({"ra", "sp", "fp", "pc"}, name) ? name.str() : ""});
  return registers;
}

struct Layout {
  llvm::StringRef triplePrefix;
  unsigned bits;
  std::vector<RemoteRegister> (*registers)(unsigned bits);
};
constexpr std::array layouts{Layout{"mips64", 64, mipsRegisters}, Layout{"mips", 32, mipsRegisters},
                             Layout{"riscv64", 64, riscvRegisters},
                             Layout{"riscv32", 32, riscvRegisters}};

std::string toXml(const Layout &layout) {
  std::string xml;
  llvm::raw_string_ostream out(xml);
  out << "<?xml version='1.0'?>\n<target version='1.0'>\n<feature name='clew.registers'>\n";
  const std::vector<RemoteRegister> registers = layout.registers(layout.bits);
  for (const auto &[number, reg] : llvm::enumerate(registers)) {
    out << llvm::formatv(
        "<reg name='{0}' regnum='{1}' bitsize='{2}' offset='{3}' group='{4}' "
        "dwarf_regnum='{5}' ehframe_regnum='{5}' {6}",
        reg.name, number, layout.bits, number * layout.bits / 8, reg.group, reg.dwarf,
        reg.isFloat ? "encoding='ieee754' format='float'" : "encoding='uint' format='hex'");
    if (!reg.alias.empty())
      out << " altname='" << reg.alias << "'";
    if (!reg.role.empty())
      out << " generic='" << reg.role << "'";
    out << "/>\n";
  }
  out << "</feature>\n</target>\n";
  return xml;
}

const Layout *findLayout(llvm::StringRef triple) {
  const auto *found = llvm::find_if(
      layouts, [&](const Layout &layout) { return triple.starts_with(layout.triplePrefix); });
  return found == layouts.end() ? nullptr : found;
}

} // namespace

std::optional<std::string> describeRegisters(llvm::StringRef triple) {
  const Layout *layout = findLayout(triple);
  return layout ? std::optional(toXml(*layout)) : std::nullopt;
}

std::vector<std::optional<unsigned>> dwarfNumbersOfRegisters(llvm::StringRef triple) {
  std::vector<std::optional<unsigned>> numbers;
  if (const Layout *layout = findLayout(triple))
    for (const RemoteRegister &reg : layout->registers(layout->bits))
      numbers.push_back(reg.role == "pc" ? std::nullopt : std::optional(reg.dwarf));
  return numbers;
}

bool lldbLacksRegisters(llvm::StringRef triple) { return triple.starts_with("mips"); }

std::vector<unsigned> coreWordsOfRegisters(llvm::StringRef triple, unsigned wordOfPc) {
  std::vector<unsigned> words;
  if (const Layout *layout = findLayout(triple))
    for (const RemoteRegister &reg : layout->registers(layout->bits))
      if (reg.inCore)
        words.push_back(wordOfPc + *reg.inCore);
  return words;
}

} // namespace clew::remote
