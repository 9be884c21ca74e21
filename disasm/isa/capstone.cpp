#include "disasm/isa/capstone.h"

#include <llvm/ADT/StringRef.h>

#include <array>
#include <map>
#include <mutex>

namespace clew {
namespace {

/// The first instruction costs a handle more than all the analysis of a small library.
struct IdleHandles {
  std::mutex mutex;
  std::multimap<std::pair<cs_arch, unsigned>, csh> byKind;
};

/// Never destroyed, since a decoder may itself be static.
IdleHandles &idleHandles() {
  static IdleHandles &idle = *new IdleHandles;
  return idle;
}

} // namespace

Capstone::Capstone(cs_arch architecture, unsigned mode) : kind(architecture, mode) {
  // Capstone also fills global tables, unguarded, on opening and on the first x86 instruction.
  const std::scoped_lock lock(idleHandles().mutex);
  if (const auto idle = idleHandles().byKind.extract(kind))
    handle = idle.mapped();
  else if (cs_open(architecture, static_cast<cs_mode>(mode), &handle) != CS_ERR_OK)
    return;
  cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
  instruction = cs_malloc(handle);
  decode(std::array<std::uint8_t, 4>{});
}

Capstone::~Capstone() {
  if (!instruction)
    return;
  cs_free(instruction, 1);
  const std::scoped_lock lock(idleHandles().mutex);
  if (isReusable)
    idleHandles().byKind.emplace(kind, handle);
  else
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

// Capstone lists every CPU in one table, and so links them all. Its decoder for the 68000 has
// 65,536 pointers, whose relocation would be over a third of Clew's start-up. These take its place.
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" cs_err M68K_global_init(void * /*handle*/) { return CS_ERR_ARCH; }
extern "C" cs_err M68K_option(void * /*handle*/, cs_opt_type /*type*/, std::size_t /*value*/) {
  return CS_ERR_ARCH;
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
