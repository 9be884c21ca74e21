// A read-only gdb-remote stub for a dump. LLDB crashes on a MIPS core, and refuses minidumps from
// MIPS and RISC-V. But it is at home with a stopped process that describes its registers.
#pragma once

#include "plugin/remote/private_server.h"
#include "unwinders/process/core_file.h"

namespace clew::remote {

/// The triple for describeRegisters, if cores of this kind need the stub.
std::optional<std::string> tripleIfServed(const ElfFile &core);

PrivateServer::Session serveCore(std::unique_ptr<CoreFile> core, llvm::StringRef triple);
PrivateServer::Session serveMinidump(std::unique_ptr<Process> dump, llvm::StringRef triple);

} // namespace clew::remote
