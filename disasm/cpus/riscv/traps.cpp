// What start-up code tells the CPU, and what the CPU tells a trap's handler.
#include "disasm/cpus/riscv/riscv.h"
#include "disasm/isa/encoding.h"
#include "disasm/support/text.h"

#include <llvm/Support/Endian.h>

namespace clew::riscv {
namespace {

constexpr unsigned maxVectors = 256;
/// How far before its use an address may be put together.
constexpr std::size_t maxLeadIn = 32;

InstructionBits wordAt(llvm::ArrayRef<std::uint8_t> code, std::size_t offset) {
  return {offset < code.size() && code.size() - offset >= 4
              ? llvm::support::endian::read32le(&code[offset])
              : 0};
}

/// What `reg` holds at `end`, if the straight code from `offset` on starts by giving it an address:
///
///     auipc t0, %hi(vectors); addi t0, t0, %lo(vectors); ori t0, t0, 1
std::optional<Address> addressIn(unsigned reg, llvm::ArrayRef<std::uint8_t> code, Address start,
                                 std::size_t offset, std::size_t end) {
  std::map<unsigned, Address> known;
  while (offset < end) {
    InstructionBits bits = wordAt(code, offset);
    const unsigned size = bits.field(1, 0) == 3 ? 4 : 2;
    bits.word = size == 4 ? bits.word : expand(bits.word, false);
    const unsigned target = bits.field(11, 7);
    const auto source = known.find(bits.field(19, 15));
    if (bits.field(4, 0) == 0x17)
      known[target] = (bits.bit(5) ? 0 : start + offset) + (bits.signedField(31, 12) << 12);
    else if (bits.field(6, 0) == 0x13 && source != known.end() && bits.field(14, 12) == 0)
      known[target] = source->second + bits.signedField(31, 20);
    else if (bits.field(6, 0) == 0x13 && source != known.end() && bits.field(14, 12) == 6)
      known[target] = source->second | bits.signedField(31, 20);
    else if (known.empty())
      return std::nullopt;
    else if (bits.field(6, 0) != 0x23)
      known.erase(target);
    offset += size;
  }
  return offset == end && known.contains(reg) ? std::optional(known[reg]) : std::nullopt;
}

} // namespace

Landmarks findLandmarks(llvm::ArrayRef<std::uint8_t> code, Address start) {
  constexpr std::uint32_t sourceBits = 31 << 15;
  constexpr std::uint32_t writeMtvec = 0x30501073;
  constexpr std::uint32_t addToGp = 0x18193;
  Landmarks found;
  for (std::size_t offset = 0; offset < code.size(); offset += 2) {
    const InstructionBits bits = wordAt(code, offset);
    if (bits.field(19, 0) == addToGp && offset >= 4 && !found.globalPointer)
      found.globalPointer = addressIn(gp, code, start, offset - 4, offset + 4);
    if ((bits.word & ~sourceBits) != writeMtvec)
      continue;
    std::optional<Address> vector;
    for (std::size_t back = 2; !vector && back <= std::min(offset, maxLeadIn); back += 2)
      vector = addressIn(bits.field(19, 15), code, start, offset - back, offset);
    // The low bits say whether it is a handler, or a table with a jump for each cause.
    if (vector)
      found.trapVectors.push_back({*vector & ~Address{3}, (*vector & 1) != 0 ? maxVectors : 1});
  }
  return found;
}

std::vector<std::string> describeFault(LogNames::Reader read) {
  struct Cause {
    const char *words = nullptr;
    bool hasAddress = true;
  };
  static constexpr auto causes = std::to_array<Cause>({{"a jump to a misaligned address"},
                                                       {"an instruction access fault"},
                                                       {"an illegal instruction", false},
                                                       {"a breakpoint", false},
                                                       {"a misaligned load"},
                                                       {"a load access fault"},
                                                       {"a misaligned store"},
                                                       {"a store access fault"},
                                                       {"an ecall from user mode", false},
                                                       {"an ecall from supervisor mode", false},
                                                       {},
                                                       {"an ecall from machine mode", false},
                                                       {"an instruction page fault"},
                                                       {"a load page fault"},
                                                       {},
                                                       {"a store page fault"}});
  const std::optional<std::uint64_t> cause = read("mcause");
  if (!cause)
    return {};
  // Some interrupt controllers keep other things in the bits between.
  const std::uint64_t code = *cause & 0xfff;
  if (*cause >> 63 != 0 || *cause >> 31 == 1)
    return {"interrupt " + std::to_string(code)};
  if (code >= causes.size() || !causes[code].words)
    return {"exception " + std::to_string(code)};
  const std::optional<std::uint64_t> address =
      causes[code].hasAddress ? read("mtval") : std::nullopt;
  return {causes[code].words + (address ? " at " + hex(*address) : "")};
}

} // namespace clew::riscv
