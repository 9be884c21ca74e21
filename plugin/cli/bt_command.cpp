// `clew bt`: prints the stacks in a core file, a log or a process, without a debugger.

#include "disasm/support/text.h"
#include "plugin/cli/follow.h"
#include "plugin/cli/image_options.h"
#include "plugin/cli/log_options.h"
#include "unwinders/process/dump_file.h"
#include "unwinders/process/live_process.h"
#include "unwinders/process/log/device_dump.h"
#include "unwinders/walker/crash_report.h"
#include "unwinders/walker/logged_faults.h"
#include "unwinders/walker/report.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/WithColor.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("bt", "Print the stacks in core files, a fault log or a running process", run);
cl::list<std::string> files(cl::Positional, cl::desc("[EXECUTABLE] [CORE...]"), cl::sub(command),
                            cl::cat(category()));
cl::opt<unsigned> pid("pid", cl::desc("A running process"), cl::value_desc("PID"), cl::sub(command),
                      cl::cat(category()));
cl::opt<std::string> sysroot("sysroot", cl::desc("A copy of the target's files, for its libraries"),
                             cl::value_desc("DIR"), cl::sub(command), cl::cat(category()));
cl::list<std::string> debugDirectories("debug-dir",
                                       cl::desc("A .build-id tree of debug files and libraries"),
                                       cl::value_desc("DIR"), cl::sub(command),
                                       cl::cat(category()));
cl::list<std::string> debugFiles("debug-file", cl::desc("A separate debug file"),
                                 cl::value_desc("FILE"), cl::sub(command), cl::cat(category()));
cl::opt<bool> asJson("json", cl::desc("Print JSON"), cl::sub(command), cl::cat(category()));
cl::opt<bool> scan("scan", cl::desc("Where a stack cannot be followed, go on by guessing"),
                   cl::sub(command), cl::cat(category()));
cl::opt<bool> showsRegisters("registers", cl::desc("Print each frame's registers"),
                             cl::sub(command), cl::cat(category()));
cl::opt<bool>
    follows("follow",
            cl::desc("With --log -: pass the text through, and explain each fault as it ends"),
            cl::sub(command), cl::cat(category()));
ImageOptions imageOptions(command);
LogOptions logOptions(command);

/// As for any other mistake in the command line.
[[noreturn]] void misused(llvm::StringRef advice) {
  llvm::WithColor::error(llvm::errs(), "clew") << advice << "; see 'clew bt --help'\n";
  std::exit(2);
}

SearchPaths searchPaths() { return {sysroot, debugDirectories, debugFiles, /*mayDownload=*/true}; }

/// Prints one report after another, and goes on past those that fail.
class Printer {
public:
  void print(const Process &process, llvm::StringRef source = {}) {
    llvm::outs() << (count++ == 0 || asJson ? "" : "\n");
    if (!source.empty() && !asJson)
      llvm::outs() << "==> " << printable(source) << " <==\n";
    llvm::outs().flush();
    printBacktraces(process, {asJson, scan, showsRegisters, source.str()}, llvm::outs());
    for (const std::string &file : debugFiles)
      if (!llvm::is_contained(
              llvm::map_range(process.modules, std::mem_fn(&LoadedModule::debugPath)), file))
        warn(file + " is the debug file of none of the modules");
  }
  void fail(llvm::Error error) {
    if (error && !failure.empty())
      llvm::WithColor::error(llvm::errs(), "clew") << printable(failure) << "\n";
    if (error)
      failure = llvm::toString(std::move(error));
  }
  llvm::Error result() const {
    return failure.empty() ? llvm::Error::success() : makeError(failure);
  }

  unsigned count = 0;

private:
  /// The latest.
  std::string failure;
};

/// `name` is the log's, or empty.
llvm::Error fromLog(const std::string &program, llvm::StringRef name, llvm::StringRef text,
                    Printer &printer) {
  const auto inLog = [&](llvm::Error cause) {
    return name.empty() || !cause ? std::move(cause) : inFile(name, std::move(cause));
  };
  const auto fromRecords = [&](llvm::StringRef log) {
    auto records = readCrashRecords(log);
    return records ? printCrashRecords(*records, program, searchPaths(), asJson)
                   : inLog(records.takeError());
  };
  if (hasCrashRecord(text))
    return fromRecords(text);
  auto placed = imageOptions.place(program);
  if (!placed)
    return placed.takeError();
  Dump blank(*placed, searchPaths());
  auto given = logOptions.read(blank);
  if (!given)
    return given.takeError();
  if (!follows) {
    readFaults(text, blank, *given, [&](llvm::Expected<const Dump &> fault) {
      fault ? printer.print(*fault) : printer.fail(inLog(fault.takeError()));
    });
    return llvm::Error::success();
  }
  follow(asJson ? llvm::errs() : llvm::outs(), [&](llvm::StringRef report) {
    if (hasCrashRecord(report))
      return !llvm::errorToBool(fromRecords(report));
    const unsigned before = printer.count;
    readFaults(report, blank, *given, [&](llvm::Expected<const Dump &> fault) {
      // Most of what a device prints is no fault.
      if (fault)
        printer.print(*fault);
      else if (const std::string cause = llvm::toString(fault.takeError());
               !llvm::StringRef(cause).contains("pc is missing"))
        warn(cause);
    });
    return printer.count != before;
  });
  return llvm::Error::success();
}

