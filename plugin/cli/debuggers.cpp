#include "plugin/cli/debuggers.h"

#include "disasm/support/text.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

#include <set>

namespace clew::cli {
namespace {

struct TestedVersions {
  llvm::StringRef name;
  unsigned oldest;
  unsigned newest;
};

std::string firstLineOfVersion(const std::string &program) {
  constexpr unsigned patienceSeconds = 5;
  llvm::SmallString<64> output;
  if (llvm::sys::fs::createTemporaryFile("clew-version", "", output))
    return "";
  const llvm::FileRemover remover(output);
  llvm::sys::ExecuteAndWait(program, {program, "--version"}, std::nullopt, {"", output.str(), ""},
                            patienceSeconds);
  const auto text = llvm::MemoryBuffer::getFile(output);
  return text ? (*text)->getBuffer().split('\n').first.str() : "";
}

std::string verdictOn(const std::string &program, const TestedVersions &tested) {
  // As in "lldb version 22.1.0" and "GNU gdb (Arm GNU Toolchain 13.2) 13.2.90".
  const std::string line = firstLineOfVersion(program);
  llvm::SmallVector<llvm::StringRef> parts;
  unsigned major = 0;
  if (!llvm::Regex(R"((lldb version|GNU gdb.*\)) ([A-Za-z ]*)([0-9]+)\.)").match(line, &parts) ||
      !llvm::to_integer(parts[3], major))
    return "it does not tell its version";
  const std::string lead = llvm::formatv("{0} {1}", tested.name, major);
  if (major < tested.oldest)
    return llvm::formatv("{0} is too old; Clew needs {1} or later", lead, tested.oldest);
  return lead +
         (major > tested.newest ? " should work, but is newer than any that was tested" : " works");
}

} // namespace

std::string describeDebuggersOnPath() {
  namespace fs = llvm::sys::fs;
  const llvm::Regex isDebugger("^(lldb(-[0-9]+)?|([a-z0-9_]+-[-a-z0-9_]+-)?gdb(-multiarch)?)$");
  const std::string folders = llvm::sys::Process::GetEnv("PATH").value_or("");
  std::set<fs::UniqueID> seen;
  std::string text;
  for (const llvm::StringRef folder : llvm::split(folders, ':')) {
    std::set<std::string> programs;
    std::error_code error;
    // A relative folder holds whatever the user happens to be working on.
    for (fs::directory_iterator each(folder, error), end;
         folder.starts_with('/') && !error && each != end; each.increment(error))
      if (isDebugger.match(llvm::sys::path::filename(each->path())) &&
          fs::can_execute(each->path()))
        programs.insert(each->path());
    for (const std::string &program : programs)
      if (fs::UniqueID id; !fs::getUniqueID(program, id) && seen.insert(id).second) {
        const bool isLldb = llvm::sys::path::filename(program).starts_with("lldb");
        text += "  " + printable(program) + ": " +
                verdictOn(program,
                          isLldb ? TestedVersions{"LLDB", 19, 22} : TestedVersions{"GDB", 13, 18}) +
                ".\n";
      }
  }
  return text.empty() ? "There is no LLDB or GDB on the PATH.\n" : "On the PATH:\n" + text;
}

} // namespace clew::cli
