#include "unwinders/process/live_process.h"

#include "disasm/formats/elf/elf_reader.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "unwinders/process/debug_files.h"
#include "unwinders/process/mapped_files.h"

#include <fcntl.h>
#include <set>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace clew {
namespace {

/// A thread may run on memory that is part of a much larger mapping.
constexpr Address maxCopiedStack = 64 << 20;
constexpr Address redZone = 512;
/// A thread that waits in the kernel for a disk or a network may not stop at all.
constexpr std::chrono::seconds patience{1};

/// Holds all threads of a process still for as long as it lives.
class Seizure {
public:
  explicit Seizure(const std::string &folder) {
    // One that has not stopped yet may start another.
    while (seizeNew(folder))
      awaitStops();
  }
  Seizure(const Seizure &) = delete;
  Seizure &operator=(const Seizure &) = delete;
  ~Seizure() {
    for (const auto &[thread, signal] : stopped)
      ptrace(PTRACE_DETACH, thread, nullptr, signal);
  }

  /// Each with the signal that it was about to get, or zero.
  std::map<pid_t, long> stopped;
  std::vector<pid_t> running;
  std::error_code refusal;

private:
  bool seizeNew(const std::string &folder) {
    bool isAnyNew = false;
    std::error_code failure;
    for (llvm::sys::fs::directory_iterator task(folder + "/task", failure), end;
         !failure && task != end; task.increment(failure)) {
      pid_t thread = 0;
      if (!llvm::to_integer(llvm::StringRef(task->path()).rsplit('/').second, thread) ||
          !tried.insert(thread).second)
        continue;
      if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0 &&
          ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0) {
        running.push_back(thread);
        isAnyNew = true;
      } else {
        refusal = llvm::errnoAsErrorCode();
      }
    }
    return isAnyNew;
  }