/// The log, if `bytes` are a microcontroller's dump or text with one in it.
std::optional<std::string> asDeviceLog(llvm::StringRef bytes) {
  std::optional<std::string> log =
      isCoreOrMinidump(bytes) ? std::nullopt : llvm::expectedToOptional(asLog(bytes));
  Text text = splitIntoLines(log.value_or(""));
  return log && (isDeviceDump(*log) || !takeDeviceDumps(text).empty()) ? log : std::nullopt;
}

llvm::Error fromDump(const std::string &program, const std::string &path,
                     std::unique_ptr<llvm::MemoryBuffer> contents, bool isOneOfSeveral,
                     Printer &printer) {
  if (const std::optional<std::string> log = asDeviceLog(contents->getBuffer()))
    return program.empty()
               ? inFile(path, makeError("a microcontroller's dump; give its program before it"))
               : fromLog(program, path, *log, printer);
  if (imageOptions.isGiven() || logOptions.hasImages())
    misused("give either a CORE, or --log or --register; --base, --cpu and --image are for logs");
  auto process = openDump(std::move(contents), path, program, searchPaths());
  if (process)
    printer.print(**process, isOneOfSeveral ? path : "");
  return process.takeError();
}

llvm::Error fromDumps(Printer &printer) {
  // The first file is the program unless it is a dump itself. Standard input can be read only once.
  auto first = readDumpFile(files[0]);
  if (!first)
    return inFile(files[0], first.takeError());
  const bool hasProgram = !isCoreOrMinidump((*first)->getBuffer()) && files[0] != "-";
  if (hasProgram && files.size() == 1)
    misused("give either a CORE, or --log or --register");
  if (!hasProgram && files.size() == 2)
    if (const auto second = llvm::expectedToOptional(ElfFile::open(files[1]));
        second && second->type != llvm::ELF::ET_CORE)
      return inFile(files[0],
                    makeError("a core file, not a program or library; give the program first"));
  for (std::size_t index = hasProgram ? 1 : 0; index < files.size(); ++index) {
    auto contents = index == 0 ? std::move(*first) : readDumpFile(files[index]);
    printer.fail(contents ? fromDump(hasProgram ? files[0] : "", files[index], std::move(*contents),
                                     files.size() > (hasProgram ? 2 : 1), printer)
                          : inFile(files[index], contents.takeError()));
  }
  return llvm::Error::success();
}

llvm::Error run() {
  const bool isLive = pid.getNumOccurrences() != 0;
  if (isLive ? !files.empty() || logOptions.isGiven()
             : files.empty() || (logOptions.isGiven() && files.size() != 1))
    misused(isLive ? "--pid takes no files"
                   : "give either a CORE, or --log or --register after an EXECUTABLE");
  if (follows && logOptions.path() != "-")
    misused("--follow goes with --log -");
  std::vector<std::string> folders = debugDirectories;
  if (!sysroot.empty())
    folders.push_back(sysroot);
  for (const std::string &folder : folders)
    if (!llvm::sys::fs::is_directory(folder))
      return inFile(folder, makeError("not a directory"));
  for (const std::string &file : debugFiles)
    if (llvm::Error error = readFile(file, Access::Map).takeError())
      return inFile(file, std::move(error));

  Printer printer;
  if (isLive) {
    auto process = openLiveProcess(pid, searchPaths());
    if (!process)
      return inFile("process " + std::to_string(pid), process.takeError());
    printer.print(**process);
  } else if (logOptions.isGiven()) {
    auto text = follows ? std::string() : logOptions.readText();
    printer.fail(text ? fromLog(files[0], logOptions.path(), *text, printer) : text.takeError());
  } else {
    printer.fail(fromDumps(printer));
  }
  return printer.result();
}

} // namespace
} // namespace clew::cli
