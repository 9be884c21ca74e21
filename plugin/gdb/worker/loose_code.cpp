#include "plugin/gdb/worker/loose_code.h"

#include "disasm/isa/microcontroller.h"
#include "disasm/support/text.h"
#include "unwinders/analysis/memory/call_sites.h"
#include "unwinders/platforms/arm_exceptions.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/FormatVariadic.h>

namespace clew::gdb {
namespace {

/// GDB shows the mode in the pc, except on ARM, where it is this bit of this register.
constexpr llvm::StringLiteral statusRegister = "cpsr";
constexpr std::uint64_t thumbBit = 0x20;

/// GDB prints such a frame as "#N  <signal handler called>" or "#N  <function called from gdb>".
bool isArtificial(llvm::StringRef description, std::size_t frame) {
  return description.split("#" + std::to_string(frame) + " ").second.ltrim().starts_with('<');
}

std::optional<std::uint64_t> registerIn(llvm::StringRef description, llvm::StringRef name) {
  std::uint64_t value = 0;
  if (description.split(("\n" + name + "=0x").str()).second.consumeInteger(16, value))
    return std::nullopt;
  return value;
}

} // namespace

LooseCode::LooseCode(const Image &program, std::vector<AddressRange> taken, Inquiry &inquiry)
    : memory(inquiry.memoryLike(program)), taken(std::move(taken)), inquiry(inquiry) {}

llvm::StringRef LooseCode::describe(const StopSummary &stopSummary, std::size_t frame) {
  // The pcs make it a new question if new plans have changed the stack.
  std::vector<std::string> commands{"echo " + hex(stopSummary.frames[frame]) +
                                    hex(stopSummary.callerOf(frame)) + "\\n"};
  for (std::size_t level = frame - std::size_t{frame != 0}; level <= frame; ++level)
    commands.push_back(llvm::formatv("frame apply level {0} echo", level));
  const auto ask = [&](llvm::StringRef name) {
    commands.push_back(llvm::formatv("echo \\n{0}=", name));
    commands.push_back(llvm::formatv(
        stopSummary.hasFailed ? "_clew_at {0} ${1}" : "frame apply level {0} -q _clew_output ${1}",
        frame, name));
  };
  ask(statusRegister);
  for (const RegisterInfo &reg : memory.architecture.registers)
    ask(reg.name);
  return inquiry.outputOf(commands);
}

bool LooseCode::isKnownToGdb(const StopSummary &stopSummary, std::size_t frame) {
  return isArtificial(describe(stopSummary, frame), frame);
}

std::optional<std::uint64_t> LooseCode::registerOf(const StopSummary &stopSummary,
                                                   std::size_t frame, Register reg) {
  return registerIn(describe(stopSummary, frame), memory.architecture.registers[reg].name);
}

FrameSite LooseCode::siteOf(const StopSummary &stopSummary, std::size_t frame) {
  const Architecture &abi = memory.architecture;
  const llvm::StringRef description = describe(stopSummary, frame);
  const CodeAddress pc = abi.codeAddress(stopSummary.frames[frame]);
  const bool isThumb =
      abi.microcontroller || (registerIn(description, statusRegister).value_or(0) & thumbBit) != 0;
  // Firmware has vectors at zero, if anything.
  const bool mayBeCode =
      !abi.microcontroller || (pc.address != 0 && memory.readPointer(pc.address));
  return {{pc.address, frame != 0 && !isArtificial(description, frame - 1)},
          abi.hasModeBit && isThumb ? Mode::Compressed : pc.mode,
          [this, &stopSummary, frame](Register reg) { return registerOf(stopSummary, frame, reg); },
          mayBeCode};
}

AddressRange LooseCode::roomAround(Address place) const {
  const auto before = std::ranges::upper_bound(taken, place, {}, &AddressRange::end);
  const auto after = std::ranges::upper_bound(taken, place, {}, &AddressRange::start);
  return {before == taken.begin() ? 0 : std::prev(before)->end,
          after == taken.end() ? ~Address{0} : after->start};
}

MemoryCode LooseCode::analyseFrame(const StopSummary &stopSummary, std::size_t frame) {
  FrameSite site = siteOf(stopSummary, frame);
  // Memory that is still to be fetched passes for zeros, which can be valid code and slow to
  // follow.
  if (site.mayBeCode)
    MemoryCode::readAround(memory, site);
  site.mayBeCode &= !inquiry.isPending();
  return MemoryCode::analyse(memory, site, roomAround(stopSummary.placeOf(frame)));
}

std::optional<MemoryCode> LooseCode::analyseInModule(const StopSummary &stopSummary,
                                                     std::size_t frame) {
  const FrameSite site = siteOf(stopSummary, frame);
  if (!site.isReturnAddress && isInLeadIn(memory, site.pc))
    return analyseFrame(stopSummary, frame);
  const auto readSystem = [&](llvm::StringRef name) {
    return name == statusRegister ? registerIn(describe(stopSummary, frame), name)
                                  : inquiry.valueOf("$" + name.str());
  };
  if (const auto rule = site.mode == Mode::Standard
                            ? crossArmException(memory, site, site.readRegister, readSystem)
                            : std::nullopt;
      rule && llvm::count_if(llvm::seq(frame), [&](std::size_t below) {
                return isKnownToGdb(stopSummary, below);
              }) == 0)
    return MemoryCode::acrossException(memory, site, *rule);
  return MemoryCode::byFramePointer(memory, site, CodeOrigin::File,
                                    roomAround(stopSummary.placeOf(frame)));
}

} // namespace clew::gdb
