#include "unwinders/analysis/functions/naming.h"

#include <llvm/ADT/StringExtras.h>

namespace clew {
namespace {

/// Some start-up code passes a stub of its own that only jumps to `main`.
CodeAddress skipStub(Analyst &analyst, CodeAddress pointer, Address entry) {
  constexpr Address startupSize = 128;
  CodeAddress at = pointer;
  const Instruction *first = analyst.decoder.decode(at);
  // A mark for indirect branches to land on may come first.
  if (first && first->control == Control::Next && first->effects.empty()) {
    at.address += first->size;
    first = analyst.decoder.decode(at);
  }
  if (pointer.address - entry > startupSize || !first || first->control != Control::Jump ||
      first->condition != Condition::Always || first->target.base != programCounter ||
      first->target.index != noRegister)
    return pointer;
  return {at.address + first->target.offset, pointer.mode};
}

} // namespace

std::optional<CodeAddress> findMain(Analyst &analyst) {
  const Image &image = analyst.image;
  if (!image.architecture.entryPassesMain || !image.entryPoint ||
      std::ranges::count(image.symbols, "main", &Symbol::name) != 0)
    return std::nullopt;
  const Body entry = analyst.analyse(*image.entryPoint);
  if (entry.codeArgument)
    return skipStub(analyst, *entry.codeArgument, image.entryPoint->address);
  // musl's entry point leaves it to a function written in C.
  for (const CodeAddress &callee :
       llvm::concat<const CodeAddress>(entry.callees, entry.tailCallees))
    if (const Body body = analyst.analyse(callee); body.codeArgument && body.callees.size() <= 2)
      return body.codeArgument;
  return std::nullopt;
}

void nameFunctions(const Image &image, std::optional<CodeAddress> main, PlanTable &table) {
  for (Function &function : llvm::concat<Function>(table.functions, table.compilerCovered)) {
    const Address start = function.range.start;
    const Symbol *symbol = image.symbolAt(start);
    function.isNamedByFile = symbol != nullptr;
    if (function.isNamedByFile)
      function.name = symbol->name;
    else if (image.suggestedNames.contains(start))
      function.name = image.suggestedNames.at(start);
    else if (main && main->address == start)
      function.name = "main";
    else
      function.name = "sub_" + llvm::utohexstr(start, /*LowerCase=*/true);
    if (function.rows.empty() && function.isNamedByFile)
      function.mode = symbol->start.mode;
  }
}

} // namespace clew
