#include "unwinders/writers/misread_functions.h"

#include "disasm/image/decoder.h"

namespace clew {
namespace {

bool misuses(const Function &function, Decoder &decoder, const Architecture &abi) {
  InstructionArena scratch;
  unsigned index = 0;
  for (CodeAddress at{function.range.start, function.mode}; at.address < function.range.end;
       ++index) {
    const Instruction *instruction = decoder.decode(at, &scratch);
    if (!instruction)
      return false;
    const auto setsIt = [&](const Effect &effect) {
      const bool isPop =
          effect.kind == Effect::Kind::Load && instruction->writesTo(abi.stackPointer);
      return abi.framePointers.contains(effect.target) && !isPop;
    };
    const auto setsItUp = [&](const Effect &effect) {
      return setsIt(effect) && effect.kind != Effect::Kind::Load &&
             effect.operand.base == abi.stackPointer;
    };
    if (index == 1 && llvm::none_of(instruction->effects, setsItUp))
      return false;
    if (index > 1 && llvm::any_of(instruction->effects, setsIt))
      return true;
    at.address += instruction->size;
  }
  return false;
}

} // namespace

std::vector<CodePiece> misreadFunctions(const Image &image, const PlanTable &plans,
                                        llvm::ArrayRef<CodePiece> pieces) {
  const Architecture &abi = image.architecture;
  std::vector<CodePiece> found;
  Decoder decoder(image);
  const auto replacesTable = [&](const Row &row) {
    return row.basis == Basis::Given || plans.correctionAt(row.start) ||
           plans.rules[row.rule].unknown == Reason::FalseReturn;
  };
  for (const llvm::ArrayRef<CodePiece> symbol : groupBySymbol(pieces))
    if (const Function *function = symbol.front().function;
        function && !symbol.front().hasCompilerCfi &&
        (llvm::any_of(function->rows, replacesTable) ||
         (!abi.hasLinkRegister() && misuses(*function, decoder, abi))))
      llvm::append_range(found, symbol);
  return found;
}

} // namespace clew
