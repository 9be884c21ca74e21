// What LLDB can tell of a module at once, without Clew reading its file.
#pragma once

#include "disasm/support/address.h"
#include "unwinders/module/policy.h"

#include <lldb/API/SBModule.h>
#include <lldb/API/SBTarget.h>
#include <llvm/Support/FileSystem.h>

#include <optional>
#include <string>
#include <vector>

namespace clew {

std::string pathOf(const lldb::SBFileSpec &file);
/// It differs once a file has been written or replaced.
using FileStamp = std::tuple<llvm::sys::fs::UniqueID, llvm::sys::TimePoint<>, std::uint64_t>;
std::optional<FileStamp> stampOf(const std::string &path);
/// The module's file name, fit to print.
std::string nameOf(const lldb::SBModule &module);
/// Empty unless LLDB takes the module's symbols from another file.
std::string separateSymbolFile(const lldb::SBModule &module);

/// What the modules are called that Clew maps over code with no file.
inline constexpr const char *memoryModuleName = "[memory]";

/// Without those.
std::vector<lldb::SBModule> modulesOf(const lldb::SBTarget &target);
/// What is added to the module's file addresses, if it is loaded.
std::optional<Address> loadBias(lldb::SBTarget target, lldb::SBModule module);
bool hasLiveProcess(lldb::SBTarget target);
bool isRunning(lldb::SBTarget target);

/// Includes the sections that LLDB took from a separate symbol file.
SectionSizes sectionSizes(lldb::SBModule module);

} // namespace clew
