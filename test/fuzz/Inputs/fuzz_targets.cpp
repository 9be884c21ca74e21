// Everything of Clew's that reads input, behind libFuzzer's entry point. CLEW_FUZZ_TARGET picks one.
#include "disasm/cpus/registry.h"
#include "disasm/formats/flat/records.h"
#include "disasm/formats/pe/pdb.h"
#include "disasm/formats/pe/pe_reader.h"
#include "plugin/remote/relay.h"
#include "unwinders/analysis/recover.h"
#include "unwinders/analysis/verify.h"
#include "unwinders/process/core_file.h"
#include "unwinders/process/dump_file.h"
#include "unwinders/process/perf_recording.h"
#include "unwinders/walker/crash_record.h"
#include "unwinders/walker/logged_faults.h"
#include "unwinders/walker/report.h"
#include "unwinders/writers/breakpad.h"
#include "unwinders/writers/companion.h"
#include "unwinders/writers/gdb_companion.h"
#include "unwinders/writers/pe_companion.h"
#include "unwinders/writers/standard/standard_tables.h"
#include "unwinders/writers/trace/elf_embed.h"
#include "unwinders/writers/trace/table_writer.h"

#include <llvm/Support/Endian.h>
#include <llvm/Support/Process.h>

#include <future>
#include <sys/mman.h>
#include <unistd.h>

