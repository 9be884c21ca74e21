// Reads what gzip, xz, zstd and lz4 write.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

namespace clew {

/// Is shown how the contents start, and says how many bytes of them are wanted at most.
using SizeLimit = llvm::function_ref<llvm::Expected<std::uint64_t>(llvm::StringRef start)>;

/// Null if `packed` is not compressed. A stream that is cut short gives what it holds. The result
/// has one byte more than the limit if it is over it. Pages of zeros take no memory.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> unpack(llvm::StringRef packed,
                                                           SizeLimit limitOf);

} // namespace clew
