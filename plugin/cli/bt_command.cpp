// `clew bt`: prints the stacks in a core file or a log, without a debugger.

#include "disasm/isa/microcontroller.h"
#include "disasm/support/text.h"
#include "plugin/cli/image_options.h"
#include "plugin/cli/log_options.h"
#include "unwinders/process/minidump.h"
#include "unwinders/walker/crash_report.h"
#include "unwinders/walker/logged_thread.h"
#include "unwinders/walker/report.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/WithColor.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("bt", "Print the stacks in a core file, or the one in a fault log", run);
cl::opt<std::string> program(cl::Positional, cl::Required, cl::desc("EXECUTABLE"), cl::sub(command),
                             cl::cat(category()));
cl::opt<std::string> corePath(cl::Positional, cl::desc("[CORE]"), cl::sub(command),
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
ImageOptions imageOptions(command);
LogOptions logOptions(command);

llvm::Error print(const Process &process, std::vector<std::string> causes = {}) {
  printBacktraces(process, {asJson, scan, std::move(causes)}, llvm::outs());
  return llvm::Error::success();
}

std::vector<std::string> causesIn(const NamedValues &values, const Dump &dump) {
  const Microcontroller *chip = dump.architecture.microcontroller;
  if (!chip)
    return {};
  return chip->describeFault([&](llvm::StringRef name) {
    const auto found = chip->faultRegisters.find(name);
    const bool isMapped = found != chip->faultRegisters.end() && found->second != 0;
    return isMapped && !values.contains(name) ? dump.readPointer(found->second)
                                              : valueOf(values, name);
  });
}

llvm::Error fromLog() {
  auto text = logOptions.readText();
  if (!text)
    return text.takeError();
  if (hasCrashRecord(*text)) {
    auto records = readCrashRecords(*text);
    if (!records)
      return logOptions.inLog(records.takeError());
    return printCrashRecords(*records, program, {sysroot, debugDirectories}, asJson);
  }
  auto path = imageOptions.withHeaders(program);
  auto image = path ? openImage(*path, program) : path.takeError();
  if (!image)
    return image.takeError();
  Dump dump(std::move(*image), program, *path);
  auto values = logOptions.read(*text, dump);
  if (!values)
    return values.takeError();
  if (llvm::Error error = addLoggedThread(dump, *values))
    return logOptions.inLog(std::move(error));
  return print(dump, causesIn(*values, dump));
}

llvm::Error run() {
  if (corePath.empty() != logOptions.isGiven() || (!corePath.empty() && imageOptions.isGiven())) {
    llvm::WithColor::error(llvm::errs(), "clew")
        << "give either a CORE, or --log or --register; see 'clew bt --help'\n";
    // As for any other mistake in the command line.
    std::exit(2);
  }
  std::vector<std::string> folders = debugDirectories;
  if (!sysroot.empty())
    folders.push_back(sysroot);
  for (const std::string &folder : folders)
    if (!llvm::sys::fs::is_directory(folder))
      return inFile(folder, makeError("not a directory"));
  if (logOptions.isGiven())
    return fromLog();
  const SearchPaths paths{sysroot, debugDirectories};
  auto core = isMinidump(corePath) ? openMinidump(corePath, program, paths)
                                   : CoreFile::open(corePath, program, paths);
  if (!core)
    return core.takeError();
  return print(**core);
}

} // namespace
} // namespace clew::cli