namespace clew {
namespace {

using llvm::StringRef;

/// For readers that take a path.
class MemoryFile {
public:
  explicit MemoryFile(StringRef contents) {
    llvm::raw_fd_ostream(descriptor, /*shouldClose=*/false) << contents;
  }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { close(descriptor); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor); }

private:
  int descriptor = memfd_create("input", 0);
};

template <class Value> auto orNothing(llvm::Expected<Value> result) {
  return llvm::expectedToOptional(std::move(result));
}

/// Takes a part that has its size before it, in four bytes.
StringRef takePart(StringRef &input) {
  const std::size_t size = input.size() < 4 ? 0 : llvm::support::endian::read32le(input.data());
  const StringRef part = input.substr(4, size);
  input = input.substr(4 + part.size());
  return part;
}

/// Warnings are made printable like the rest, but would bury a finding if they were printed.
void printToNowhere(const Process &process, ReportOptions options) {
  options.warn = [](const std::string &message) { llvm::nulls() << printable(message); };
  printBacktraces(process, options, llvm::nulls());
}

void readImage(StringRef input) {
  const MemoryFile file(input);
  const auto files = orNothing(Module::open(file.path()));
  if (!files)
    return;
  const PlanTable plans = llvm::cantFail(files->recoverPlans());
  orNothing(writeCompanion(*files, plans));
  orNothing((files->image().isPe() ? writePeCompanion : writeGdbCompanion)(*files, plans));
  orNothing(verify(files->image(), llvm::cantFail(files->compilerPlans()),
                   llvm::cantFail(files->wrongFdes())));
  llvm::cantFail(writeBreakpad(*files, "module", llvm::nulls()));
  if (const auto table = orNothing(writeTable(*files)))
    orNothing(embedTable(input, *table));
  for (const bool isTwin : {false, true})
    orNothing(withStandardTables(*files, input, {.addsNames = true, .isTwin = isTwin}));
}

/// The first byte picks the CPU and the mode, and the rest is code.
void analyseCode(StringRef input) {
  constexpr std::array names{"x86_64",  "i386", "arm",    "cortex-m",
                             "aarch64", "mips", "mipsel", "mips64el"};
  constexpr std::array<std::uint32_t, 2> mipsFlags{llvm::ELF::EF_MIPS_ARCH_ASE_M16,
                                                   llvm::ELF::EF_MIPS_MICROMIPS};
  if (input.size() < 2)
    return;
  const unsigned choice = input.bytes_begin()[0];
  const NamedCpu cpu = findCpu(names[choice % names.size()]).value_or(NamedCpu{});
  Image image(*cpu.architecture, cpu.isBigEndian);
  image.processorFlags = mipsFlags[choice >> 4 & 1];
  constexpr Address base = 0x10000;
  image.regions.push_back({base, llvm::arrayRefFromStringRef(input.drop_front()),
                           /*isCode=*/true, /*isConstant=*/true});
  image.loaderCallees.push_back({base, cpu.architecture->hasModeBit && (choice & 8) != 0
                                           ? Mode::Compressed
                                           : Mode::Standard});
  llvm::cantFail(recoverPlans(image, {.threads = 1}));
}

/// A program, then its core or minidump.
void readDump(StringRef input) {
  const MemoryFile program(takePart(input));
  const MemoryFile dump(input);
  // A dump names files. None of this machine's is to be read.
  const SearchPaths paths{.sysroot = "/nonexistent"};
  auto contents = orNothing(readDumpFile(dump.path()));
  if (const auto process =
          contents ? orNothing(openDump(std::move(*contents), dump.path(), program.path(), paths))
                   : std::nullopt)
    printToNowhere(**process, {.asJson = input.size() % 2 == 0, .scan = true});
}

/// A Windows program, then its PDB.
void readPdb(StringRef input) {
  const MemoryFile program(takePart(input));
  const MemoryFile pdb(input);
  const auto files = orNothing(Module::open(program.path(), pdb.path()));
  if (files && files->pdb())
    for (const Symbol &symbol : files->image().symbols)
      files->pdb()->lineAt(symbol.start.address);
}

void readLog(StringRef input) {
  orNothing(readCrashRecords(input));
  orNothing(readRecords(input));
  orNothing(readRecordedModules(input));
  // A vector table, then `push {r4, lr}; bl .; pop {r4, pc}`.
  static const MemoryFile firmware([] {
    const Bytes flash{0,  0x10, 0, 0x20, 17,   0,    0,    0,    17,   0,    0,    0,
                      17, 0,    0, 0,    0x10, 0xb5, 0xff, 0xf7, 0xfd, 0xff, 0x10, 0xbd};
    return llvm::toStringRef(
               llvm::cantFail(wrapInElf({{0, flash}}, findCpu("cortex-m").value_or(NamedCpu{}))))
        .str();
  }());
  static const MemoryFile riscV(llvm::toStringRef(llvm::cantFail(
      wrapInElf({{0x1000, {0x82, 0x80}}}, findCpu("riscv32").value_or(NamedCpu{})))));
  for (const std::string &path : {firmware.path(), riscV.path()}) {
    const Dump blank({llvm::cantFail(ImageFile::open(path)), "firmware", path},
                     {.sysroot = "/nonexistent"});
    readFaults(input, blank, {}, [](llvm::Expected<const Dump &> fault) {
      if (fault)
        printToNowhere(*fault, {});
      llvm::consumeError(fault.takeError());
    });
  }
}

void readPackets(StringRef input) {
  remote::MessageParser parser;
  for (const char byte : input) {
    const auto message = orNothing(parser.consume(byte));
    if (!message)
      return;
    if (*message)
      remote::encode(remote::Message::packet(remote::transferReply(input, (*message)->payload)));
  }
}

/// Each line is a packet: the debugger's if it starts with `>`, and else the stub's.
void relayPackets(StringRef input) {
  using remote::Socket;
  constexpr std::chrono::milliseconds stallLimit{200};
  auto [debugger, towardsDebugger] = llvm::cantFail(Socket::makePair(stallLimit));
  auto [stub, towardsStub] = llvm::cantFail(Socket::makePair(stallLimit));
  const auto [canceller, cancel] = llvm::cantFail(Socket::makePair());
  const bool isForWindows = input.consume_front("W");
  auto session = remote::relayTo(std::move(towardsStub), isForWindows ? "" : "<target/>");
  const auto relay =
      std::async(std::launch::async, [&session, socket = &towardsDebugger, cancel = &cancel] {
        remote::Channel channel(std::move(*socket), "the debugger");
        llvm::consumeError(std::exchange(session, nullptr)(channel, *cancel));
      });
  for (StringRef line : llvm::split(input, '\n')) {
    const bool isRequest = line.consume_front(">");
    // The relay passes this on as it is, and so shows that it has dealt with the packet.
    const std::string marker = isRequest ? "\3" : "%#00";
    const std::string packet = remote::encode(remote::Message::packet(line.split('#').first.str()));
    if (llvm::errorToBool((isRequest ? debugger : stub).send(packet + marker)))
      break;
    for (std::string bytes = "?"; !bytes.empty() && bytes.find(marker[0]) == std::string::npos;)
      bytes = (isRequest ? stub : debugger).receive();
  }
  llvm::consumeError(canceller.send("!"));
  relay.wait();
}

void readTable(StringRef input) {
  ClewTable table{};
  clewHasRightChecksum(input.bytes_begin(), input.size());
  if (!clewOpenTable(&table, {input.bytes_begin(), input.size(), nullptr}))
    return;
  constexpr std::uint64_t lookups = 256;
  for (std::uint64_t i = 0; i <= lookups; ++i) {
    ClewRule rule{};
    clewFindRule(&table, table.base + table.moduleSize * i / lookups, &rule);
  }
}

} // namespace
} // namespace clew

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  static const std::map<std::string, void (*)(llvm::StringRef)> targets{
      {"image", clew::readImage}, {"code", clew::analyseCode},    {"dump", clew::readDump},
      {"log", clew::readLog},     {"packets", clew::readPackets}, {"relay", clew::relayPackets},
      {"table", clew::readTable}, {"pdb", clew::readPdb}};
  targets.at(llvm::sys::Process::GetEnv("CLEW_FUZZ_TARGET").value_or(""))(
      llvm::toStringRef(llvm::ArrayRef(data, size)));
  return 0;
}

#ifdef CLEW_LIBFUZZER
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t *data, std::size_t size, std::size_t room);

/// A dump is nearly all stack, so mostly its head is changed, and in place.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t *data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  constexpr std::size_t large = 64 << 10;
  constexpr std::size_t window = 64;
  llvm::StringRef dump = llvm::toStringRef(llvm::ArrayRef(data, size));
  clew::takePart(dump);
  if (dump.size() < large)
    return LLVMFuzzerMutate(data, size, room);
  const std::size_t reach = std::min(dump.size() - window, window << seed % 16);
  LLVMFuzzerMutate(data + (size - dump.size()) + seed / 16 % reach, window, window);
  return size;
}
#else
/// Runs each file that is named, as libFuzzer would.
int main(int count, char **arguments) {
  for (const char *path : llvm::ArrayRef(arguments, count).drop_front()) {
    const auto file = llvm::MemoryBuffer::getFile(path);
    if (!file)
      return 1;
    const llvm::StringRef input = (*file)->getBuffer();
    LLVMFuzzerTestOneInput(input.bytes_begin(), input.size());
    llvm::outs() << "survived " << path << "\n";
  }
  return 0;
}
#endif
