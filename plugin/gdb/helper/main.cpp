// The small program that clew.gdb runs at every stop. It answers in its exit code.
//
//   start PID      makes the private folder of that GDB; the code is the folder's number
//   glance FOLDER  succeeds if the worker has nothing to do
//   hook FOLDER    writes the script that mends GDB's hooks
#include "plugin/gdb/glance.h"
#include "plugin/gdb/helper/hooks.h"
#include "plugin/gdb/mi_records.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace clew::gdb {
namespace {

namespace fs = std::filesystem;

/// clew.gdb takes any other exit code for a failure.
constexpr int maxFolderNumber = 100;
constexpr int failed = 101;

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

/// GDB runs no hook when it ends in batch mode or is killed, so a process waits for that.
void removeAfter(pid_t gdb, const fs::path &folder) {
  if (fork() != 0)
    return;
  setsid();
  closefrom(0);
  fs::current_path("/");
  const auto isRunning = [&] {
    std::error_code gone;
    std::ignore = fs::read_symlink("/proc/" + std::to_string(gdb) + "/cwd", gone);
    return gone != std::errc::no_such_file_or_directory;
  };
  while (isRunning())
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  fs::remove_all(folder);
  _exit(0);
}

int start(const std::string &gdb) {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  std::string commands = readAll(std::ifstream(programs / "commands.gdb"));
  for (int number = 1; number <= maxFolderNumber; ++number) {
    // Only a folder made here and now is ours for certain.
    const fs::path folder = "/tmp/clew-gdb-" + gdb + "-" + std::to_string(number);
    if (mkdir(folder.c_str(), S_IRWXU) != 0)
      continue;
    removeAfter(std::stoi(gdb), folder);
    commands = replaced(commands, "%FOLDER%", folder.native());
    commands = replaced(commands, "%HELPER%", quotedForShell(programs / "clew-gdb-helper"));
    commands = replaced(commands, "%WORKER%", quotedForShell(programs / "clew-gdb-worker"));
    if (replaceFile(folder / "commands", commands))
      return number;
    break;
  }
  std::perror("clew: error: cannot make a private folder in /tmp");
  return failed;
}

int glance(const fs::path &folder) {
  const std::string report = withoutMiRecords(readAll(std::cin));
  std::string_view rest = report;
  const Glance now = Glance::take(rest);
  if (now.hasFailed || now.layout != readAll(std::ifstream(folder / layoutFile)))
    return failed;

  const std::string bytes = readAll(std::ifstream(folder / settledFile));
  std::vector<AddressRange> settled(bytes.size() / sizeof(AddressRange));
  std::ranges::copy(std::as_bytes(std::span(bytes).first(std::span(settled).size_bytes())),
                    std::as_writable_bytes(std::span(settled)).begin());
  for (std::size_t frame = 0; frame < now.frames.size(); ++frame)
    if (!holds(settled, now.placeOf(frame)))
      return failed;
  return 0;
}

int run(std::string_view request, const std::string &argument) {
  if (request == "start")
    return start(argument);
  if (request == "glance")
    return glance(argument);
  if (request == "hook" && replaceFile(fs::path(argument) / scriptFile,
                                       defineHooks(withoutMiRecords(readAll(std::cin)))))
    return 0;
  return failed;
}

} // namespace
} // namespace clew::gdb

int main(int argc, char **argv) try {
  std::ios::sync_with_stdio(false);
  return argc == 3 ? clew::gdb::run(argv[1], argv[2]) : clew::gdb::failed;
} catch (const std::exception &failure) {
  std::cerr << "clew: error: " << failure.what() << "\n";
  return clew::gdb::failed;
}
