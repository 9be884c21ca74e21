// Lifts ARM and Thumb.
#include "disasm/cpus/arm/common.h"
#include "disasm/cpus/arm/translation.h"

namespace clew::arm {
namespace {

class ArmLifter final : public Lifter {
public:
  bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode mode, Lifting &out) override {
    if (isIfThen(bytes, mode)) {
      liftIfThen(bytes[0], out);
      return true;
    }
    const cs_insn *decoded = (mode == Mode::Compressed ? thumb : arm).decode(bytes);
    // In its mode for ARMv8, Capstone refuses what that version dropped.
    if (!decoded)
      decoded = (mode == Mode::Compressed ? thumbV8 : armV8).decode(bytes);
    if (!decoded)
      return false;
    out.size = decoded->size;
    Translation(*decoded, mode, out).run();
    // lld fills gaps with this byte.
    out.isPadding |= llvm::all_of(bytes.take_front(out.size), [](auto b) { return b == 0xd4; });
    return true;
  }

  bool liftCommon(Window window, Mode mode, Lifting &out) override {
    return arm::liftCommon(window, mode, out);
  }

  std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) override {
    Capstone printer(CS_ARCH_ARM, at.mode == Mode::Compressed ? CS_MODE_THUMB : CS_MODE_ARM);
    // A handle that has seen `it` makes the next instructions conditional.
    printer.isReusable = !isIfThen(bytes, at.mode);
    return printer.print(bytes, at.address);
  }

private:
  /// Capstone carries the state of `it` from one call to the next, so it never sees one.
  static bool isIfThen(llvm::ArrayRef<std::uint8_t> bytes, Mode mode) {
    return mode == Mode::Compressed && bytes.size() >= 2 && bytes[1] == 0xbf &&
           (bytes[0] & 0xf) != 0;
  }

  static void liftIfThen(unsigned bits, Lifting &out) {
    out.size = 2;
    out.governedCount = 4 - std::countr_zero(bits);
    for (unsigned i = 0; i < out.governedCount; ++i)
      out.governed[i] = static_cast<Condition>((bits >> 4 & 0xe) | (bits >> (4 - i) & 1));
  }

  Capstone arm{CS_ARCH_ARM, CS_MODE_ARM};
  Capstone thumb{CS_ARCH_ARM, CS_MODE_THUMB};
  Capstone armV8{CS_ARCH_ARM, CS_MODE_ARM | CS_MODE_V8};
  Capstone thumbV8{CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_V8};
};

} // namespace

std::unique_ptr<Lifter> makeLifter(const CodeFormat & /*format*/) {
  return std::make_unique<ArmLifter>();
}

} // namespace clew::arm
