// A program or library as the analysis sees it, whatever file format it came from.
#pragma once

#include "disasm/isa/architecture.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

#include <map>

namespace clew {

/// A stretch of the address space whose bytes are in the file.
struct Region {
  enum class Role : std::uint8_t {
    Ordinary,
    /// A linker's stubs, of which the first is the way into the loader.
    Plt,
    /// Any other stubs of a linker's.
    Stubs,
    /// Pointers, which the loader may adjust without being told to.
    OffsetTable,
  };

  Address start = 0;
  llvm::ArrayRef<std::uint8_t> bytes;
  bool isCode = false;
  /// Whether the program itself cannot change it: read-only, or written by the loader alone.
  bool isConstant = false;
  /// Whether it holds the program's own data, as opposed to tables for the loader or unwinder.
  bool isData = false;
  Role role = Role::Ordinary;

  bool holdsStubs() const { return role == Role::Plt || role == Role::Stubs; }
  AddressRange range() const { return {start, start + bytes.size()}; }
};

/// A function that the file names.
struct Symbol {
  /// In the file, or else in Image::names.
  llvm::StringRef name;
  CodeAddress start;
  /// Zero if the file does not say.
  std::uint64_t size = 0;
};

/// A word that the loader fills in.
struct PointerSlot {
  /// The symbol that it is bound to; empty if it only gets the load bias.
  std::string symbol;
  /// What it will point to, if that is in this image.
  std::optional<Address> target;
  /// Whether `target` is a resolver function, whose result the slot gets (an IFUNC).
  bool isIndirect = false;
  /// The library that must supply `symbol`, in a format that says.
  std::string library;
};

class Image : public CodeFormat {
public:
  Image(const Architecture &architecture, bool isBigEndian)
      : CodeFormat{architecture, isBigEndian} {}
  Image(const Image &) = delete;
  Image &operator=(const Image &) = delete;
  virtual ~Image() = default;

  const Region *regionAt(Address address) const;
  bool isCode(Address address) const;
  std::uint64_t sizeOfCode() const;
  /// From `address` to the end of its region; empty if there is none.
  llvm::ArrayRef<std::uint8_t> bytesFrom(Address address) const;
  /// An unsigned integer of 1, 2, 4 or 8 bytes, as it is in the file.
  std::optional<std::uint64_t> readInteger(Address address, unsigned size) const;
  /// The same for an address that is known to be in `region`.
  std::optional<std::uint64_t> readInteger(const Region &region, Address address,
                                           unsigned size) const;
  /// The same for a word that is known to lie in `region`, as a scan of one needs.
  std::uint64_t wordIn(const Region &region, Address address) const {
    const std::uint8_t *bytes = &region.bytes[address - region.start];
    const auto order = isBigEndian ? llvm::endianness::big : llvm::endianness::little;
    return architecture.pointerSize == 8 ? llvm::support::endian::read64(bytes, order)
                                         : llvm::support::endian::read32(bytes, order);
  }
  /// A pointer as it will be once the image is loaded with no bias.
  std::optional<Address> readPointer(Address address) const;
  /// The best name for the function that `address` is in. One with no size has only its start.
  const Symbol *symbolAt(Address address) const;
  /// The code for which a debugger has source lines. Sorted and disjoint. It is slow.
  virtual std::vector<AddressRange> codeWithLines() const { return {}; }

  /// Sorted and disjoint.
  std::vector<Region> regions;
  /// Sorted by address, the best name for each address first.
  std::vector<Symbol> symbols;
  /// For functions that have no symbol, such as a vector's handler.
  std::map<Address, std::string> suggestedNames;
  std::map<Address, PointerSlot> pointerSlots;
  /// Whether those that only get the load bias were left out, for speed.
  bool lacksSomePointerSlots = false;
  /// Where a process starts. Nothing calls it.
  std::optional<CodeAddress> entryPoint;
  /// Functions that the loader calls: initialisers, finalisers and IFUNC resolvers. Also those
  /// that a linker's tables list without a name.
  std::vector<CodeAddress> loaderCallees;
  /// Where the CPU goes on a trap, if it has an Architecture::trapLink. Sorted.
  std::vector<Address> trapHandlers;
  std::optional<Address> globalPointer;
  /// Whether code pointers in data are only those of `pointerSlots`.
  bool isPositionIndependent = false;
  /// Whether its compiler may push a call's arguments before an earlier call, as only Microsoft's
  /// does. For `f(g(x), y)`: push y; push x; call g; push eax; call f
  bool mayPushAhead = false;
  std::vector<std::uint8_t> buildId;
  /// What the regions point into, if the image owns that.
  std::unique_ptr<llvm::MemoryBuffer> file;
  llvm::BumpPtrAllocator names;
};

} // namespace clew
