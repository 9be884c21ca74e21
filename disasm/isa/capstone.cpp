#include "disasm/isa/capstone.h"

#include <llvm/ADT/StringRef.h>

#include <array>
#include <mutex>

namespace clew {

Capstone::Capstone(cs_arch architecture, unsigned mode) {
  // Capstone fills global tables, unguarded, on opening and on the first x86 instruction.
  static std::mutex firstUse;
  const std::scoped_lock lock(firstUse);
  if (cs_open(architecture, static_cast<cs_mode>(mode), &handle) != CS_ERR_OK)
    return;
  cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
  instruction = cs_malloc(handle);
  decode(std::array<std::uint8_t, 4>{});
}

Capstone::~Capstone() {
  if (instruction)
    cs_free(instruction, 1);
  cs_close(&handle);
}

const cs_insn *Capstone::decode(llvm::ArrayRef<std::uint8_t> bytes, Address address) {
  const std::uint8_t *code = bytes.data();
  std::size_t size = bytes.size();
  if (!instruction || !cs_disasm_iter(handle, &code, &size, &address, instruction))
    return nullptr;
  return instruction;
}

std::string Capstone::print(llvm::ArrayRef<std::uint8_t> bytes, Address address) {
  const cs_insn *decoded = decode(bytes, address);
  if (!decoded)
    return "(not shown)";
  return llvm::StringRef(std::string(decoded->mnemonic) + " " + decoded->op_str).rtrim().str();
}

} // namespace clew
