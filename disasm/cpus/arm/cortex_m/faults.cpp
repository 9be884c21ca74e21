// The fault status registers, in words.
#include "disasm/cpus/arm/cortex_m/cortex_m.h"
#include "disasm/support/text.h"

namespace clew::arm::cortex_m {
namespace {

struct Cause {
  unsigned bit;
  llvm::StringRef name;
  llvm::StringRef words;
  /// Whether the fault's address register may say where.
  bool hasAddress = false;
};

struct Fault {
  llvm::StringRef name;
  llvm::StringRef status;
  /// Where in CFSR the status is too, and how wide it is there.
  unsigned shift = 0;
  std::uint32_t mask = 0;
  llvm::StringRef address;
  unsigned addressValidBit = 0;
  std::vector<Cause> causes;
};

const std::vector<Fault> &faults() {
  static const std::vector<Fault> all{
      {"MemManage fault",
       "mmfsr",
       0,
       0xff,
       "mmfar",
       7,
       {{0, "IACCVIOL", "an instruction was fetched from memory that may not be executed"},
        {1, "DACCVIOL", "the MPU forbids a data access", true},
        {3, "MUNSTKERR", "the MPU forbids unstacking on return from an exception"},
        {4, "MSTKERR", "the MPU forbids stacking for an exception, as after a stack overflow"},
        {5, "MLSPERR", "the MPU forbids the lazy saving of floating-point registers"}}},
      {"bus fault",
       "bfsr",
       8,
       0xff,
       "bfar",
       7,
       {{0, "IBUSERR", "an instruction could not be fetched"},
        {1, "PRECISERR", "a precise data access failed", true},
        {2, "IMPRECISERR", "an imprecise data access failed, some time before the pc shown"},
        {3, "UNSTKERR", "unstacking failed on return from an exception"},
        {4, "STKERR", "stacking for an exception failed, as after a stack overflow"},
        {5, "LSPERR", "the lazy saving of floating-point registers failed"}}},
      {"usage fault",
       "ufsr",
       16,
       0xffff,
       "",
       0,
       {{0, "UNDEFINSTR", "an undefined instruction"},
        {1, "INVSTATE", "invalid state, as after a jump to an address without the Thumb bit"},
        {2, "INVPC", "an exception returned with an invalid EXC_RETURN or frame"},
        {3, "NOCP", "an instruction for an FPU or coprocessor that is off or absent"},
        {4, "STKOF", "stack overflow: the stack pointer passed its limit"},
        {8, "UNALIGNED", "an unaligned access"},
        {9, "DIVBYZERO", "division by zero"}}},
      {"secure fault",
       "sfsr",
       0,
       0,
       "sfar",
       6,
       {{0, "INVEP", "non-secure code entered secure code at no entry point"},
        {1, "INVIS", "an exception frame has an invalid integrity signature"},
        {2, "INVER", "an exception returned to the wrong security state"},
        {3, "AUVIOL", "non-secure code accessed secure memory", true},
        {4, "INVTRAN", "secure code branched to non-secure code without saying so"},
        {5, "LSPERR", "the lazy saving of floating-point registers broke security"},
        {7, "LSERR", "lazy floating-point state was activated or deactivated wrongly"}}},
      {"hard fault",
       "hfsr",
       0,
       0,
       "",
       0,
       {{1, "VECTTBL", "the vector table could not be read"},
        {30, "FORCED", "escalated from an exception that was disabled or could not be taken"},
        {31, "DEBUGEVT", "a breakpoint or other debug event, with no debugger to take it"}}}};
  return all;
}

} // namespace

std::vector<std::string> describeFault(LogNames::Reader read) {
  std::vector<std::string> clauses;
  for (const Fault &fault : faults()) {
    std::uint64_t status = read(fault.status).value_or(0);
    // Some handlers mask their part of CFSR without shifting it.
    if (fault.mask != 0 && status > fault.mask)
      status >>= fault.shift;
    status |= read("cfsr").value_or(0) >> fault.shift & fault.mask;
    const auto has = [&](unsigned bit) { return (status >> bit & 1) != 0; };
    for (const Cause &cause : fault.causes) {
      if (!has(cause.bit))
        continue;
      const std::optional<std::uint64_t> address =
          cause.hasAddress && has(fault.addressValidBit) ? read(fault.address) : std::nullopt;
      clauses.push_back((fault.name + ": " + cause.words + (address ? " at " + hex(*address) : "") +
                         " (" + cause.name + ")")
                            .str());
    }
  }
  return clauses;
}

} // namespace clew::arm::cortex_m
