// LLVM's readers of debug information crash on many kinds of damage, and Clew's host must not.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/BuryPointer.h>

namespace clew {

/// False if `read` crashed. No destructor has then run for its locals. Calls do not nest.
bool survives(llvm::function_ref<void()> read);

/// After a crash, `reader` is null. What it held is not fit even to be destroyed.
template <class Reader>
bool survives(std::unique_ptr<Reader> &reader, llvm::function_ref<void()> read) {
  const bool hasSurvived = survives(read);
  if (!hasSurvived)
    llvm::BuryPointer(std::move(reader));
  return hasSurvived;
}

} // namespace clew
