// The two ways to change where LLDB gets a module's symbols and unwind plans from.
#pragma once

#include <lldb/API/SBModule.h>
#include <lldb/API/SBTarget.h>
#include <llvm/Support/Error.h>

namespace clew {

/// Gives the module a symbol file in place. LLDB keeps the first `.debug_frame` that it saw for a
/// module, and reads the symbol table again only if the module's own file had symbols to offer.
/// Returns whether LLDB took the file.
bool addSymbolFile(const lldb::SBTarget &target, const lldb::SBModule &module,
                   const std::string &path);

/// Loads `file` afresh, and puts the result in the module's place in the target. It keeps the
/// module's path on the platform, which is the one that LLDB runs.
/// With no `symbolFile`, LLDB looks for one as usual.
///
/// LLDB learns which code is Thumb, and which is data, from a symbol file's symbols only if that
/// file has no lines. So a `primer`, the same file without its DWARF, is read first.
llvm::Expected<lldb::SBModule> reloadModule(lldb::SBTarget target, const lldb::SBModule &module,
                                            const std::string &file, const std::string &symbolFile,
                                            const std::string &primer = "");

} // namespace clew
