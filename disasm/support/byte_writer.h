// Builds binary data in a target's byte order and pointer size.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/LEB128.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <vector>

namespace clew {

using Bytes = std::vector<std::uint8_t>;

struct Encoding {
  unsigned pointerSize = 8;
  bool isBigEndian = false;
};

class ByteWriter {
public:
  explicit ByteWriter(Encoding encoding, Bytes start = {})
      : encoding(encoding), bytes(std::move(start)) {}

  void u8(std::uint8_t value) { bytes.push_back(value); }
  void u16(std::uint16_t value) { integer(value, 2); }
  void u32(std::uint32_t value) { integer(value, 4); }
  void pointer(std::uint64_t value) { integer(value, encoding.pointerSize); }
  void uleb(std::uint64_t value) {
    if (llvm::isUInt<7>(value))
      return u8(value);
    std::array<std::uint8_t, longestLeb> buffer{};
    append({buffer.data(), llvm::encodeULEB128(value, buffer.data())});
  }
  void sleb(std::int64_t value) {
    std::array<std::uint8_t, longestLeb> buffer{};
    append({buffer.data(), llvm::encodeSLEB128(value, buffer.data())});
  }
  void append(llvm::ArrayRef<std::uint8_t> more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
  }
  void string(llvm::StringRef text) {
    append(llvm::arrayRefFromStringRef(text));
    u8(0);
  }
  void padTo(std::uint64_t alignment) { bytes.resize(llvm::alignTo(size(), alignment)); }

  void overwrite(std::size_t offset, std::uint64_t value, unsigned width) {
    for (unsigned i = 0; i < width; ++i)
      bytes[offset + i] = byteOf(value, width, i);
  }

  /// Starts a DWARF record, which opens with its own length. Pass the result to endRecord.
  std::size_t beginRecord() {
    u32(0);
    return size() - 4;
  }
  void endRecord(std::size_t start) { overwrite(start, size() - start - 4, 4); }

  /// The DWARF operation that pushes a register's value, plus `addend`.
  void pushRegister(unsigned column, std::int64_t addend) {
    u8(llvm::dwarf::DW_OP_bregx);
    uleb(column);
    sleb(addend);
  }

  void reserve(std::size_t total) { bytes.reserve(total); }
  std::size_t size() const { return bytes.size(); }
  llvm::ArrayRef<std::uint8_t> since(std::size_t offset) const {
    return llvm::ArrayRef(bytes).drop_front(offset);
  }
  Bytes take() { return std::move(bytes); }

  const Encoding encoding;

private:
  static constexpr unsigned longestLeb = 10;

  std::uint8_t byteOf(std::uint64_t value, unsigned width, unsigned index) const {
    return value >> 8 * (encoding.isBigEndian ? width - 1 - index : index);
  }
  void integer(std::uint64_t value, unsigned width) {
    for (unsigned i = 0; i < width; ++i)
      u8(byteOf(value, width, i));
  }

  Bytes bytes;
};

} // namespace clew
