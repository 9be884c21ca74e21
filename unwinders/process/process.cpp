#include "unwinders/process/process.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/DataExtractor.h>

#include <algorithm>

namespace clew {

std::optional<RegisterValues> registersInStatus(llvm::StringRef words, const CodeFormat &format) {
  const Architecture &abi = format.architecture;
  const llvm::DataExtractor data(words, !format.isBigEndian, abi.pointerSize);
  const auto wordAt = [&](std::uint64_t index) -> std::optional<std::uint64_t> {
    std::uint64_t offset = index * abi.pointerSize;
    return data.isValidOffsetForAddress(offset) ? std::optional(data.getAddress(&offset))
                                                : std::nullopt;
  };
  const CoreRegisters &layout = abi.coreRegisters;
  const std::optional<Address> pc = wordAt(layout.programCounter);
  if (!pc)
    return std::nullopt;
  RegisterValues registers;
  for (const auto &[reg, index] : llvm::enumerate(layout.general))
    registers.set(reg, wordAt(index));
  registers.pc = abi.codeAddress(*pc);
  if ((wordAt(layout.status).value_or(0) & layout.compressedFlag) != 0)
    registers.pc.mode = Mode::Compressed;
  return registers;
}

const LoadedModule *Process::moduleAt(Address address) const {
  const auto found = std::ranges::find_if(modules, [&](const LoadedModule &module) {
    return module.range.contains(address) &&
           (module.pieces.empty() || holds(module.pieces, address));
  });
  return found == modules.end() ? nullptr : &*found;
}

std::uint32_t Process::processorFlagsAt(Address address) const {
  const LoadedModule *module = moduleAt(address);
  return module ? module->processorFlags.value_or(processorFlags) : processorFlags;
}

} // namespace clew
