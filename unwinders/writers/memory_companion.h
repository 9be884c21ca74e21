// Hands plans for code with no file to a debugger, as a tiny module of their own.
#pragma once

#include "disasm/formats/elf/elf_file.h"
#include "unwinders/analysis/memory/memory_code.h"

namespace clew {

/// An ELF file with `code.range()` as its `.text`, at the target's own addresses, with symbols and
/// a `.debug_frame`. Its header says what that of `program` says of the CPU and the ABI.
///
/// With `withSubprograms` it has what keeps LLDB from emulating the code (subprograms.h). That
/// includes a word of `.rodata` which the target does not have, so map that out of the way.
llvm::Expected<Bytes> writeMemoryCompanion(const MemoryCode &code, const ElfFile &program,
                                           bool withSubprograms = false);

} // namespace clew
