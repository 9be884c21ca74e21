#include "unwinders/writers/task_ends.h"

#include "disasm/isa/microcontroller.h"
#include "unwinders/platforms/bare_metal.h"
#include "unwinders/tables/false_fdes.h"

namespace clew {

void dropFramesBelowTasks(const Image &image, const PlanTable &plans,
                          std::vector<FrameDescription> &frames, Bytes &compilerFrames) {
  if (!image.architecture.microcontroller)
    return;
  // LLDB keeps no frame whose CFA is misaligned.
  static const Rule noFrame{.cfa = {.base = image.architecture.stackPointer, .offset = 1}};
  std::vector<Address> starts;
  for (const Function &function :
       llvm::concat<const Function>(plans.functions, plans.compilerCovered))
    starts.push_back(function.range.start);
  std::ranges::sort(starts);
  Decoder decoder(image);
  for (auto [index, frame] : llvm::enumerate(frames)) {
    // A literal pool may come between the two.
    const auto next = std::ranges::lower_bound(starts, frame.range.end);
    if (next == starts.end() || callBefore(decoder, *next) || !image.isCode(*next - 1) ||
        image.regionAt(*next - 1) != image.regionAt(frame.range.end - 1) ||
        (index + 1 < frames.size() && frames[index + 1].range.start < *next) ||
        frame.steps.back().start >= *next - 1)
      continue;
    frame.range.end = *next;
    frame.steps.push_back({*next - 1, &noFrame});
  }

  // One of the compiler's entries gives way to a copy with that row added.
  ByteWriter copies({image.architecture.pointerSize, image.isBigEndian});
  forEachFde(image, compilerFrames,
             [&](llvm::MutableArrayRef<std::uint8_t> fde, AddressRange range) {
               if (range.size() < 2 || !std::ranges::binary_search(starts, range.end) ||
                   callBefore(decoder, range.end))
                 return;
               const std::size_t record = copies.beginRecord();
               copies.append(fde.drop_front(4));
               copies.u8(llvm::dwarf::DW_CFA_set_loc);
               copies.pointer(range.end - 1);
               copies.u8(llvm::dwarf::DW_CFA_def_cfa);
               copies.uleb(image.architecture.registers[noFrame.cfa.base].dwarfNumber);
               copies.uleb(noFrame.cfa.offset);
               copies.padTo(image.architecture.pointerSize);
               copies.endRecord(record);
               disarm(image, fde);
             });
  llvm::append_range(compilerFrames, copies.take());
}

} // namespace clew
