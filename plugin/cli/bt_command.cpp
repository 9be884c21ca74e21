// `clew bt`: prints the stacks in a core file, without a debugger.

#include "disasm/core/core_file.h"
#include "disasm/text.h"
#include "plugin/cli/command.h"
#include "unwinders/walker/report.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/WithColor.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("bt", "Print the stack of every thread in a core file", run);
cl::opt<std::string> program(cl::Positional, cl::Required, cl::desc("EXECUTABLE"), cl::sub(command),
                             cl::cat(category()));
cl::opt<std::string> corePath(cl::Positional, cl::Required, cl::desc("CORE"), cl::sub(command),
                              cl::cat(category()));
cl::opt<std::string> sysroot("sysroot", cl::desc("A copy of the target's files, for its libraries"),
                             cl::value_desc("DIR"), cl::sub(command), cl::cat(category()));
cl::list<std::string> debugDirectories("debug-dir",
                                       cl::desc("A .build-id tree of debug files and libraries"),
                                       cl::value_desc("DIR"), cl::sub(command),
                                       cl::cat(category()));
cl::opt<bool> asJson("json", cl::desc("Print JSON"), cl::sub(command), cl::cat(category()));
cl::opt<bool> scan("scan", cl::desc("Where a stack cannot be followed, go on by guessing"),
                   cl::sub(command), cl::cat(category()));

llvm::Error run() {
  std::vector<std::string> folders = debugDirectories;
  if (!sysroot.empty())
    folders.push_back(sysroot);
  for (const std::string &folder : folders)
    if (!llvm::sys::fs::is_directory(folder))
      return inFile(folder, makeError("not a directory"));
  auto core = CoreFile::open(corePath, program, {sysroot, debugDirectories});
  if (!core)
    return core.takeError();
  for (const std::string &warning : (*core)->warnings)
    llvm::WithColor::warning(llvm::errs(), "clew") << printable(warning) << "\n";
  CompanionCache cache(CompanionCache::defaultDirectory());
  printBacktraces(**core, cache, {asJson, scan}, llvm::outs());
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
