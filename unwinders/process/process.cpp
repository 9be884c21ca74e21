#include "unwinders/process/process.h"

#include <algorithm>

namespace clew {

const LoadedModule *Process::moduleAt(Address address) const {
  const auto found = std::ranges::find_if(
      modules, [&](const LoadedModule &module) { return module.range.contains(address); });
  return found == modules.end() ? nullptr : &*found;
}

std::uint32_t Process::processorFlagsAt(Address address) const {
  const LoadedModule *module = moduleAt(address);
  return module ? module->processorFlags.value_or(processorFlags) : processorFlags;
}

} // namespace clew
