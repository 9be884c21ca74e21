#include "plugin/lldb/command_hooks.h"

#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBExecutionContext.h>
#include <lldb/API/SBFile.h>
#include <llvm/Support/SaveAndRestore.h>

namespace clew {
namespace {

thread_local bool areHooksSuspended = false;

} // namespace

CommandHooks::~CommandHooks() {
  for (const auto &[command, chain] : chains)
    debugger.GetCommandInterpreter().SetCommandOverrideCallback(command.c_str(), nullptr, nullptr);
}

void CommandHooks::add(const std::string &command, Hook hook) {
  Chain &chain = chains[command];
  chain.nameWords = llvm::StringRef(command).count(' ') + 1;
  chain.hooks.push_back(std::move(hook));
  debugger.GetCommandInterpreter().SetCommandOverrideCallback(command.c_str(), dispatch, &chain);
}

bool CommandHooks::dispatch(void *baton, const char **words) {
  if (areHooksSuspended)
    return false;
  const llvm::SaveAndRestore suspend(areHooksSuspended, true);
  const Chain &chain = *static_cast<const Chain *>(baton);
  std::vector<llvm::StringRef> arguments;
  for (std::size_t i = 0; words[i]; ++i)
    if (i >= chain.nameWords)
      arguments.emplace_back(words[i]);
  return std::ranges::any_of(chain.hooks, [&](const Hook &hook) { return hook(arguments); });
}

lldb::SBCommandReturnObject runUnhooked(lldb::SBDebugger debugger, const std::string &command,
                                        const lldb::SBTarget &target) {
  const llvm::SaveAndRestore suspend(areHooksSuspended, true);
  lldb::SBCommandReturnObject result;
  lldb::SBExecutionContext context;
  if (target.IsValid())
    context = lldb::SBExecutionContext(target);
  debugger.GetCommandInterpreter().HandleCommand(command.c_str(), context, result);
  return result;
}

void show(lldb::SBDebugger debugger, lldb::SBCommandReturnObject result) {
  result.PutOutput(debugger.GetOutputFile());
  result.PutError(debugger.GetErrorFile());
  debugger.GetOutputFile().Flush();
}

std::string quoted(llvm::StringRef text) {
  // Nothing is special between single quotes, and adjacent quoted parts make one word.
  std::string word = "'";
  for (const char character : text)
    word += character == '\'' ? R"('"'"')" : std::string(1, character);
  return word + "'";
}

void printWarning(lldb::SBDebugger debugger, const std::string &message) {
  const std::string line = "warning: clew: " + message + "\n";
  lldb::SBFile file = debugger.GetErrorFile();
  std::size_t written = 0;
  file.Write(reinterpret_cast<const std::uint8_t *>(line.data()), line.size(), &written);
  file.Flush();
}

} // namespace clew
