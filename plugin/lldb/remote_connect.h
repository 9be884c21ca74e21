// Sends `process connect` and `gdb-remote` through the bridge in plugin/remote/, for the CPUs whose
// stubs may describe no registers, and serves their cores the same way.
#pragma once

#include "plugin/lldb/command_hooks.h"
#include "plugin/remote/private_server.h"

namespace clew {

class RemoteConnector {
public:
  explicit RemoteConnector(const lldb::SBDebugger &debugger) : debugger(debugger) {}

  /// A hook for `process connect`. Returns false to leave the command to LLDB.
  bool connect(llvm::ArrayRef<llvm::StringRef> arguments);
  /// A hook for `target create`, which acts only on a core that LLDB cannot read. `prepare` gets
  /// the new target before it has a process.
  bool openCore(llvm::ArrayRef<llvm::StringRef> arguments,
                llvm::function_ref<void(const lldb::SBTarget &)> prepare);

  /// Whether LLDB cannot read this core or minidump.
  static bool mustServe(const std::string &path);
  /// Gives the selected target a process from such a file.
  llvm::Error serve(const std::string &path);

private:
  llvm::Error connectToMinidump(const std::string &path);
  llvm::Error connectTo(remote::PrivateServer::Session session);
  llvm::Error connectToCore(const std::string &path, llvm::StringRef triple);

  lldb::SBDebugger debugger;
  std::vector<std::unique_ptr<remote::PrivateServer>> bridges;
};

} // namespace clew
