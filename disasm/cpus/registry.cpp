// The one place that lists the CPUs.
#include "disasm/cpus/registry.h"

#include "disasm/cpus/aarch64/aarch64.h"
#include "disasm/cpus/arm/cortex_m/cortex_m.h"
#include "disasm/cpus/mips/mips.h"
#include "disasm/cpus/riscv/riscv.h"
#include "disasm/cpus/x86/x86.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Regex.h>

namespace clew {

const Architecture *findArchitecture(const llvm::Triple &triple) {
  for (const auto find : {x86::find, arm::find, aarch64::find, mips::find, riscv::find})
    if (const Architecture *architecture = find(triple))
      return architecture;
  return nullptr;
}

const Architecture *findDumpedCpu(std::uint16_t code, bool isWindows) {
  for (unsigned kind = 0; kind <= llvm::Triple::LastArchType; ++kind) {
    llvm::Triple triple(isWindows ? "unknown-pc-windows" : "unknown-unknown-linux");
    triple.setArch(static_cast<llvm::Triple::ArchType>(kind));
    if (const Architecture *architecture =
            !isWindows || triple.isX86() ? findArchitecture(triple) : nullptr;
        architecture && llvm::is_contained(architecture->dumpContext.codes, code))
      return architecture;
  }
  return nullptr;
}

llvm::StringRef nameOfCpu(const CodeFormat &format) {
  for (llvm::StringRef word : llvm::split(cpuNames, ' '))
    if (const std::optional<NamedCpu> cpu = findCpu(word = word.rtrim(','));
        cpu && cpu->architecture == &format.architecture && cpu->isBigEndian == format.isBigEndian)
      return word;
  return {};
}

std::optional<NamedCpu> findCpu(llvm::StringRef name) {
  using namespace llvm::ELF;
  const std::string lower = name.lower();
  if (llvm::Regex(R"(^((cortex[-_ ]?|c)m([0-9]+(\+|plus|f|p)?)?|m[0-9]+(\+|plus|f)?|)"
                  R"((arm|thumb)?v[678](\.1)?[es]?-?m(\.base|\.main)?)$)")
          .match(lower)) {
    // For the whole file: the architecture is v7, and its profile M.
    static constexpr auto attributes =
        llvm::StringLiteral::withInnerNUL("A\x13\0\0\0aeabi\0\1\x09\0\0\0\6\x0a\7M");
    return NamedCpu{&arm::cortex_m::architecture(), false, EF_ARM_EABI_VER5, attributes};
  }
  llvm::Triple triple(lower == "x86-64" ? "x86_64" : lower);
  if (lower.starts_with("rv32") || lower.starts_with("rv64"))
    triple.setArchName("riscv" + lower.substr(2, 2));
  if (lower == "x86")
    triple.setArch(llvm::Triple::x86);
  NamedCpu cpu{findArchitecture(triple), !triple.isLittleEndian()};
  if (!cpu.architecture)
    return std::nullopt;
  if (cpu.architecture->elfMachine == EM_ARM)
    cpu = {cpu.architecture, false, EF_ARM_EABI_VER5,
           llvm::StringLiteral::withInnerNUL("A\x13\0\0\0aeabi\0\1\x09\0\0\0\6\x0a\7A")};
  return cpu;
}

} // namespace clew
