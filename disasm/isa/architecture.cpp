#include "disasm/isa/architecture.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <numeric>

namespace clew {

std::vector<unsigned> CoreRegisters::consecutive(unsigned first, unsigned count) {
  std::vector<unsigned> words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

std::optional<Register> Architecture::fromDwarf(unsigned number) const {
  const auto found = std::ranges::find(registers, number, &RegisterInfo::dwarfNumber);
  if (found == registers.end())
    return std::nullopt;
  return static_cast<Register>(found - registers.begin());
}

void Architecture::addRegisters(llvm::StringRef names, unsigned firstDwarfNumber, unsigned size) {
  for (const llvm::StringRef each : llvm::split(names, ' '))
    registers.push_back({each.str(), static_cast<std::uint16_t>(firstDwarfNumber++),
                         static_cast<std::uint8_t>(size)});
}

Address Architecture::signatureBitsFor(Address address) const {
  if (addressWidths.empty())
    return 0;
  const bool isHigh = address >> 63 != 0;
  const unsigned used = std::bit_width(isHigh ? ~address : address);
  const auto width = std::ranges::find_if(
      addressWidths, [&](unsigned each) { return isHigh ? each >= used : each == used; });
  return ~Address{0} << (width == addressWidths.end() ? addressWidths.back() : *width);
}

} // namespace clew
