// The memory of a stopped program, wherever it is kept. Addresses are the program's.
#pragma once

#include "disasm/image/image.h"

namespace clew {

class Memory : public CodeFormat {
public:
  explicit Memory(const CodeFormat &format) : CodeFormat(format) {}
  Memory(const Memory &) = default;
  virtual ~Memory() = default;

  /// Fills `bytes` up to the first that cannot be read, and returns how many it filled. It hides a
  /// debugger's own breakpoints.
  virtual std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const = 0;
  /// False only if the program surely could not run code there.
  virtual bool mayBeCode(Address /*address*/) const { return true; }
  /// The same, where more than the lack of a denial is wanted.
  virtual bool isKnownCode(Address address) const { return mayBeCode(address); }
  /// The processorFlags of the code at an address. A library's may differ from its program's.
  virtual std::uint32_t processorFlagsAt(Address /*address*/) const { return processorFlags; }

  /// An unsigned integer of 1, 2, 4 or 8 bytes.
  std::optional<std::uint64_t> readInteger(Address address, unsigned size) const;
  std::optional<Address> readPointer(Address address) const {
    return readInteger(address, architecture.pointerSize);
  }
  /// As many of `size` bytes as can be read.
  std::string readBytes(Address address, std::size_t size) const;
  /// A return address as it was before it was signed.
  Address withoutSignature(Address pointer) const;
  Address wrapped(Address address) const { return architecture.wrapped(address); }
  /// An image of the readable part of `wanted` that `address` is in, taken for code. It has no
  /// region if that byte cannot be read.
  std::unique_ptr<Image> imageAround(Address address, AddressRange wanted) const;

  /// The bits that the CPU signs in, if something has told.
  Address signatureMask = 0;
};

} // namespace clew
