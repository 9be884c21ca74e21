// A Cortex-M's vector table is the initial stack pointer, then a Thumb pointer or zero for each
// exception.
#include "disasm/formats/flat/firmware.h"

#include <llvm/ADT/MapVector.h>

namespace clew {
namespace {

/// As CMSIS has them. Vendors keep checksums and such in the vectors that have no name.
constexpr std::array<llvm::StringRef, 16> systemVectors{
    "", "Reset", "NMI", "HardFault", "MemManage", "BusFault", "UsageFault", "SecureFault",
    "", "",      "",    "SVC",       "DebugMon",  "",         "PendSV",     "SysTick"};
constexpr unsigned reset = 1;
constexpr unsigned hardFault = 3;
constexpr unsigned secureFault = 7;
constexpr unsigned maxVectors = 512;
/// The least that VTOR allows.
constexpr Address tableAlignment = 128;

using Numbers = llvm::SmallVector<unsigned, 1>;

std::string nameOf(const Numbers &numbers, bool isMostShared) {
  unsigned number = numbers.front();
  if (number != reset && numbers.size() > 1 && isMostShared && numbers.back() > secureFault)
    return "Default_Handler";
  if (number != reset && llvm::is_contained(numbers, hardFault))
    number = hardFault;
  return (number < systemVectors.size() ? systemVectors[number].str()
                                        : "IRQ" + std::to_string(number - systemVectors.size())) +
         "_Handler";
}

std::optional<VectorTable> readTable(const Image &image, const Region &region, Address start) {
  const std::uint64_t stack = image.readInteger(start, 4).value_or(0);
  if (stack == 0 || stack % 4 != 0)
    return std::nullopt;
  llvm::MapVector<Address, Numbers> vectorsOf;
  Address limit = std::min(region.range().end, start + (Address{4} * maxVectors));
  Address end = start;
  for (unsigned number = reset; start + (Address{4} * (number + 1)) <= limit; ++number) {
    const Address slot = start + (Address{4} * number);
    const Address pointer = image.readInteger(slot, 4).value_or(0);
    const bool isReserved = number < systemVectors.size() && systemVectors[number].empty();
    const bool isHandler = !isReserved && pointer % 2 == 1 && image.isCode(pointer - 1) &&
                           !AddressRange{start, slot + 4}.contains(pointer - 1);
    if (isHandler) {
      vectorsOf[pointer - 1].push_back(number);
      limit = pointer > start ? std::min(limit, pointer - 1) : limit;
    } else if (isReserved || number == secureFault) {
      continue;
    } else if (pointer != 0 || number == reset) {
      break;
    }
    end = slot + 4;
  }
  if (vectorsOf.empty())
    return std::nullopt;

  VectorTable table{{start, end}};
  const auto mostShared = std::ranges::max_element(
      vectorsOf, {}, [](const auto &entry) { return entry.second.size(); });
  for (const auto &[address, numbers] : vectorsOf)
    table.handlers.push_back(
        {{address, Mode::Compressed}, nameOf(numbers, address == mostShared->first)});
  return table;
}

/// Any list of functions may pass for a short table, so one that is not first must be complete.
bool isConvincing(const Image &image, const VectorTable &table) {
  const Address start = table.range.start;
  if (&image.regions.front() == image.regionAt(start) && start == image.regions.front().start)
    return true;
  if (table.handlers.front().start == image.entryPoint && table.handlers.size() > 1)
    return true;
  const auto word = [&](unsigned number) {
    return image.readInteger(start + (Address{4} * number), 4).value_or(0);
  };
  return table.range.size() >= 4 * systemVectors.size() && word(hardFault) != 0 &&
         !image.regionAt(word(0) - 1);
}

} // namespace

std::vector<VectorTable> findVectors(const Image &image) {
  std::vector<VectorTable> tables;
  for (const Region &region : image.regions)
    for (Address at = llvm::alignTo(region.start, tableAlignment); at < region.range().end;
         at += tableAlignment)
      if (std::optional<VectorTable> table = readTable(image, region, at);
          table && isConvincing(image, *table)) {
        at = llvm::alignDown(table->range.end - 1, tableAlignment);
        tables.push_back(std::move(*table));
      }
  return tables;
}

} // namespace clew
