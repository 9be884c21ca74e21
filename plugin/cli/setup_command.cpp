// `clew setup`: prints the lines that load this copy of Clew. It edits none of the user's files.

#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "plugin/cli/debuggers.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;
namespace path = llvm::sys::path;

llvm::Error run();

Command command("setup", "Print the lines that load Clew into LLDB, GDB and VS Code", run);
cl::opt<std::string> only(cl::Positional, cl::desc("[lldb|gdb]"), cl::sub(command),
                          cl::cat(category()));

std::string quotedForLldb(llvm::StringRef text) {
  std::string word = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\')
      word += '\\';
    word += character;
  }
  return word + '"';
}

llvm::Error run() {
  const std::string program = llvm::sys::fs::getMainExecutable("clew", nullptr);
  const std::string prefix = path::parent_path(path::parent_path(program)).rtrim('/').str();
  // An init file has no way to write a line break within a command.
  if (!llvm::json::isUTF8(prefix) || llvm::any_of(prefix, [](unsigned char c) { return c < ' '; }))
    return inFile(prefix,
                  makeError("an init file cannot name this folder; install Clew elsewhere"));
  const std::string lldb = "plugin load " + quotedForLldb(prefix + "/lib/libclew-lldb.so");
  const std::string script = prefix + "/share/clew/clew.gdb";
  const std::string gdb = "source " + script;

  if (only == "lldb" || only == "gdb")
    llvm::outs() << (only == "lldb" ? lldb : gdb) << "\n";
  else if (!only.empty())
    return makeError("'" + only + "' is neither lldb nor gdb");
  else
    llvm::outs() << llvm::formatv(R"({0}
In ~/.lldbinit:
  {1}

In ~/.gdbinit:
  {2}

In VS Code's launch.json, in a configuration of type "lldb-dap", or CodeLLDB's "lldb":
  "initCommands": [{3}]
of type "cppdbg", with GDB:
  "setupCommands": [{{"text": {4}}]
or of type "cortex-debug":
  "debuggerArgs": ["-ix", {5}]
)",
                                  describeDebuggersOnPath(), lldb, gdb, llvm::json::Value(lldb),
                                  llvm::json::Value(gdb), llvm::json::Value(script));
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
