// The libraries that a program needs, and whether libclew-trace can unwind them.
#pragma once

#include "disasm/formats/image_file.h"

namespace clew::cli {

/// Tables for those in `sysroot`, one after another. With no `sysroot` there are none. Warns of
/// each library that is left with neither a table nor CFI.
llvm::Expected<Bytes> tablesOfLibraries(const ImageFile &program, llvm::StringRef path,
                                        llvm::StringRef sysroot);

} // namespace clew::cli
