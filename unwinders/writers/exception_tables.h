// DWARF that takes a debugger across a microcontroller's exception frames. A Rule cannot say this:
// the size of such a frame is in its own contents, and it may be on another stack.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "disasm/image/memory.h"
#include "disasm/isa/microcontroller.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// What to tell a user whose stack has ended for want of the process stack pointer.
inline constexpr llvm::StringRef adviceOnProcessStack =
    "exception from the process stack: give psp with 'clew psp ADDRESS'";

/// Says why a user's value for that pointer will not do. `offered` is the stub's.
llvm::Error checkProcessStack(const Memory &memory, std::optional<Address> offered, Address given);

/// The addresses that `writeTokenModule` covers.
AddressRange tokenModuleRange(const Microcontroller &chip);

/// For a debugger that knows nothing of exceptions: a module with a signal trampoline at each
/// token. Such a debugger drops the lowest bit, so `foreign` lists the tokens that are known to
/// differ in it.
Bytes writeTokenModule(const ElfFile &program, const Architecture &abi,
                       std::optional<Address> processStack, llvm::ArrayRef<Address> foreign,
                       bool growsFrames);

/// The token of the oldest kind whose frame is the same. Absent if there is none.
std::optional<Address> plainEquivalent(const Microcontroller &chip, Address token);

/// For a debugger that knows only those tokens, and looks for every frame at the stack pointer: a
/// `.debug_frame` for `handlers` that bends their return address and their caller's stack pointer
/// to suit. Where the frame cannot be found, or has grown, or they return to one of `ends`, they
/// return as the reset handler does. A lost return address stays lost.
Bytes encodeDetours(const Architecture &abi, const PlanTable &handlers,
                    std::optional<Address> processStack, llvm::ArrayRef<Address> ends,
                    bool growsFrames);

} // namespace clew
