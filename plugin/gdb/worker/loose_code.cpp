#include "plugin/gdb/worker/loose_code.h"

#include "disasm/microcontroller.h"
#include "disasm/text.h"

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

bool LooseCode::isTaken(Address address) const { return holds(taken, address); }

llvm::StringRef LooseCode::describe(const Glance &glance, std::size_t frame) {
  // The pc makes it a new question if new plans have changed the stack.
  std::vector<std::string> commands{"echo " + hex(glance.frames[frame]) + "\\n"};
  for (std::size_t level = frame - std::size_t{frame != 0}; level <= frame; ++level)
    commands.push_back(llvm::formatv("frame apply level {0} echo", level));
  const auto ask = [&](llvm::StringRef name) {
    commands.push_back(llvm::formatv("echo \\n{0}=", name));
    commands.push_back(llvm::formatv(glance.hasFailed ? "_clew_at {0} ${1}"
                                                      : "frame apply level {0} -q output/x ${1}",
                                     frame, name));
  };
  ask(statusRegister);
  for (const RegisterInfo &reg : memory.architecture.registers)
    ask(reg.name);
  return inquiry.outputOf(commands);
}

bool LooseCode::isKnownToGdb(const Glance &glance, std::size_t frame) {
  return isArtificial(describe(glance, frame), frame);
}

std::optional<std::uint64_t> LooseCode::registerOf(const Glance &glance, std::size_t frame,
                                                   Register reg) {
  return registerIn(describe(glance, frame), memory.architecture.registers[reg].name);
}

MemoryCode LooseCode::analyseFrame(const Glance &glance, std::size_t frame) {
  const Architecture &abi = memory.architecture;
  const llvm::StringRef description = describe(glance, frame);
  const CodeAddress pc = abi.codeAddress(glance.frames[frame]);
  const bool isThumb = microcontrollerOf(abi) ||
                       (registerIn(description, statusRegister).value_or(0) & thumbBit) != 0;
  // Firmware has vectors at zero, if anything. Memory that is still to be fetched passes for zeros,
  // and those are valid Thumb, which is slow to follow.
  const bool mayBeCode =
      !microcontrollerOf(abi) ||
      (pc.address != 0 && memory.readPointer(pc.address) && !inquiry.isPending());
  const FrameSite site{
      .pc = pc.address,
      .mode = abi.hasModeBit && isThumb ? Mode::Compressed : pc.mode,
      .isReturnAddress = frame != 0 && !isArtificial(description, frame - 1),
      .mayBeCode = mayBeCode,
      .readRegister = [&](Register reg) { return registerOf(glance, frame, reg); }};

  const auto next = std::ranges::upper_bound(taken, glance.placeOf(frame), {}, &AddressRange::end);
  const AddressRange room{next == taken.begin() ? 0 : std::prev(next)->end,
                          next == taken.end() ? ~Address{0} : next->start};
  MemoryCode code = MemoryCode::analyse(memory, site, room);
  taken.insert(next, code.range());
  return code;
}

} // namespace clew::gdb
