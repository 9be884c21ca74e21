// Runs code before LLDB's own commands, or in their place. LLDB keeps only one override for each
// command, so every part of the plugin goes through here.
#pragma once

#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBTarget.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <functional>
#include <map>

namespace clew {

inline constexpr std::array startCommands = {"process launch", "process attach", "process connect"};

class CommandHooks {
public:
  /// Gets the words after the command's name, with aliases expanded. A raw command, such as
  /// `expression`, has none. Returns true if it did the command's work, so that LLDB must not.
  using Hook = std::function<bool(llvm::ArrayRef<llvm::StringRef> arguments)>;

  explicit CommandHooks(const lldb::SBDebugger &debugger) : debugger(debugger) {}
  CommandHooks(const CommandHooks &) = delete;
  CommandHooks &operator=(const CommandHooks &) = delete;
  ~CommandHooks();

  /// `command` is a full name, such as "process connect". Hooks run in the order they were added.
  /// The commands that a hook runs are not hooked, so it can issue its own again.
  void add(const std::string &command, Hook hook);

private:
  struct Chain {
    std::size_t nameWords = 0;
    std::vector<Hook> hooks;
  };

  static bool dispatch(void *baton, const char **words);

  lldb::SBDebugger debugger;
  std::map<std::string, Chain> chains;
};

/// Runs a command without hooks, history or output, on `target` if that is valid.
lldb::SBCommandReturnObject runUnhooked(lldb::SBDebugger debugger, const std::string &command,
                                        const lldb::SBTarget &target = {});

/// Prints a result as LLDB would have, had the user typed its command.
void show(lldb::SBDebugger debugger, lldb::SBCommandReturnObject result);

/// `text` as one word of an LLDB command, whatever it contains.
std::string quoted(llvm::StringRef text);

/// Writes a line to the debugger's error stream.
void printWarning(lldb::SBDebugger debugger, const std::string &message);

} // namespace clew
