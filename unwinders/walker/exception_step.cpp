#include "unwinders/walker/exception_step.h"

#include "disasm/isa/microcontroller.h"

namespace clew {

std::optional<Step> stepThroughException(const Process &process, const RegisterValues &registers) {
  const Architecture &abi = process.architecture;
  const Microcontroller *chip = abi.microcontroller;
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
    return end(Ending::missing(process, base));
  const std::optional<std::uint64_t> status = process.readPointer(*start + frame->status);
  if (!status)
    return end(Ending::unreadable(process, *start + frame->status));
  if (*start % abi.pointerSize != 0 ||
      ((*status & chip->exceptionNumberMask) != 0) != frame->interruptsHandler)
    return end({"bad-exception-frame", "there is no exception frame at " + hex(*start) +
                                           ", where " + abi.registers[base].name + " points"});

  const auto slot = [&](std::int32_t offset) {
    return Location{Location::Kind::AtRegister, base, offset};
  };
  const bool isGrown =
      frame->growth != 0 && chip->growsFrames([&](Address at) { return process.readPointer(at); });
  step.rule.cfa = {.base = base,
                   .offset = static_cast<std::int32_t>(frame->size + (isGrown ? frame->growth : 0) +
                                                       chip->paddingOf(*status))};
  step.rule.returnAddress = slot(frame->slots.programCounter);
  for (const auto &[reg, offset] : frame->slots.registers)
    step.rule.saved.push_back({reg, slot(offset)});
  return step;
}

std::optional<Ending> endOfFirmwareStack(const Process &process, StepFinder &finder,
                                         CodeAddress returnAddress) {
  const Microcontroller *chip = process.architecture.microcontroller;
  if (chip && returnAddress.withModeBit() == chip->resetLink)
    return Ending::because(Reason::Outermost);
  // A 32-bit CPU whose traps are not left to a kernel.
  const bool takesTraps =
      process.architecture.trapLink != noRegister && process.architecture.pointerSize == 4;
  if ((chip || takesTraps) && finder.isFunctionStart(returnAddress.address))
    return Ending{"task-start", "the return address is the start of a function, " +
                                    hex(returnAddress.address) +
                                    ", which is how an RTOS begins a task"};
  return std::nullopt;
}

} // namespace clew
