#include "unwinders/platforms/bare_metal.h"

namespace clew {

const Instruction *callBefore(Decoder &decoder, Address returnAddress) {
  for (const unsigned size : {4, 2})
    if (const Instruction *call = decoder.decode({returnAddress - size, Mode::Compressed});
        call && call->size == size && call->control == Control::Call)
      return call;
  return nullptr;
}

void addNullCall(const Image &image, PlanTable &plans) {
  if (!image.architecture.microcontroller || !image.regionAt(0) || image.isCode(0))
    return;
  plans.functions.insert(plans.functions.begin(),
                         {.range = {0, 2},
                          .mode = Mode::Compressed,
                          .name = "null_pointer",
                          .rows = {{.rule = static_cast<std::uint32_t>(plans.rules.size())}}});
  plans.rules.push_back(Rule::atEntry(image.architecture));
}

} // namespace clew
