#include "unwinders/tables/exception_index.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/LEB128.h>

#include <map>

namespace clew {
namespace {

constexpr unsigned entrySize = 8;
constexpr std::uint32_t cannotUnwind = 1;
constexpr std::uint32_t isCompact = 1U << 31;
/// The ABI's register numbers are DWARF's.
enum : std::uint8_t { StackPointer = 13, LinkRegister = 14, ProgramCounter = 15 };

/// Runs the instructions on a symbolic stack pointer: a register plus an offset.
class Interpreter {
public:
  Interpreter(llvm::ArrayRef<std::uint8_t> code, const Architecture &abi) : code(code), abi(abi) {}

  std::optional<Rule> run() {
    while (!code.empty())
      if (!execute(next()))
        return std::nullopt;
    Rule rule{.isSignalFrame = popped.contains(ProgramCounter),
              .cfa = {.base = base, .offset = static_cast<std::int32_t>(offset)},
              .returnAddress = {Location::Kind::InRegister, abi.returnAddress}};
    for (const auto &[number, location] : popped) {
      if (number == StackPointer)
        rule.cfa = {location.base, /*isIndirect=*/true, location.offset};
      else if (number == (rule.isSignalFrame ? ProgramCounter : LinkRegister))
        rule.returnAddress = location;
      else
        rule.saved.push_back({abi.fromDwarf(number).value_or(noRegister), location});
    }
    return rule;
  }

private:
  unsigned next() { return code.empty() ? 0 : std::exchange(code, code.drop_front()).front(); }

  bool pop(unsigned mask) {
    for (unsigned number = 0; number <= ProgramCounter; ++number)
      if (((mask >> number) & 1) != 0) {
        popped[number] = {Location::Kind::AtRegister, base, static_cast<std::int32_t>(offset)};
        offset += 4;
      }
    return mask != 0;
  }

  bool skip(std::uint32_t bytes) {
    offset += bytes;
    return true;
  }

  bool setStackPointer(unsigned number) {
    base = abi.fromDwarf(number).value_or(noRegister);
    offset = 0;
    return base != noRegister && !popped.contains(number);
  }

  bool execute(unsigned op) {
    if (op == 0xb0) {
      code = {};
      return true;
    }
    // Nothing can follow a load of the stack pointer that a Rule could express.
    if (popped.contains(StackPointer))
      return false;
    const unsigned low = op & 0xf;
    if (op < 0x80) {
      const std::uint32_t amount = ((op & 0x3f) << 2) + 4;
      return skip(op < 0x40 ? amount : -amount);
    }
    if (op < 0x90)
      return pop(((low << 8) | next()) << 4);
    if (op < 0xa0)
      return setStackPointer(low);
    if (op < 0xb0)
      return pop((((2U << (op & 7)) - 1) << 4) | (low >= 8 ? 1U << LinkRegister : 0));
    if (op == 0xb1)
      return pop(next() & 0xf);
    if (op == 0xb2) {
      unsigned length = 0;
      const std::uint64_t words = llvm::decodeULEB128(code.data(), &length, code.end());
      code = code.drop_front(length);
      return skip(0x204 + (words << 2));
    }
    // No backtrace depends on a floating-point register. The `fstmx` forms have a word of padding.
    if (op == 0xb3 || op == 0xc8 || op == 0xc9)
      return skip((((next() & 0xf) + 1) * 8) + (op == 0xb3 ? 4 : 0));
    if ((op & 0xf8) == 0xb8 || (op & 0xf8) == 0xd0)
      return skip((((op & 7) + 1) * 8) + (op < 0xc0 ? 4 : 0));
    return false;
  }

  llvm::ArrayRef<std::uint8_t> code;
  const Architecture &abi;
  Register base = abi.stackPointer;
  std::uint32_t offset = 0;
  std::map<unsigned, Location> popped;
};

std::uint32_t wordAt(const Image &image, Address address) {
  return image.readInteger(address, 4).value_or(cannotUnwind);
}

/// Follows a signed 31-bit offset from its own place.
Address followOffset(const Image &image, Address address) {
  return static_cast<std::uint32_t>(address + llvm::SignExtend64<31>(wordAt(image, address)));
}

std::optional<std::vector<std::uint8_t>> instructionsOf(const Image &image, Address entry) {
  Address at = entry + 4;
  if (wordAt(image, at) == cannotUnwind)
    return std::nullopt;
  if ((wordAt(image, at) & isCompact) == 0)
    at = followOffset(image, at);
  // After the address of a personality routine, GCC and Clang put a count and three instructions.
  const bool hasPersonality = (wordAt(image, at) & isCompact) == 0;
  if (hasPersonality)
    at += 4;
  const std::uint32_t first = wordAt(image, at);
  const unsigned model = hasPersonality ? 0 : (first >> 24) & 0x7f;
  unsigned moreWords = model == 0 ? 0 : (first >> 16) & 0xff;
  if (hasPersonality)
    moreWords = first >> 24;
  const std::size_t size = std::size_t{4} * (1 + moreWords);
  if (model > 2 || image.bytesFrom(at).size() < size)
    return std::nullopt;
  std::vector<std::uint8_t> code;
  for (std::size_t i = model == 0 ? 1 : 2; i < size; ++i)
    code.push_back(wordAt(image, at + (i & ~std::size_t{3})) >> (24 - (8 * (i % 4))));
  return code;
}

} // namespace

std::optional<Rule> decodeUnwindInstructions(llvm::ArrayRef<std::uint8_t> code,
                                             const Architecture &architecture) {
  return Interpreter(code, architecture).run();
}

std::optional<IndexedRule> lookUpExceptionIndex(const Image &image, AddressRange table,
                                                Address address) {
  const auto startOf = [&](std::uint64_t index) {
    return image.architecture.codeAddress(followOffset(image, table.start + (index * entrySize)))
        .address;
  };
  const auto indices = llvm::seq<std::uint64_t>(table.size() / entrySize);
  const std::uint64_t after =
      llvm::partition_point(indices, [&](std::uint64_t i) { return startOf(i) <= address; }) -
      indices.begin();
  if (after == 0)
    return std::nullopt;
  const auto code = instructionsOf(image, table.start + ((after - 1) * entrySize));
  auto rule = code ? decodeUnwindInstructions(*code, image.architecture) : std::nullopt;
  if (!rule)
    return std::nullopt;
  return IndexedRule{startOf(after - 1), std::move(*rule)};
}

} // namespace clew
