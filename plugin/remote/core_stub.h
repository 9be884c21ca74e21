// A read-only gdb-remote stub for a core file. LLDB crashes on reading a MIPS core itself, but is
// at home with a stopped process that describes its registers.
#pragma once

#include "plugin/remote/private_server.h"
#include "unwinders/process/core_file.h"

namespace clew::remote {

/// The triple for describeRegisters, if cores of this kind need the stub.
std::optional<std::string> tripleIfServed(const ElfFile &core);

PrivateServer::Session serveCore(std::unique_ptr<CoreFile> core, llvm::StringRef triple);

} // namespace clew::remote
