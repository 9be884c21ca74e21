// Some producers print in ways that no general rule could read. Their lines are rewritten as plain
// `name=value`, and those that would mislead are blanked.
#pragma once

#include "disasm/formats/image_file.h"
#include "unwinders/process/log/words.h"

namespace clew {

/// For Linux, U-Boot and Zephyr. `path` is the program's. Returns warnings.
std::vector<std::string> rewriteKnownLayouts(Text &text, const ImageFile &program,
                                             llvm::StringRef path);

} // namespace clew
