// Data decodes as instructions well enough. What it lacks is calls that agree on a target, and
// returns that look like the program's other returns.
#include "disasm/image/code_extent.h"

#include "disasm/image/decoder.h"

#include <llvm/ADT/DenseMap.h>

namespace clew {
namespace {

/// A call counts only after this many valid, ordinary instructions in a row.
constexpr unsigned minCleanRun = 8;
/// How far code may go on without a return of a familiar form, and without any return.
constexpr Address maxFamiliarDistance = 16 << 10;
constexpr Address maxDistance = 4 << 10;
/// For the blocks that follow a function's last return.
constexpr Address slack = 256;

struct Return {
  Address end = 0;
  /// Where the same return first followed the same instruction.
  Address firstOfItsForm = 0;
};

class Sweep {
public:
  Sweep(const Image &image, AddressRange range) : image(image), range(range), decoder(image) {}

  void run(Mode mode);

  Address lastCall = 0;
  std::vector<Return> returns;

private:
  void noteCall(Address address, const Operand &target);

  const Image &image;
  const AddressRange range;
  Decoder decoder;
  llvm::DenseMap<Address, unsigned> callers;
  /// The decoder lifts an encoding once, so its instructions stand for their bytes.
  llvm::DenseMap<std::pair<const Instruction *, const Instruction *>, Address> forms;
};

void Sweep::run(Mode mode) {
  const unsigned alignment = image.architecture.alignmentOf(mode);
  const Instruction *previous = nullptr;
  unsigned cleanRun = 0;
  for (Address at = llvm::alignTo(range.start, alignment); at < range.end;) {
    const Instruction *instruction = decoder.decode({at, mode});
    cleanRun = instruction && !instruction->isUnusual ? cleanRun + 1 : 0;
    if (cleanRun >= minCleanRun && instruction->control == Control::Call)
      noteCall(at, instruction->target);
    if (cleanRun != 0 && instruction->control == Control::Return)
      returns.push_back(
          {at + instruction->size, forms.try_emplace({previous, instruction}, at).first->second});
    previous = instruction;
    at += instruction ? instruction->size : alignment;
  }
}

void Sweep::noteCall(Address address, const Operand &target) {
  if (target.base != programCounter && target.base != programCounterRegion)
    return;
  const Address callee =
      (target.base == programCounter ? address : address >> 28 << 28) + target.offset;
  if (range.contains(callee) && ++callers[callee] > 2)
    lastCall = std::max(lastCall, address);
}

} // namespace

Address findEndOfCode(const Image &image, AddressRange mixed, Address known) {
  Sweep sweep(image, mixed);
  sweep.run(Mode::Standard);
  if (image.architecture.hasModeBit)
    sweep.run(Mode::Compressed);
  std::ranges::sort(sweep.returns, {}, &Return::end);

  Address sure = std::max(known, sweep.lastCall);
  Address end = sure;
  for (const Return &each : sweep.returns) {
    if (each.end <= sure)
      continue;
    if (each.firstOfItsForm <= sure && each.end - sure <= maxFamiliarDistance)
      sure = each.end;
    if (each.end - sure <= maxDistance)
      end = each.end;
  }
  return std::min(mixed.end, llvm::alignTo(end + slack, 16));
}

} // namespace clew
