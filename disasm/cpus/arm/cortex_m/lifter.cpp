// Lifts the M profile: Thumb, and the system and security instructions that Capstone misreads.
#include "disasm/cpus/arm/cortex_m/cortex_m.h"
#include "disasm/cpus/arm/translation.h"

#include <llvm/Support/Endian.h>

namespace clew::arm::cortex_m {
namespace {

/// Special registers, by their numbers in `msr`.
enum : std::uint8_t { lastStatus = 7, mainStack = 8, processStack = 9, control = 20 };

/// The program counter is no operand of these instructions.
Register registerIn(std::uint32_t field) { return (field & 0xf) <= lr ? field & 0xf : noRegister; }

void liftSpecialWrite(unsigned special, Lifting &out) {
  if (special <= lastStatus)
    out.clobberFlags();
  else if (special == mainStack)
    out.clobber(sp);
  else if (special == processStack)
    out.clobber(psp);
  else if (special == control) // Code that has just set up a process stack moves to it so.
    out.compute(Effect::Kind::Clobber, sp, psp, {});
}

bool liftNarrow(std::uint16_t bits, Lifting &out) {
  // bxns and blxns
  const Register target = registerIn(bits >> 3);
  if ((bits & 0xff07) != 0x4704 || target == noRegister)
    return false;
  const Control jump = target == lr ? Control::Return : Control::Jump;
  out.transfer((bits & 0x80) != 0 ? Control::Call : jump, Operand::of(target));
  out.size = 2;
  return true;
}

bool liftWide(std::uint32_t bits, Lifting &out) {
  const bool isSpecialRead = (bits & 0xfffff000) == 0xf3ef8000;
  const bool isTestTarget = (bits & 0xfff0f03f) == 0xe840f000;
  const bool isSecureGateway = bits == 0xe97fe97f;
  const bool isLazyFloatTransfer = (bits & 0xffe0ff7f) == 0xec200a00;
  if (isSpecialRead || isTestTarget)
    out.clobber(registerIn(bits >> 8));
  else if ((bits & 0xfff0f300) == 0xf3808000)
    liftSpecialWrite(bits & 0xff, out);
  else if (!isSecureGateway && !isLazyFloatTransfer)
    return false;
  out.size = 4;
  return true;
}

class ProfileLifter final : public Lifter {
public:
  explicit ProfileLifter(const CodeFormat &format) : thumb(arm::makeLifter(format)) {}

  bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode, Lifting &out) override {
    using llvm::support::endian::read16le;
    if (mode != Mode::Compressed || bytes.size() < 2)
      return false;
    const std::uint32_t first = read16le(bytes.data());
    if (liftNarrow(first, out) ||
        (bytes.size() >= 4 && liftWide(first << 16 | read16le(&bytes[2]), out)))
      return true;
    if (thumb->lift(bytes, mode, out))
      return out.modeSwitch != ModeSwitch::Toggle;
    const cs_insn *decoded = newer.decode(bytes);
    if (!decoded)
      return false;
    out.size = decoded->size;
    Translation(*decoded, mode, out).run();
    return true;
  }

  bool liftCommon(Window window, Mode mode, Lifting &out) override {
    return mode == Mode::Compressed && thumb->liftCommon(window, mode, out) &&
           out.modeSwitch != ModeSwitch::Toggle;
  }

  std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) override {
    return Capstone(CS_ARCH_ARM, newerMode).print(bytes, at.address);
  }

private:
  static constexpr unsigned newerMode = CS_MODE_THUMB | CS_MODE_MCLASS | CS_MODE_V8;

  std::unique_ptr<Lifter> thumb;
  /// Reads the `msr` and `mrs` with reserved bits set that `thumb` refuses.
  Capstone newer{CS_ARCH_ARM, newerMode};
};

} // namespace

std::unique_ptr<Lifter> makeLifter(const CodeFormat &format) {
  return std::make_unique<ProfileLifter>(format);
}

} // namespace clew::arm::cortex_m
