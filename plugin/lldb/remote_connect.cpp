#include "plugin/lldb/remote_connect.h"

#include "plugin/remote/register_description.h"
#include "plugin/remote/relay.h"

#include <lldb/API/SBFile.h>
#include <lldb/API/SBProcess.h>

namespace clew {
namespace {

/// As long as LLDB itself waits for a stub to start.
constexpr std::chrono::seconds patience{5};

} // namespace

bool RemoteConnector::connect(llvm::ArrayRef<llvm::StringRef> arguments) {
  std::erase_if(bridges, [](const auto &bridge) { return bridge->hasEnded(); });

  lldb::SBTarget target = debugger.GetSelectedTarget();
  std::optional<std::string> description = remote::describeRegisters(target.GetTriple());
  const auto *url = llvm::find_if(arguments, remote::isSocketUrl);
  // LLDB refuses a second process, and trying would use up the stub's one connection.
  const lldb::StateType state = target.GetProcess().GetState();
  const bool isBusy =
      state != lldb::eStateInvalid && state != lldb::eStateExited && state != lldb::eStateDetached;
  if (!description || url == arguments.end() || isBusy)
    return false;

  // A hook cannot make its command fail, so an unreachable stub is left for LLDB to report.
  auto giveUp = [&](llvm::Error error) {
    printWarning(debugger, "cannot bridge to the stub: " + llvm::toString(std::move(error)));
    return false;
  };
  llvm::Expected<remote::Socket> stub = remote::Socket::connectTo(*url, patience);
  if (!stub)
    return giveUp(stub.takeError());
  auto bridge =
      remote::PrivateServer::start(remote::relayTo(std::move(*stub), std::move(*description)));
  if (!bridge)
    return giveUp(bridge.takeError());

  std::string command = "process connect";
  for (const llvm::StringRef &argument : arguments)
    command += " " + clew::quoted(&argument == url ? llvm::StringRef((*bridge)->url()) : argument);
  lldb::SBCommandReturnObject result = runUnhooked(debugger, command);
  if (result.Succeeded())
    bridges.push_back(std::move(*bridge));
  else if (const std::string cause = (*bridge)->failure(); !cause.empty())
    result.SetError(cause.c_str());
  result.PutOutput(debugger.GetOutputFile());
  result.PutError(debugger.GetErrorFile());
  debugger.GetOutputFile().Flush();
  return true;
}

} // namespace clew
