#include "disasm/image/described_code.h"

#include "disasm/crash_guard.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>

namespace clew {

std::vector<AddressRange> readDescribedCode(const Image &image) {
  std::vector<AddressRange> ranges;
  std::unique_ptr<llvm::DWARFContext> context;
  const auto read = [&](const llvm::object::ObjectFile &object) {
    context =
        llvm::DWARFContext::create(object, llvm::DWARFContext::ProcessDebugRelocations::Ignore,
                                   nullptr, "", llvm::consumeError, llvm::consumeError);
    for (const auto &unit : context->compile_units())
      if (const auto covered = llvm::expectedToOptional(unit->collectAddressRanges()))
        for (const llvm::DWARFAddressRange &range : *covered)
          // The linker leaves the functions that it drops at address zero.
          if (range.LowPC != 0 && range.LowPC < range.HighPC)
            ranges.push_back({image.architecture.codeAddress(range.LowPC).address, range.HighPC});
  };
  for (const llvm::object::ObjectFile *object : {image.debugObject.get(), image.object.get()})
    if (object && ranges.empty() &&
        llvm::any_of(object->sections(), std::mem_fn(&llvm::object::SectionRef::isDebugSection)))
      survives(context, [&] { read(*object); });
  return merged(std::move(ranges));
}

} // namespace clew
