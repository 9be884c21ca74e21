// Writes the companions that GDB needs: files that `add-symbol-file` lays beside a module.
#pragma once

#include "unwinders/module/module.h"

namespace clew {

/// The module's CFI. If it is stripped, also a cover (gdb_cover.h) with names and stubs.
llvm::Expected<Bytes> writeGdbCompanion(const Module &files, const PlanTable &plans);

/// For the time of a `step`, in a module with symbols: a cover that marks its stubs. It has no
/// debug file if GDB gets through all of them by itself.
llvm::Expected<Bytes> writeGdbStubMarks(const Module &files, const PlanTable &plans);

/// For a stop in a stub that has pushed something: a cover over all others that marks no stub. On
/// ARM and AArch64, GDB asks for no CFI in a PLT.
llvm::Expected<Bytes> writeGdbStubEraser(const Module &files, const PlanTable &plans);

/// The code in which a frame needs nothing but the module's companion, as the companion lists it.
std::vector<AddressRange> settledCodeIn(const ElfFile &companion);

/// A companion with nothing but CFI, for code that is in no file. `host` is any module. It tells
/// the CPU, and holds the one section that GDB needs, at `hostBias`.
Bytes writeGdbPlans(const Module &host, Address hostBias, const PlanTable &plans);

/// The same before it has any CFI.
ElfFile emptyGdbCompanion(const Module &host, Address hostBias);

} // namespace clew
