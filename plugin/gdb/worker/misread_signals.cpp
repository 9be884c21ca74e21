#include "plugin/gdb/worker/misread_signals.h"

namespace clew::gdb {
namespace {

constexpr std::size_t maxFramesInHandler = 64;

/// What Clew makes of one frame, from memory alone.
struct Reading {
  bool isTrampoline = false;
  std::optional<Address> callerPc;
};

Reading readFrame(const Image &program, const StopSummary &stopSummary, std::size_t frame,
                  Inquiry &inquiry) {
  LooseCode code(program, {}, inquiry);
  const MemoryCode analysed = code.analyseFrame(stopSummary, frame);
  const Rule &rule = analysed.rule();
  const Location &place = rule.returnAddress;
  const bool isAtCfa = place.kind == Location::Kind::AtCfa;
  if (!rule.isPlain() || place.kind == Location::Kind::Lost || (isAtCfa && rule.cfa.isIndirect))
    return {};
  Reading reading{analysed.method == MemoryCode::Method::Trampoline,
                  code.registerOf(stopSummary, frame, isAtCfa ? rule.cfa.base : place.base)};
  if (reading.callerPc && place.kind != Location::Kind::InRegister)
    reading.callerPc =
        code.memory.readPointer(*reading.callerPc + place.offset + (isAtCfa ? rule.cfa.offset : 0));
  if (reading.callerPc)
    *reading.callerPc &= ~program.architecture.signatureBitsFor(stopSummary.frames[frame]);
  return reading;
}

/// GDB has failed with an error past some frame. It still tells of each frame up to there.
std::optional<Address> findWhereGdbFails(const Image &program, Inquiry &inquiry) {
  std::vector<std::string> questions(maxFramesInHandler);
  for (std::size_t level = 0; level < questions.size(); ++level)
    questions[level] = "_clew_at " + std::to_string(level) + " $pc";
  const StopSummary before{.frames = StopSummary::readFrames(inquiry.outputOf(questions)),
                           .hasFailed = true};
  if (before.frames.empty())
    return std::nullopt;
  const auto caller = readFrame(program, before, before.frames.size() - 1, inquiry).callerPc;
  if (!caller || inquiry.isPending())
    return std::nullopt;
  const CodeAddress pc = program.architecture.codeAddress(*caller);
  const MemoryCode code = MemoryCode::analyse(inquiry.memoryLike(program),
                                              {{pc.address, /*isReturnAddress=*/true}, pc.mode});
  return code.method == MemoryCode::Method::Trampoline ? std::optional(pc.address) : std::nullopt;
}

} // namespace

std::optional<Address> findMisreadTrampoline(const Image &program, const StopSummary &stopSummary,
                                             const std::vector<AddressRange> &settled,
                                             Inquiry &inquiry) {
  if (stopSummary.hasFailed)
    return findWhereGdbFails(program, inquiry);
  // A frame that is read wrongly gives a caller that is in no code.
  const Architecture &abi = program.architecture;
  for (std::size_t frame = 1; frame + 1 < stopSummary.frames.size(); ++frame) {
    if (holds(settled, stopSummary.placeOf(frame + 1)))
      continue;
    if (!LooseCode(program, {}, inquiry).isKnownToGdb(stopSummary, frame))
      break;
    const Reading reading = readFrame(program, stopSummary, frame, inquiry);
    if (reading.isTrampoline && reading.callerPc &&
        abi.codeAddress(*reading.callerPc).address !=
            abi.codeAddress(stopSummary.frames[frame + 1]).address)
      return abi.codeAddress(stopSummary.frames[frame]).address;
  }
  return std::nullopt;
}

} // namespace clew::gdb
