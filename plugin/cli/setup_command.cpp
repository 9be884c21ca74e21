// `clew setup`: prints the lines that load this copy of Clew. It edits none of the user's files.

#include "disasm/support/text.h"
#include "plugin/cli/command.h"

#include <llvm/Config/llvm-config.h>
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
  const std::string gdb = "source " + prefix + "/share/clew/clew.gdb";

  if (only == "lldb" || only == "gdb")
    llvm::outs() << (only == "lldb" ? lldb : gdb) << "\n";
  else if (!only.empty())
    return makeError("'" + only + "' is neither lldb nor gdb");
  else
    llvm::outs() << llvm::formatv(R"(In ~/.lldbinit, for LLDB {0}:
  {1}

In ~/.gdbinit:
  {2}

In VS Code's launch.json, in a configuration of type "lldb-dap":
  "initCommands": [{3}]
or of type "cppdbg", with GDB:
  "setupCommands": [{{"text": {4}}]
)",
                                  LLVM_VERSION_MAJOR, lldb, gdb, llvm::json::Value(lldb),
                                  llvm::json::Value(gdb));
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
