// LLVM's reader of CFI, the same way in each version of LLVM that Clew builds with.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>

namespace clew {

/// Nothing if the FDE's instructions are damaged.
inline std::optional<llvm::dwarf::UnwindTable> rowsOf(const llvm::dwarf::FDE &fde) {
#if LLVM_VERSION_MAJOR >= 21
  return llvm::expectedToOptional(llvm::dwarf::createUnwindTable(&fde));
#else
  return llvm::expectedToOptional(llvm::dwarf::UnwindTable::create(&fde));
#endif
}

/// Whether the value is in memory at `place`, and is not `place` itself.
inline bool isInMemory(const llvm::dwarf::UnwindLocation &place) {
#if LLVM_VERSION_MAJOR >= 21
  return place.getDereference();
#else
  using Place = llvm::dwarf::UnwindLocation;
  if (place.getLocation() == Place::DWARFExpr)
    return place == Place::createAtDWARFExpression(*place.getDWARFExpressionBytes());
  return place == Place::createAtCFAPlusOffset(place.getOffset()) ||
         place == Place::createAtRegisterPlusOffset(place.getRegister(), place.getOffset());
#endif
}

} // namespace clew
