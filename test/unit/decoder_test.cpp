// The decoder's shortcuts must give just what the lifter gives.
#include "disasm/cpus/registry.h"
#include "disasm/image/decoder.h"

#include <gtest/gtest.h>
#include <llvm/ADT/StringExtras.h>

#include <random>

namespace clew {
namespace {

constexpr Address base = 0x10000;
constexpr unsigned stride = 16;

/// Random encodings, each followed by some that differ from it in a byte or two. Small and extreme
/// bytes are the ones that a lifter might treat apart, as are x86's prefixes.
std::vector<std::uint8_t> families(unsigned count, unsigned length) {
  constexpr std::array<std::uint8_t, 12> notable{0,    0,    1,    4,    8,    0x7f,
                                                 0x80, 0xff, 0x0f, 0x48, 0x66, 0xf3};
  std::mt19937 random(1); // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed)
  std::vector<std::uint8_t> code;
  for (unsigned family = 0; family < count; ++family) {
    std::array<std::uint8_t, stride> window{};
    std::ranges::generate(window, std::ref(random));
    for (unsigned member = 0; member < 24; ++member) {
      llvm::append_range(code, window);
      window.at(random() % length) =
          random() % 2 == 0 ? notable.at(random() % notable.size()) : random();
    }
  }
  return code;
}

class Shortcuts : public testing::TestWithParam<std::pair<const char *, Mode>> {};

TEST_P(Shortcuts, AgreeWithTheLifter) {
  const auto [triple, mode] = GetParam();
  const Architecture &cpu = *findArchitecture(llvm::Triple(triple));
  const std::vector<std::uint8_t> code = families(15000, cpu.instructionAlignment == 1 ? 8 : 4);
  Image image(cpu, !llvm::Triple(triple).isLittleEndian());
  image.regions.push_back({base, code, /*isCode=*/true, /*isConstant=*/true});
  const std::unique_ptr<Lifter> lifter = cpu.makeLifter(image);
  Decoder decoder(image);
  InstructionArena scratch;
  InstructionArena reference;
  std::size_t common = 0;
  for (std::size_t at = 0; at < code.size(); at += stride) {
    const auto bytes = llvm::ArrayRef(code).slice(at, stride - 1);
    common += lifter->liftCommon(Window(&code[at], stride), mode, reference.start());
    Lifting &expected = reference.start();
    const bool isValid = lifter->lift(bytes, mode, expected);
    const Instruction *found = decoder.decode({base + at, mode}, &scratch);
    ASSERT_EQ(found != nullptr, isValid) << llvm::toHex(bytes);
    for (const Effect &effect : expected.effects)
      for (const Register reg :
           {effect.target, effect.source, effect.operand.base, effect.operand.index})
        ASSERT_TRUE(reg < cpu.registers.size() || reg >= temporary) << llvm::toHex(bytes);
    ASSERT_TRUE(!found || *found == expected)
        << llvm::toHex(bytes) << " " << decoder.print({base + at, mode});
  }
  EXPECT_GT(common, code.size() / stride / 20);
}

INSTANTIATE_TEST_SUITE_P(
    Cpus, Shortcuts,
    testing::Values(std::pair("x86_64", Mode::Standard), std::pair("i386", Mode::Standard),
                    std::pair("arm", Mode::Standard), std::pair("arm", Mode::Compressed),
                    std::pair("mips", Mode::Standard), std::pair("mips64el", Mode::Standard)));

} // namespace
} // namespace clew
