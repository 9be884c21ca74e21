// The small program that clew.gdb runs at every stop. It answers in its exit code.
//
//   start PID      makes the private folder of that GDB, and a process that stays in it
//   watcher PID N  gives byte N of that process's number; `start` gives the third, plus 16
//   drain FOLDER N reads the input of a worker that has ended with code N
//   glance FOLDER  succeeds if the worker has nothing to do
//   pending FOLDER succeeds unless a breakpoint's commands may be about to run, or there is no room
//   room FOLDER    succeeds unless GDB lists more modules than it can safely keep open
//   hook FOLDER    writes the script that mends GDB's hooks
//
// A GDB script has no strings, cannot read a program's output, and does not know its own path. So
// clew.gdb learns the folder from exit codes, and finds a moved helper among GDB's open files. It
// has few comments, since GDB reads a script with two system calls for each byte. It runs in the
// user's language and radix, so it assigns nothing, and has no `||`, `/` or decimal number.
#include "plugin/gdb/descriptors.h"
#include "plugin/gdb/helper/hooks.h"
#include "plugin/gdb/mi_records.h"
#include "plugin/gdb/stop_summary.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace clew::gdb {
namespace {

namespace fs = std::filesystem;

constexpr int maxFolderNumber = 100;
constexpr int failed = 1;
/// No shell or program fails with a code from this to 63 more.
constexpr int started = 16;

std::string readAll(const std::istream &in) {
  std::ostringstream text;
  text << in.rdbuf();
  return std::move(text).str();
}

/// A new file each time, since GDB may still be reading the old one.
bool replaceFile(const fs::path &path, std::string_view text) {
  fs::remove(path);
  return (std::ofstream(path) << text << std::flush).good();
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  while (text.find(from) != std::string_view::npos)
    result.append(takeUntil(text, from)).append(to);
  return result.append(text);
}

std::string quotedForShell(const fs::path &path) {
  return "'" + replaced(path.native(), "'", "'\\''") + "'";
}

/// A path to the folder that needs no quoting, whatever `$TMPDIR` holds.
std::string aliasOf(const std::string &watcher) { return "/proc/" + watcher + "/cwd"; }

pid_t startResident(const fs::path &programs) {
  const std::string folder = aliasOf(std::to_string(getpid()));
  const pid_t resident = fork();
  if (resident != 0)
    return resident;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  execl((programs / "clew-gdb-worker").c_str(), "clew-gdb-worker", folder.c_str(), nullptr);
  _exit(failed);
}

/// Lets GDB go on if it waits for a resident that has died, and keeps it from waiting again.
void standInForResident() {
  const int stacks = open(stackFifo, O_RDWR | O_NONBLOCK);
  std::error_code gone;
  for (const fs::directory_entry &file : fs::directory_iterator(".", gone))
    if (file.is_fifo(gone))
      open(file.path().c_str(), O_RDWR);
  // Each question now fails at once.
  if (symlink(".", "new") == 0)
    std::rename("new", askFifo);
  if (replaceFile("new", ""))
    std::rename("new", stackFifo);
  // GDB may have filled it, and be waiting for room.
  std::array<char, BUFSIZ> dropped{};
  std::ignore = read(stacks, dropped.data(), dropped.size());
}

/// GDB runs no hook when it ends in batch mode or is killed, so a process waits for that.
pid_t removeAfter(pid_t gdb, const fs::path &folder) {
  fs::current_path(folder);
  const bool hasFifos = std::ranges::all_of(
      std::array<std::string, 4>{stackFifo, askFifo, waitFifo(1), waitFifo(2)},
      [](const std::string &fifo) { return mkfifo(fifo.c_str(), S_IRUSR | S_IWUSR) == 0; });
  if (!hasFifos)
    standInForResident();
  if (const pid_t watcher = fork(); watcher != 0)
    return watcher;
  setsid();
  closefrom(0);
  for (int stream = 0; stream <= STDERR_FILENO; ++stream)
    open("/dev/null", O_RDWR);
  pid_t resident = hasFifos ? startResident(fs::read_symlink("/proc/self/exe").parent_path()) : 0;
  const auto isRunning = [&] {
    std::error_code gone;
    std::ignore = fs::read_symlink("/proc/" + std::to_string(gdb) + "/cwd", gone);
    return gone != std::errc::no_such_file_or_directory;
  };
  while (isRunning()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    if (resident != 0 && waitpid(resident, nullptr, WNOHANG) != 0) {
      resident = 0;
      standInForResident();
    }
  }
  fs::remove_all(folder);
  _exit(0);
}

fs::path folderOf(const std::string &gdb, int number) {
  return fs::absolute(fs::temp_directory_path()) /
         ("clew-gdb-" + gdb + "-" + std::to_string(number));
}

/// Whether GDB was started with `-i=mi`, `--interpreter mi3` or the like, or may have been.
bool isUnderMi(const std::string &gdb) {
  const std::string words = readAll(std::ifstream("/proc/" + gdb + "/cmdline"));
  constexpr std::string_view separator("\0", 1);
  for (std::string_view rest = words; !rest.empty();) {
    std::string_view value = takeUntil(rest, separator);
    const std::string_view option = takeUntil(value, "=");
    if ((option.starts_with("-i") || option.starts_with("--i")) &&
        (value.empty() ? rest : value).starts_with("mi"))
      return true;
  }
  return words.empty();
}

/// The value of one of GDB's variables, from what it has printed.
std::string literalOf(std::string_view printed) {
  if (printed.empty() || !std::isdigit(printed.front()))
    return "$_clew_void";
  std::ostringstream text;
  text << "0x" << std::hex << std::stoul(std::string(printed), nullptr, 0);
  return std::move(text).str();
}

/// `survey` is the output of `_clew_survey`.
bool fill(const fs::path &folder, pid_t watcher, std::string_view survey, bool isFrontEnd) {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  // Comments and indentation would cost time.
  std::string commands;
  std::ifstream source(programs / "commands.gdb");
  for (std::string line; std::getline(source >> std::ws, line);)
    if (!line.starts_with('#'))
      commands += line + "\n";
  commands = replaced(commands, "%FOLDER%", aliasOf(std::to_string(watcher)));
  commands = replaced(commands, "%HELPER%", quotedForShell(programs / "clew-gdb-helper"));
  commands = replaced(commands, "%WORKER%", quotedForShell(programs / "clew-gdb-worker"));
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  commands =
      replaced(commands, "%MAY_CROWD%", descriptors.rlim_cur / 8 > maxOpenModules ? "1" : "0");
  // A front end asks for frames without running any hook, so for it each stop is looked at.
  commands = replaced(commands, "%MAY_WAIT%", isFrontEnd ? "0" : "1");
  for (const char *name : {"%EXIT_CODE%", "%EXIT_SIGNAL%"})
    commands = replaced(commands, name, literalOf(takeUntil(survey, "\n")));
  const std::string_view language = takeUntil(survey, "\".\n");
  const bool comparesByEquals = language.ends_with("ada") || language.ends_with("pascal");
  commands = replaced(commands, "%ASSIGN%", comparesByEquals ? ":=" : "=");
  const bool hasFiles = !takeUntil(survey, partSeparator).empty();
  commands += defineHooks(survey) + (hasFiles || isFrontEnd ? "_clew_open\n" : "");
  // `server` spares `$_` and the address of a bare `x`. It holds until GDB reads another line.
  return replaceFile(folder / "commands", commands) &&
         (!isFrontEnd || replaceFile(folder / frontEndFile, "")) &&
         replaceFile(folder / "breakpoints", "server info breakpoints\necho\n") &&
         replaceFile(folder / "watcher", std::to_string(watcher));
}

int start(const std::string &gdb) {
  const std::string survey = withoutMiRecords(readAll(std::cin));
  for (int number = 1; number <= maxFolderNumber; ++number) {
    // Only a folder made here and now is ours for certain. No command of GDB's can hold a newline.
    const fs::path folder = folderOf(gdb, number);
    errno = EILSEQ;
    if (folder.native().find('\n') == std::string::npos && mkdir(folder.c_str(), S_IRWXU) == 0)
      if (const pid_t watcher = removeAfter(std::stoi(gdb), folder);
          fill(folder, watcher, survey, isUnderMi(gdb)))
        return started + (watcher >> 16);
    if (errno != EEXIST)
      break;
  }
  throw std::system_error(errno, std::generic_category(),
                          "cannot make a private folder in $TMPDIR");
}

int byteOfWatcher(const std::string &gdb, int index) {
  for (int number = 1; number <= maxFolderNumber; ++number) {
    const fs::path folder = folderOf(gdb, number);
    struct stat status = {};
    if (lstat(folder.c_str(), &status) != 0 || status.st_uid != geteuid() ||
        !S_ISDIR(status.st_mode))
      continue;
    const std::string watcher = readAll(std::ifstream(folder / "watcher"));
    if (std::error_code gone; fs::equivalent(aliasOf(watcher), folder, gone))
      return std::stoi(watcher) >> (8 * index) & 0xff;
  }
  return 0;
}

int drain(const std::string &folder, const std::string &code) {
  readAll(std::cin);
  if (std::stoi(code) != noScript)
    warnOnce(folder, "worker", "leaving GDB without new plans: the worker ended with code " + code);
  return failed;
}

bool hasRoom(const std::string &folder, std::string_view modules) {
  if (std::ranges::count(modules, '`') <= maxOpenModules && canReadScript(processOf(folder)))
    return true;
  warnOnce(folder, "descriptors",
           "leaving GDB without new plans: with so many files open, it would die of reading a "
           "script; run 'ulimit -n 4096' before GDB");
  return false;
}

int pending(const fs::path &folder) {
  const std::string hazards = readAll(std::cin);
  const bool isAtBreakpoint = hazards.find("It stopped at breakpoint") != std::string::npos;
  const std::string saved = readAll(std::ifstream(folder / "saved"));
  fs::remove(folder / "saved");
  const bool hasCommands = isAtBreakpoint && saved.find("\n  commands\n") != std::string::npos;
  return hasCommands || !hasRoom(folder, hazards) ? failed : 0;
}

int stopSummary(const fs::path &folder) {
  const std::string report = withoutMiRecords(readAll(std::cin));
  std::string_view rest = report;
  const StopSummary now = StopSummary::take(rest);
  if (now.hasFailed || now.layout != readAll(std::ifstream(folder / layoutFile)))
    return failed;

  const std::vector<AddressRange> settled = valuesIn(readAll(std::ifstream(folder / settledFile)));
  const auto checked = valuesIn<CheckedFrame>(readAll(std::ifstream(folder / checkedFile)));
  for (std::size_t frame = 0; frame < now.frames.size(); ++frame)
    if (!holds(settled, now.placeOf(frame)) || !now.isChecked(frame, checked))
      return failed;
  return 0;
}

int run(std::string_view request, const std::string &argument, const std::string &number) {
  if (request == "watcher")
    return byteOfWatcher(argument, std::stoi(number));
  if (request == "drain")
    return drain(argument, number);
  if (request == "start")
    return start(argument);
  if (request == "pending")
    return pending(argument);
  if (request == "room")
    return hasRoom(argument, readAll(std::cin)) ? 0 : failed;
  if (request == "glance")
    return stopSummary(argument);
  if (request == "hook" &&
      replaceFile(fs::path(argument) / scriptFile,
                  defineHooks(withoutMiRecords(readAll(std::cin)))) &&
      canReadScript(processOf(argument)))
    return 0;
  return failed;
}

} // namespace
} // namespace clew::gdb

int main(int argc, char **argv) try {
  std::ios::sync_with_stdio(false);
  return argc >= 3 ? clew::gdb::run(argv[1], argv[2], argc > 3 ? argv[3] : "") : clew::gdb::failed;
} catch (const std::exception &failure) {
  std::cerr << "warning: clew: " << failure.what() << "\n";
  return clew::gdb::failed;
}
