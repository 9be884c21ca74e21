#include "unwinders/process/log/producers.h"

#include "disasm/support/text.h"
#include "unwinders/process/log/logged_registers.h"

#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

namespace clew {
namespace {

/// A regular expression, tried only on short lines that have a `hint` in them.
class Layout {
public:
  Layout(llvm::StringRef hint, llvm::StringRef expression) : hint(hint), expression(expression) {}

  bool matches(llvm::StringRef line) {
    constexpr std::size_t longestLine = 400;
    return line.size() <= longestLine && line.contains(hint) && expression.match(line, &groups);
  }
  Address number(std::size_t group, unsigned radix = 16) const {
    Address value = 0;
    llvm::to_integer(groups[group], value, radix);
    return value;
  }
  /// Puts `plain` in the place of a group in the line that matched.
  void replace(std::string &line, std::size_t group, const std::string &plain) const {
    line.replace(groups[group].data() - line.data(), groups[group].size(), plain);
  }

  llvm::SmallVector<llvm::StringRef, 8> groups;

private:
  llvm::StringRef hint;
  llvm::Regex expression;
};

std::string assignment(llvm::StringRef name, Address value) {
  return " " + name.str() + "=" + hex(value) + " ";
}

/// What follows an oops's own trace is the user's registers, or the same ones again.
void blankKernelTraces(Text &text) {
  const auto isHeading = [](llvm::StringRef line) {
    return line.contains("Tainted: ") || line.contains("Not tainted");
  };
  Layout extra(": 0x", "(^|[] ])(PC|LR|SP|IP|FP|[RX][0-9]+): 0x[0-9a-f]+:$");
  bool isInOops = false;
  bool isInTrace = false;
  for (std::string &line : text) {
    const llvm::StringRef words = line;
    isInOops |= isHeading(line);
    isInTrace = !isHeading(line) && !words.contains(": segfault at ") &&
                !words.contains("Kernel Offset") &&
                (isInTrace || (isInOops && (words.contains_insensitive("call trace:") ||
                                            words.contains("---[ end trace"))));
    if (isInTrace || words.contains(" information: ") || extra.matches(line))
      line.clear();
  }
}

/// Linux names its own code:
///
///     RIP: 0010:memcpy+0x12/0x30      pc : memcpy+0x12/0x30       PC is at memcpy+0x12/0x30
void resolveSymbols(Text &text, const Image &program, std::vector<std::string> &warnings) {
  Layout offset("Kernel Offset", "Kernel Offset: 0x([0-9a-f]+) from");
  Layout named(
      "/0x", "(^|[^A-Za-z])((RIP|EIP|PC|pc|epc|LR|lr|ra) *(:|is at)) *([[<]*[0-9a-f]{8,16}[]>]* +)*"
             "(([A-Za-z_][A-Za-z0-9_.$]*)\\+0x([0-9a-f]+)/0x([0-9a-f]+))");
  std::string bias;
  // The offset comes last in a report.
  for (std::string &line : llvm::reverse(text)) {
    if (offset.matches(line))
      bias = assignment(logged::bias, offset.number(1));
    if (!named.matches(line))
      continue;
    const Symbol *found = nullptr;
    const auto excess = [&](const Symbol &symbol) { return named.number(9) - symbol.size; };
    for (const Symbol &symbol : program.symbols)
      if (symbol.name == named.groups[7] && (!found || excess(symbol) < excess(*found)))
        found = &symbol;
    const bool isPc = !llvm::is_contained({"LR", "lr", "ra"}, named.groups[3]);
    if (!found && isPc)
      warnings.push_back("the fault is in " + named.groups[7].str() +
                         ", which the program does not have; is it in a module?");
    named.replace(line, 6,
                  !found ? ""
                         : ";" +
                               assignment(isPc ? logged::linkedPc : logged::linkedLink,
                                          found->start.address + named.number(8)) +
                               bias);
  }
}

/// Of a program's fault, Linux tells the mapping that the pc is in:
///
///     segfault at 0 ip 000055d0c6a3 sp 00007ffd5a10 error 4 in prog[55d0c000+1000]
void placeProgram(std::string &line, Layout &mapping, const ImageFile &program,
                  llvm::StringRef path, std::vector<std::string> &warnings) {
  if (!mapping.matches(line))
    return;
  const auto isIt = [&](const ElfSegment &segment) {
    return segment.type == llvm::ELF::PT_LOAD && segment.isCode() &&
           (llvm::sys::path::filename(path).starts_with(mapping.groups[1]) ||
            llvm::alignTo(segment.range().end, pageSize) -
                    llvm::alignDown(segment.address, pageSize) ==
                mapping.number(4));
  };
  const auto code = llvm::find_if(program.elf.segments, isIt);
  if (code == program.elf.segments.end())
    warnings.push_back("the fault is in " + mapping.groups[1].str() + "; give that file");
  mapping.replace(
      line, 0,
      code == program.elf.segments.end()
          ? ""
          : assignment(logged::bias, mapping.number(3) - llvm::alignDown(code->address, pageSize)));
}

} // namespace

std::vector<std::string> rewriteKnownLayouts(Text &text, const ImageFile &program,
                                             llvm::StringRef path) {
  std::vector<std::string> warnings;
  blankKernelTraces(text);
  // RSP: 0018:ffffc90000013e08
  Layout segment("P", "(^|[^A-Za-z])[RE][IS]P:? ([0-9a-f]{4}:)");
  // $ 4   : 00000004 00000005 00000006 00000007
  Layout numbered("$", R"((\$ ?([0-9]+) +:)( +[0-9a-f]{8,16})+)");
  Layout mapping("[", R"( in ([^[ ]+)\[([0-9a-f]+,)?([0-9a-f]+)\+([0-9a-f]+)\])");
  // U-Boot moves itself, and prints the pc both as it is and as it was linked.
  Layout linked("reloc", "(reloc pc|elr|EPC) ?: [[<]*([0-9a-f]{8,16})");
  Layout decimal("mcause: ", "mcause: ([0-9]+),");
  const Architecture &abi = program.architecture;
  for (std::string &line : text) {
    while (segment.matches(line))
      segment.replace(line, 2, "");
    if (numbered.matches(line)) {
      std::string plain;
      llvm::SmallVector<llvm::StringRef, 4> values;
      numbered.groups[0]
          .drop_front(numbered.groups[1].size())
          .split(values, ' ', -1, /*KeepEmpty=*/false);
      for (const auto [index, value] : llvm::enumerate(values))
        if (const Address reg = numbered.number(2, 10) + index; reg < abi.registers.size())
          plain += " " + abi.registers[reg].name + "=" + value.str();
      numbered.replace(line, 0, plain);
    }
    placeProgram(line, mapping, program, path, warnings);
    if (linked.matches(line))
      line = assignment(logged::linkedPc, linked.number(2));
    if (decimal.matches(line))
      decimal.replace(line, 1, hex(decimal.number(1, 10)));
  }
  resolveSymbols(text, program, warnings);
  return warnings;
}

} // namespace clew
