#include "unwinders/firmware/exception_step.h"

#include "disasm/microcontroller.h"

namespace clew {

std::optional<Step> stepThroughException(const Snapshot &snapshot,
                                         const RegisterValues &registers) {
  const Architecture &abi = snapshot.architecture;
  const Microcontroller *chip = microcontrollerOf(abi);
  const auto frame = chip ? chip->frameOf(registers.pc.withModeBit()) : std::nullopt;
  if (!frame)
    return std::nullopt;
  Step step{Method::ExceptionFrame, {.isSignalFrame = true}};
  const auto end = [&](Ending ending) {
    step.ending = std::move(ending);
    return step;
  };
  if (frame->stack == ExceptionFrame::Stack::Foreign)
    return end({"other-security-state", "the exception came from the other security state"});
  const Register base =
      frame->stack == ExceptionFrame::Stack::Main ? abi.stackPointer : chip->processStack;
  const std::optional<Address> start = registers.get(base);
  if (!start)
    return end(Ending::missing(snapshot, base));
  const std::optional<std::uint64_t> status = snapshot.readPointer(*start + frame->status);
  if (!status)
    return end(Ending::unreadable(snapshot, *start + frame->status));
  if (*start % abi.pointerSize != 0 ||
      ((*status & chip->exceptionNumberMask) != 0) != frame->interruptsHandler)
    return end({"bad-exception-frame", "there is no exception frame at " + hex(*start) +
                                           ", where " + abi.registers[base].name + " points"});

  const auto slot = [&](std::int32_t offset) {
    return Source{Source::Base::Register, base, offset, /*isLoaded=*/true};
  };
  const bool isGrown =
      frame->growth != 0 && chip->growsFrames([&](Address at) { return snapshot.readPointer(at); });
  step.recipe.cfa = {Source::Base::Register, base,
                     frame->size + (isGrown ? frame->growth : 0) + chip->paddingOf(*status)};
  step.recipe.returnAddress = slot(frame->slots.programCounter);
  for (const auto &[reg, offset] : frame->slots.registers)
    step.recipe.registers.emplace_back(reg, slot(offset));
  return step;
}

std::optional<Ending> endOfFirmwareStack(const Snapshot &snapshot, Guide &guide,
                                         CodeAddress returnAddress) {
  const Microcontroller *chip = microcontrollerOf(snapshot.architecture);
  if (chip && returnAddress.withModeBit() == chip->resetLink)
    return Ending::because(Reason::Outermost);
  if (chip && guide.isFunctionStart(returnAddress.address))
    return Ending{"task-start", "the return address is the start of a function, " +
                                    hex(returnAddress.address) +
                                    ", which is how an RTOS begins a task"};
  return std::nullopt;
}

} // namespace clew
