#include "disasm/cpus/x86/windows_context.h"

#include "disasm/cpus/x86/x86.h"

#include <llvm/Support/DataExtractor.h>

namespace clew::x86 {

std::optional<RegisterValues> readWindowsContext(llvm::ArrayRef<std::uint8_t> record,
                                                 const Architecture &abi) {
  // The general registers lie side by side. On x64 they are in order, with rip last.
  const bool isWide = abi.pointerSize == 8;
  std::uint64_t offset = isWide ? 0x78 : 0x9c;
  std::vector<Register> order{di,         si,         bx, dx, cx, ax, bp, abi.returnAddress,
                              noRegister, noRegister, sp};
  if (isWide)
    order = {
        ax, cx, dx, bx, sp, bp, si, di, r8, r9, r10, r11, r12, r13, r14, r15, abi.returnAddress};
  if (offset + order.size() * abi.pointerSize > record.size())
    return std::nullopt;
  const llvm::DataExtractor data(record, /*IsLittleEndian=*/true, abi.pointerSize);
  RegisterValues values;
  for (const Register reg : order) {
    const std::uint64_t value = data.getAddress(&offset);
    if (reg == abi.returnAddress)
      values.pc.address = value;
    else
      values.set(reg, value);
  }
  return values;
}

} // namespace clew::x86
