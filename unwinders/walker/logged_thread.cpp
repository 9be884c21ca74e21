#include "unwinders/walker/logged_thread.h"

#include "disasm/isa/microcontroller.h"
#include "unwinders/platforms/bare_metal.h"
#include "unwinders/walker/process_code.h"
#include "unwinders/walker/walker.h"

namespace clew {
namespace {

using Known = std::optional<std::uint64_t>;

/// How much of each piece of memory is searched for an exception frame. No stack is larger.
constexpr Address maxSearched = 4 << 20;
/// How many places are tried as the top of the stack.
constexpr std::size_t maxStarts = 16;

/// How many frames were called, by their caller's account, as another function. A tail call looks
/// so, and so does the place where stale frames join real ones.
int countStrayCalls(const Backtrace &stack, ProcessCode &code, Decoder &decoder) {
  int count = 0;
  for (const auto [callee, caller] : llvm::zip(stack.frames, llvm::drop_begin(stack.frames)))
    if (const Instruction *call = caller.isReturnAddress ? callBefore(decoder, caller.pc) : nullptr;
        call && call->target.base == programCounter)
      count += caller.pc - call->size + call->target.offset !=
               code.placeOf(callee.inside()).functionStart;
  return count;
}

class StateFinder {
public:
  StateFinder(Dump &dump, const Microcontroller &chip, const NamedValues &values,
              RegisterValues &registers);

  /// For a log that leaves the stacked registers to its dump.
  Known readProgramCounter() const;
  void settleStackPointer();

private:
  /// A value that the stack pointer may have had.
  struct Reading {
    Address sp = 0;
    /// What it assumes, for a warning.
    std::string assumption;
    bool needsProof = false;
    std::vector<Address> chain;
    bool isComplete = false;
    int strayCalls = 0;
  };

  Known stacked(Address frame, std::int32_t offset) const {
    return dump.readPointer(frame + offset);
  }
  Known stackedLink(Address frame) const {
    return stacked(frame, basic.slots.registers.back().second);
  }
  bool isLinkToken() const {
    return chip.frameOf(registers.get(abi.returnAddress).value_or(0)).has_value();
  }
  std::vector<Address> findFrames() const;
  void addReading(Reading reading);
  void addReadingsAbove(Address frame, Known pushedStatus);
  void addReadingsWithoutFrame();
  void choose();

