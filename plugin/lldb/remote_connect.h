// Sends `process connect` and `gdb-remote` through the bridge in plugin/remote/, for the CPUs whose
// stubs may describe no registers.
#pragma once

#include "plugin/lldb/command_hooks.h"
#include "plugin/remote/private_server.h"

namespace clew {

class RemoteConnector {
public:
  explicit RemoteConnector(const lldb::SBDebugger &debugger) : debugger(debugger) {}

  /// A hook for `process connect`. Returns false to leave the command to LLDB.
  bool connect(llvm::ArrayRef<llvm::StringRef> arguments);

private:
  lldb::SBDebugger debugger;
  std::vector<std::unique_ptr<remote::PrivateServer>> bridges;
};

} // namespace clew
