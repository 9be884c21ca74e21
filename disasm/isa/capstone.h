// Owns a Capstone handle. Only lifters include this.
#pragma once

#include "disasm/isa/code_address.h"

#include <capstone/capstone.h>
#include <llvm/ADT/ArrayRef.h>

#include <string>

namespace clew {

class Capstone {
public:
  Capstone(cs_arch architecture, unsigned mode);
  Capstone(const Capstone &) = delete;
  Capstone &operator=(const Capstone &) = delete;
  ~Capstone();

  /// Null if the bytes do not decode. The result lasts until the next call.
  const cs_insn *decode(llvm::ArrayRef<std::uint8_t> bytes, Address address = 0);
  std::string print(llvm::ArrayRef<std::uint8_t> bytes, Address address);

  /// Whether the handle may serve another object after this one.
  bool isReusable = true;

private:
  const std::pair<cs_arch, unsigned> kind;
  csh handle = 0;
  cs_insn *instruction = nullptr;
};

} // namespace clew