  void awaitStops() {
    const auto hasNews = [&](pid_t thread) {
      int status = 0;
      const pid_t result = waitpid(thread, &status, __WALL | WNOHANG);
      if (result > 0 && WIFSTOPPED(status))
        stopped[thread] = status >> 16 == 0 ? WSTOPSIG(status) : 0;
      return result != 0;
    };
    while (std::erase_if(running, hasNews),
           !running.empty() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  std::set<pid_t> tried;
  const std::chrono::steady_clock::time_point deadline =
      std::chrono::steady_clock::now() + patience;
};

class LiveProcess final : public Process {
public:
  LiveProcess(const CodeFormat &format, std::uint64_t pid)
      : Process(format), pid(pid), folder("/proc/" + std::to_string(pid)),
        memory(open((folder + "/mem").c_str(), O_RDONLY | O_CLOEXEC)) {}
  LiveProcess(const LiveProcess &) = delete;
  ~LiveProcess() override { close(memory); }

  llvm::Error copyThreads();
  void findModules();

  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override {
    if (const auto after = stacks.upper_bound(address); after != stacks.begin())
      if (const auto &[start, copy] = *std::prev(after); address - start < copy.size())
        return copy.copy(reinterpret_cast<char *>(bytes.data()), bytes.size(), address - start);
    return std::max<ssize_t>(pread(memory, bytes.data(), bytes.size(), static_cast<off_t>(address)),
                             0);
  }
  bool mayBeCode(Address address) const override {
    const Mapping *mapping = mappingAt(address);
    return mapping && mapping->isCode;
  }

private:
  const Mapping *mappingAt(Address address) const {
    const auto found = std::ranges::upper_bound(mappings, address, {},
                                                [](const Mapping &each) { return each.range.end; });
    return found != mappings.end() && found->range.contains(address) ? &*found : nullptr;
  }

  const std::uint64_t pid;
  const std::string folder;
  const int memory;
  std::string maps;
  std::vector<Mapping> mappings;
  std::map<Address, std::string> stacks;
};

llvm::Error LiveProcess::copyThreads() {
  const Seizure seizure(folder);
  if (seizure.stopped.empty() && seizure.running.empty()) {
    const llvm::StringRef reason =
        llvm::StringRef(contentsOrEmpty(folder + "/status")).contains("\nTracerPid:\t0\n")
            ? "; it takes the same right as attaching a debugger"
            : "; a debugger is attached to it";
    return makeError("cannot stop it: " + seizure.refusal.message() + reason);
  }
  maps = contentsOrEmpty(folder + "/maps");
  mappings = parseMappings(maps);
  for (const pid_t thread : seizure.running)
    warnings.push_back("thread " + std::to_string(thread) +
                       " is left out: it waits in the kernel, and does not stop");
  std::map<Address, std::string> copies;
  for (const pid_t thread : llvm::make_first_range(seizure.stopped)) {
    std::array<char, 1024> words{};
    iovec room{words.data(), words.size()};
    const auto registers = ptrace(PTRACE_GETREGSET, thread, llvm::ELF::NT_PRSTATUS, &room) == 0
                               ? registersInStatus({words.data(), room.iov_len}, *this)
                               : std::nullopt;
    if (!registers)
      continue;
    threads.push_back({.id = static_cast<std::uint64_t>(thread), .registers = *registers});
    const Address top = registers->get(architecture.stackPointer).value_or(0);
    if (const Mapping *stack = mappingAt(top)) {
      const Address start = std::max(stack->range.start, top - redZone);
      copies[start] = readBytes(start, std::min(stack->range.end - start, maxCopiedStack));
    }
  }
  stacks = std::move(copies);
  return llvm::Error::success();
}

void LiveProcess::findModules() {
  commandLine = llvm::join(
      llvm::split(llvm::StringRef(contentsOrEmpty(folder + "/cmdline")).rtrim('\0'), '\0'), " ");
  for (StoppedThread &thread : threads)
    thread.name =
        llvm::StringRef(contentsOrEmpty(folder + "/task/" + llvm::Twine(thread.id) + "/comm"))
            .rtrim('\n');
  // A container has debug files of its own.
  if (paths.sysroot.empty() && !llvm::sys::fs::equivalent(inRootOf(pid, "/"), "/"))
    paths.debugDirectories.push_back(inRootOf(pid, "/usr/lib/debug"));
  for (const MappedFile &mapped : readMappedFiles(pid)) {
    const auto file = llvm::expectedToOptional(ElfFile::open(mapped.path));
    LoadedModule module{.name = mapped.name, .range = mapped.range, .bias = mapped.range.start};
    if (file) {
      module.state = LoadedModule::State::Found;
      module.path = mapped.path;
      module.buildId = file->buildId();
      module.bias -= llvm::alignDown(file->extent().start, pageSize);
      module.isProgram = llvm::sys::fs::equivalent(mapped.path, folder + "/exe");
      module.debugPath = findDebugFile(module, paths);
    }
    modules.push_back(std::move(module));
  }
  if (const auto vdso = std::ranges::find(mappings, "[vdso]", &Mapping::name);
      vdso != mappings.end())
    modules.push_back({.name = "[vdso]",
                       .state = LoadedModule::State::InMemory,
                       .range = vdso->range,
                       .bias = vdso->range.start});
}

} // namespace

llvm::Expected<std::unique_ptr<Process>> openLiveProcess(std::uint64_t pid,
                                                         const SearchPaths &paths) {
  const std::string folder = "/proc/" + std::to_string(pid);
  if (!llvm::sys::fs::exists(folder))
    return makeError("there is no such process");
  auto program = ElfFile::open(folder + "/exe");
  auto cpu = program ? architectureOf(*program) : program.takeError();
  if (!cpu)
    return makeError("cannot read its program: " + llvm::toString(cpu.takeError()));
  auto process = std::make_unique<LiveProcess>(
      CodeFormat{*cpu, program->encoding.isBigEndian, program->flags}, pid);
  process->paths = paths;
  if (llvm::Error error = process->copyThreads())
    return error;
  process->findModules();
  return process;
}

} // namespace clew
