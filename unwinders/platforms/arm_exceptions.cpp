#include "unwinders/platforms/arm_exceptions.h"

#include "disasm/image/decoder.h"
#include "disasm/image/evaluation.h"
#include "disasm/support/byte_writer.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/BinaryFormat/ELF.h>

#include <deque>
#include <set>

namespace clew {
namespace {

constexpr Register firstFiqBanked = 8;
constexpr Register armStack = 13;
constexpr Register armLink = 14;
constexpr Address modeBits = 0x1f;
constexpr Address thumbState = 0x20;
enum ProcessorMode : std::uint8_t { User = 0x10, Fiq = 0x11, System = 0x1f };

/// How far a handler's code, and what it has saved, may reach.
constexpr unsigned codeReach = 1024;
constexpr unsigned stackReach = 512;

/// An A32 encoding.
struct Encoding {
  std::uint32_t mask;
  std::uint32_t bits;

  bool matches(std::uint32_t word) const { return (word & mask) == bits; }
};
constexpr Encoding cps{0xfff3fe20, 0xf1020000};
constexpr Encoding srs{0xfe5fffe0, 0xf84d0500};
constexpr Encoding rfe{0xfe50ffff, 0xf8100a00};
constexpr Encoding mrs{0x0fbf0fff, 0x010f0000};
// Only with the field that holds the mode.
constexpr Encoding msrRegister{0x0fb1fff0, 0x0121f000};
constexpr Encoding msrConstant{0x0fb1f000, 0x0321f000};
// ldm r0, {r0-lr}^
constexpr Encoding userTransfer{0x0e608000, 0x08400000};

bool bitOf(std::uint32_t word, unsigned index) { return (word >> index & 1) != 0; }

/// Empty for a mode that is not followed.
llvm::StringRef bankOf(Address mode) {
  constexpr std::array<llvm::StringLiteral, 16> names{
      "usr", "fiq", "irq", "svc", "", "", "", "abt", "", "", "", "und", "", "", "", "usr"};
  return mode < User ? "" : names.at(mode - User);
}

/// One way through a handler.
class HandlerPath {
public:
  HandlerPath(const Architecture &abi, const LiveState &live, const SystemRegisters &readSystem,
              Address pc, Address status)
      : values(abi, live), pc(pc), readSystem(&readSystem), status(status) {}

  /// Whether `word` has to do with modes, and so is for `runModal`.
  static bool isModal(std::uint32_t word) {
    return llvm::any_of(std::array{cps, srs, rfe, mrs, msrRegister, msrConstant, userTransfer},
                        [&](const Encoding &each) { return each.matches(word); });
  }
  /// False if the mode is lost.
  bool runModal(std::uint32_t word);
  /// Goes back to the interrupted mode.
  bool leave(std::optional<Address> target, std::optional<Address> interrupted);
  std::optional<Address> savedStatus() { return banked("spsr", mode()); }

  Evaluation values;
  Address pc;
  /// With the Thumb bit. Set once the handler has returned.
  std::optional<Address> interruptedAt;

private:
  Address mode() const { return status & modeBits; }
  bool setStatus(std::optional<Address> next);
  std::optional<Address> &banked(const std::string &name, Address mode);
  std::optional<Address> &banked(Register reg, Address mode) {
    return banked("r" + std::to_string(reg), reg < armStack && mode != Fiq ? Address{User} : mode);
  }
  /// The lowest address of a block of words, with the base written back if `word` says so.
  std::optional<Address> transferBlock(std::uint32_t word, Register base, unsigned count);
  bool transferUserRegisters(std::uint32_t word);