  Dump &dump;
  const Microcontroller &chip;
  const Architecture &abi;
  const ExceptionFrame basic;
  RegisterValues &registers;
  const Known status;
  const Known sp;
  /// What the log says of the frame; nothing, if it has no token.
  std::optional<ExceptionFrame> announced;
  /// The stack pointers that may lead to the fault, the likeliest first.
  std::vector<Address> pointers;
  std::vector<Reading> readings;
};

StateFinder::StateFinder(Dump &dump, const Microcontroller &chip, const NamedValues &values,
                         RegisterValues &registers)
    : dump(dump), chip(chip), abi(dump.architecture), basic(*chip.frameOf(chip.plainTokens[0])),
      registers(registers), status(valueOf(values, logged::status)),
      sp(registers.get(abi.stackPointer)) {
  const Known token = valueOf(values, logged::token);
  announced = chip.frameOf(token.value_or(registers.get(abi.returnAddress).value_or(0)));
  const Known main = valueOf(values, logged::mainStack);
  const Known process = registers.get(chip.processStack);
  const bool isInHandler = status ? (*status & chip.exceptionNumberMask) != 0 : isLinkToken();
  std::vector<Known> all{sp, process, main};
  if (announced && announced->stack == ExceptionFrame::Stack::Main)
    all = {sp, main};
  else if (isInHandler)
    all = {sp, main, process};
  else if (announced && announced->stack == ExceptionFrame::Stack::Process && process)
    all = {sp == main ? Known() : sp, process};
  for (const Known &pointer : all)
    if (pointer && *pointer != 0)
      pointers.push_back(*pointer);
}

Known StateFinder::readProgramCounter() const {
  std::vector<Address> frames = pointers;
  if (const std::vector<AddressRange> ranges = dump.ranges(); frames.empty() && !ranges.empty())
    frames.push_back(ranges.front().start);
  for (const Address frame : frames) {
    const Known pc = stacked(frame, basic.slots.programCounter);
    const Known pushedStatus = stacked(frame, basic.status);
    if (!pc || !pushedStatus || *pc % 2 != 0)
      continue;
    const bool isInHandler = (*pushedStatus & chip.exceptionNumberMask) != 0;
    const Address link = stackedLink(frame).value_or(0);
    const bool isPlausible = !pointers.empty() && !registers.get(abi.returnAddress) && !announced &&
                             dump.mayBeCode(*pc) && *pushedStatus != 0 && link % 2 != 0 &&
                             (dump.mayBeCode(link - 1) || link >= chip.tokens.start);
    if (stackedLink(frame) == registers.get(abi.returnAddress) || isPlausible ||
        (announced && announced->interruptsHandler == isInHandler && dump.mayBeCode(*pc) &&
         *pushedStatus != 0))
      return pc;
  }
  return std::nullopt;
}

/// Where the dump has the registers that the log gives.
std::vector<Address> StateFinder::findFrames() const {
  const auto holdsPc = [&](Address frame) {
    const Known pc = stacked(frame, basic.slots.programCounter);
    return pc && abi.codeAddress(*pc).address == registers.pc.address &&
           stacked(frame, basic.status);
  };
  const Known link = registers.get(abi.returnAddress);
  const auto agrees = [&](Address frame) {
    return (link && stackedLink(frame) == link) ||
           (status && stacked(frame, basic.status) == status);
  };
  for (const Address pointer : pointers)
    if (holdsPc(pointer) && (agrees(pointer) || !status))
      return {pointer};
  for (const Address token : chip.plainTokens)
    for (const unsigned padding : {0U, abi.pointerSize})
      if (const Address frame = sp.value_or(0) - padding - chip.frameOf(token)->size;
          sp && holdsPc(frame) && agrees(frame))
        return {frame};
  // A handler may have copies of the registers, which are below the frame if it is on that stack.
  std::vector<Address> frames;
  for (const AddressRange range : dump.ranges())
    for (Address frame = llvm::alignTo(range.start, abi.pointerSize);
         frame < range.end && frame - range.start < maxSearched; frame += abi.pointerSize)
      if (holdsPc(frame) && agrees(frame))
        frames.push_back(frame);
  std::ranges::reverse(frames);
  frames.resize(std::min(frames.size(), maxStarts));
  return frames;
}

void StateFinder::addReading(Reading reading) {
  if (!llvm::is_contained(llvm::map_range(readings, std::mem_fn(&Reading::sp)), reading.sp))
    readings.push_back(std::move(reading));
}

void StateFinder::addReadingsAbove(Address frame, Known pushedStatus) {
  const Address pcSlot = frame + basic.slots.programCounter;
  for (const Address token : chip.plainTokens) {
    const ExceptionFrame layout = announced.value_or(*chip.frameOf(token));
    const Address end = pcSlot - layout.slots.programCounter + layout.size;
    std::string assumption = "the exception frame is at " + hex(frame);
    if (!announced)
      assumption += std::string(" and has ") + (layout.size == basic.size ? "no " : "") +
                    "floating-point registers, since there is no EXC_RETURN to say";
    addReading({end + chip.paddingOf(pushedStatus.value_or(0)), assumption});
    if (!pushedStatus)
      addReading({end + abi.pointerSize, assumption + ", with a word of padding"});
  }
}

void StateFinder::addReadingsWithoutFrame() {
  // A handler that skips the frame often forgets the padding.
  const auto padded = [&](Address pointer) {
    return pointer % abi.stackAlignment == 0 ? pointer + chip.paddingOf(status.value_or(0))
                                             : pointer;
  };
  for (const Address pointer : pointers) {
    const bool mayBeFrame = !stacked(pointer, basic.slots.programCounter);
    if (mayBeFrame && pointer != sp)
      addReadingsAbove(pointer, status);
    addReading({padded(pointer), "the stack pointer was " + hex(padded(pointer))});
    if (mayBeFrame)
      addReadingsAbove(pointer, status);
    else if (announced && announced->size != basic.size && !isLinkToken())
      addReadingsAbove(pointer - basic.size, status);
    if (pointer == sp && !mayBeFrame)
      return;
  }
  if (!pointers.empty())
    return;
  const std::vector<AddressRange> ranges = dump.ranges();
  for (const AddressRange range : llvm::ArrayRef(ranges).take_front(maxStarts))
    addReading({padded(range.start),
                "the stack pointer was " + hex(padded(range.start)) +
                    ", where the dump starts, since sp is missing",
                /*needsProof=*/true});
}

/// A wrong stack pointer soon finds a word that is no return address.
void StateFinder::choose() {
  ProcessCode code(dump);
  Decoder decoder(dump.image());
  for (Reading &reading : readings) {
    registers.set(abi.stackPointer, reading.sp);
    const Backtrace stack = walk(dump, code, registers, /*scan=*/false);
    reading.isComplete = llvm::is_contained({"outermost", "task-start"}, stack.ending.keyword);
    reading.strayCalls = countStrayCalls(stack, code, decoder);
    for (const StackFrame &frame : stack.frames)
      reading.chain.push_back(frame.pc);
    const auto isFromStack = [&](const StackFrame &frame) { return frame.sp != reading.sp; };
    if (reading.needsProof && llvm::count_if(stack.frames, isFromStack) < 2 - reading.isComplete)
      reading.chain.clear();
  }
  std::erase_if(readings, [](const Reading &reading) { return reading.chain.empty(); });
  registers.set(abi.stackPointer, std::nullopt);
  if (readings.empty())
    return;
  const auto merit = [](const Reading &reading) {
    return std::pair(reading.isComplete,
                     (reading.isComplete ? 0 : std::ssize(reading.chain)) - reading.strayCalls);
  };
  const Reading &best = *std::ranges::max_element(readings, {}, merit);
  registers.set(abi.stackPointer, best.sp);
  const bool isAmbiguous = llvm::any_of(readings, [&](const Reading &other) {
    return other.chain != best.chain &&
           (merit(other) == merit(best) || (other.isComplete && best.strayCalls != 0));
  });
  if (isAmbiguous)
    dump.warnings.push_back("the stack is ambiguous: it was assumed that " + best.assumption +
                            "; settle it with --register exc_return=VALUE or sp=VALUE");
  else if (best.needsProof || (&best != readings.data() && !best.isComplete))
    dump.warnings.push_back("it was assumed that " + best.assumption);
}

void StateFinder::settleStackPointer() {
  if (const std::vector<Address> frames = findFrames(); !frames.empty()) {
    for (const auto &[reg, offset] : basic.slots.registers)
      if (const Known value = stacked(frames.front(), offset))
        registers.set(reg, value);
    for (const Address frame : frames)
      addReadingsAbove(frame, stacked(frame, basic.status));
    std::ranges::stable_partition(readings, [&](const Reading &each) { return each.sp == sp; });
  } else {
    addReadingsWithoutFrame();
  }
  choose();
}

} // namespace

llvm::Error addLoggedThread(Dump &dump, const NamedValues &values, StoppedThread facts) {
  const Architecture &abi = dump.architecture;
  RegisterValues registers;
  for (const auto &[reg, info] : llvm::enumerate(abi.registers))
    registers.set(reg, valueOf(values, info.name));
  std::optional<StateFinder> finder;
  if (const Microcontroller *chip = abi.microcontroller)
    finder.emplace(dump, *chip, values, registers);

  Known pc = valueOf(values, logged::programCounter);
  if (!pc && finder)
    pc = finder->readProgramCounter();
  if (!pc)
    return makeError(llvm::Twine(values.empty() ? "no registers were found, and " : "") +
                     "pc is missing; give it with --register pc=VALUE");
  registers.pc = abi.codeAddress(*pc);
  if (finder ||
      (valueOf(values, logged::status).value_or(0) & abi.coreRegisters.compressedFlag) != 0)
    registers.pc.mode = Mode::Compressed;
  if (finder)
    finder->settleStackPointer();
  if (!registers.get(abi.stackPointer))
    dump.warnings.push_back(Ending::missing(dump, abi.stackPointer).message);
  facts.registers = registers;
  dump.threads.push_back(std::move(facts));
  return llvm::Error::success();
}

} // namespace clew