  const SystemRegisters *readSystem;
  Address status;
  /// Those of the other modes, as far as they have been asked for or changed.
  std::map<std::string, std::optional<Address>> banks;
};

std::optional<Address> &HandlerPath::banked(const std::string &name, Address mode) {
  const std::string suffix = "_" + bankOf(mode).str();
  const auto [known, isNew] = banks.try_emplace(name + suffix);
  if (isNew)
    known->second = (*readSystem)(name + suffix);
  // OpenOCD's names.
  if (isNew && !known->second && (name == "r13" || name == "r14"))
    known->second = (*readSystem)((name == "r13" ? "sp" : "lr") + suffix);
  return known->second;
}

bool HandlerPath::setStatus(std::optional<Address> next) {
  if (!next || bankOf(*next & modeBits).empty())
    return false;
  const Address from = mode();
  status = *next;
  const Register first = from == Fiq || mode() == Fiq ? firstFiqBanked : armStack;
  if (bankOf(from) != bankOf(mode()))
    for (const Register reg : RegisterSet::range(first, armLink)) {
      banked(reg, from) = values.read(reg);
      values.set(reg, banked(reg, mode()));
    }
  return true;
}

bool HandlerPath::leave(std::optional<Address> target, std::optional<Address> interrupted) {
  if (!target || !setStatus(interrupted))
    return false;
  interruptedAt = *target | ((status & thumbState) != 0 ? 1 : 0);
  return true;
}

std::optional<Address> HandlerPath::transferBlock(std::uint32_t word, Register base,
                                                  unsigned count) {
  const bool isBefore = bitOf(word, 24);
  const bool isUp = bitOf(word, 23);
  const std::int64_t size = std::int64_t{4} * count;
  const std::optional<Address> lowest =
      values.evaluate(Operand::of(base, (isUp ? 0 : -size) + (isBefore == isUp ? 4 : 0)));
  if (bitOf(word, 21))
    values.set(base, values.evaluate(Operand::of(base, isUp ? size : -size)));
  return lowest;
}

bool HandlerPath::transferUserRegisters(std::uint32_t word) {
  const Address own = status;
  std::optional<Address> at = transferBlock(word, word >> 16 & 15, std::popcount(word & 0xffff));
  if (!at || !setStatus(System))
    return false;
  for (const Register reg : RegisterSet::range(0, armLink)) {
    if (!bitOf(word, reg))
      continue;
    if (bitOf(word, 20))
      values.set(reg, values.load(*at, 4));
    else
      values.store(*at, values.read(reg));
    *at += 4;
  }
  return setStatus(own);
}

bool HandlerPath::runModal(std::uint32_t word) {
  const auto withMode = [&] { return (status & ~modeBits) | (word & modeBits); };
  if (cps.matches(word))
    return setStatus(withMode());
  if (rfe.matches(word)) {
    const std::optional<Address> at = transferBlock(word, word >> 16 & 15, 2);
    return at && leave(values.load(*at, 4), values.load(*at + 4, 4));
  }
  if (srs.matches(word)) {
    const Address own = status;
    const std::array saved{values.read(armLink), savedStatus()};
    const auto at = setStatus(withMode()) ? transferBlock(word, armStack, 2) : std::nullopt;
    if (!at)
      return false;
    values.store(*at, saved[0]);
    values.store(*at + 4, saved[1]);
    return setStatus(own);
  }
  if (static_cast<Condition>(word >> 28) != Condition::Always)
    return false;
  if (userTransfer.matches(word))
    return transferUserRegisters(word);
  const bool isSaved = bitOf(word, 22);
  if (mrs.matches(word)) {
    values.set(word >> 12 & 15, isSaved ? savedStatus() : status);
    return true;
  }
  const std::optional<Address> value =
      msrRegister.matches(word) ? values.read(word & 15)
                                : std::rotr(word & 0xff, static_cast<int>(word >> 7 & 30));
  if (isSaved)
    banked("spsr", mode()) = value;
  return isSaved || setStatus(value);
}

/// The shortest way to a return from the exception. A longer one may switch tasks.
std::optional<HandlerPath> followHandler(HandlerPath start, const Image &code) {
  Decoder decoder(code);
  std::set<Address> seen;
  for (std::deque<HandlerPath> paths{std::move(start)}; !paths.empty(); paths.pop_front()) {
    HandlerPath &path = paths.front();
    if (path.interruptedAt)
      return std::move(path);
    const Address at = std::exchange(path.pc, path.pc + 4);
    const auto word = seen.insert(at).second ? code.readInteger(at, 4) : std::nullopt;
    if (word && HandlerPath::isModal(*word)) {
      if (path.runModal(*word))
        paths.push_back(std::move(path));
      continue;
    }
    const Instruction *instruction = word ? decoder.decode({at}) : nullptr;
    if (!instruction || instruction->control > Control::SystemCall)
      continue;
    const bool isSure =
        instruction->predicate == Condition::Always && instruction->condition == Condition::Always;
    const bool leaves =
        instruction->control == Control::Jump || instruction->control == Control::Return;
    if (leaves && !isSure)
      paths.push_back(path);
    path.values.run(*instruction, at);
    const std::optional<Address> target = path.values.evaluate(instruction->target);
    if (instruction->control == Control::Call)
      path.values.clobberForCall();
    for (const Effect &effect : instruction->effects)
      if (!leaves && !isSure && effect.target != noRegister)
        path.values.set(effect.target, std::nullopt);
    if (leaves)
      path.pc = instruction->target.base == programCounter ? target.value_or(at) : at;
    if (!instruction->endsException || path.leave(target, path.savedStatus()))
      paths.push_back(std::move(path));
  }
  return std::nullopt;
}

} // namespace

bool hasArmModes(const Architecture &abi) {
  return abi.elfMachine == llvm::ELF::EM_ARM && !abi.microcontroller;
}

std::optional<Rule>
crossArmException(const Memory &memory, FrameAddress frame,
                  const std::function<std::optional<Address>(Register)> &readRegister,
                  const SystemRegisters &readSystem) {
  using namespace llvm::dwarf;
  const Architecture &abi = memory.architecture;
  if (!hasArmModes(abi) || !readRegister || !readSystem || frame.pc % 4 != 0)
    return std::nullopt;
  const Address status = readSystem("cpsr").value_or(User);
  const std::optional<Address> top = readRegister(armStack);
  if (!top || (status & modeBits) == User || bankOf(status & modeBits).empty())
    return std::nullopt;

  // Only the stacks are read. A pointer from anywhere else may by then be another task's.
  std::vector<Address> stacks{*top};
  const SystemRegisters readNoting = [&](llvm::StringRef name) {
    const std::optional<Address> value = readSystem(name);
    if (value && (name.starts_with("r13_") || name.starts_with("sp_")))
      stacks.push_back(*value);
    return value;
  };
  const LiveState live{
      readRegister, [&](Address address, unsigned size) {
        return llvm::any_of(stacks, [&](Address each) { return address - each < stackReach; })
                   ? memory.readInteger(address, size == 0 ? 4 : size)
                   : std::nullopt;
      }};
  HandlerPath start(abi, live, readNoting, frame.pc, status);
  if (frame.isReturnAddress)
    start.values.clobberForCall();
  const std::optional<HandlerPath> end = followHandler(
      std::move(start), *memory.imageAround(frame.pc, rangeAround(frame.pc, codeReach, codeReach)));
  const std::optional<Address> stack = end ? end->values.read(armStack) : std::nullopt;
  if (!stack)
    return std::nullopt;

  Rule rule{.isSignalFrame = true,
            .cfa = {.base = armStack, .offset = static_cast<std::int32_t>(*stack - *top)}};
  const auto constant = [&](Address value, bool isGuarded) {
    ByteWriter out({abi.pointerSize});
    out.u8(DW_OP_constu);
    out.uleb(value);
    // If the same handler is further up the stack too, it gets zero.
    if (isGuarded) {
      out.pushRegister(abi.registers[armStack].dwarfNumber, 0);
      out.u8(DW_OP_constu);
      out.uleb(*top);
      out.append({DW_OP_eq, DW_OP_mul});
    }
    return Location{.kind = Location::Kind::IsExpression,
                    .offset = rule.addExpression(llvm::toStringRef(out.take()))};
  };
  rule.returnAddress = constant(*end->interruptedAt, /*isGuarded=*/true);
  for (const Register reg : RegisterSet::range(0, abi.registers.size() - 1) - RegisterSet{armStack})
    if (end->values.hasWritten(reg) || !abi.calleeSaved.contains(reg)) {
      const std::optional<Address> value = reg <= armLink ? end->values.read(reg) : std::nullopt;
      rule.saved.push_back({reg, value ? constant(*value, /*isGuarded=*/false) : Location{}});
    }
  return rule;
}

} // namespace clew
