// ESP-IDF's core dump: a short header, and then an ELF core or, in its older form, a list of tasks.
#include "disasm/support/text.h"
#include "unwinders/process/log/device_dump.h"

namespace clew {
namespace {

/// Both an exception's frame and a core's `pr_reg` start so.
constexpr llvm::StringRef espRegisters = "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 "
                                         "s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
constexpr std::uint32_t crashedTaskNote = 677;
constexpr std::uint32_t panicDetailsNote = 679;

llvm::Error ofXtensa() {
  return makeError("it is the core dump of an Xtensa chip, a CPU that Clew does not support");
}

/// From FreeRTOS's control block.
std::string nameOfTask(const Dump &dump, Address task) {
  constexpr Address nameOffset = 52;
  constexpr std::size_t maxSize = 32;
  const std::string bytes = dump.readBytes(task + nameOffset, maxSize);
  const llvm::StringRef name = llvm::StringRef(bytes).split('\0').first;
  return llvm::all_of(name, llvm::isPrint) ? name.str() : "";
}

llvm::Error readElfForm(llvm::StringRef bytes, Dump &dump, std::vector<DumpedThread> &tasks) {
  const auto aligned = llvm::MemoryBuffer::getMemBufferCopy(bytes);
  auto core = ElfFile::read(aligned->getBuffer(), ElfFile::Parts::Segments);
  if (!core)
    return core.takeError();
  if (core->machine == llvm::ELF::EM_XTENSA)
    return ofXtensa();
  for (const ElfSegment &segment : core->segments)
    if (segment.type == llvm::ELF::PT_LOAD)
      dump.addFile(segment.address, segment.bytes.str());
  constexpr std::uint64_t idOffset = 24;
  constexpr std::uint64_t registersOffset = 72;
  for (const ElfNote &note : core->notes) {
    std::uint64_t at = note.type == crashedTaskNote ? 0 : idOffset;
    const std::uint32_t task = core->extractor(note.contents).getU32(&at);
    if (note.type == llvm::ELF::NT_PRSTATUS)
      nameWords(espRegisters, note.contents.substr(registersOffset), 4,
                tasks.emplace_back(DumpedThread{{.id = task}}).values);
    else if (note.type == crashedTaskNote)
      std::ranges::stable_partition(
          tasks, [&](const DumpedThread &each) { return each.facts.id == task; });
    else if (note.type == panicDetailsNote)
      dump.causes.push_back(note.contents.split('\0').first.rtrim(".\r\n").str());
  }
  return llvm::Error::success();
}

/// For each task: where its control block and its stack are, and then the two.
void readBinaryForm(llvm::StringRef bytes, Dump &dump, std::vector<DumpedThread> &tasks) {
  constexpr unsigned firstWithRevision = 3;
  const llvm::DataExtractor data(bytes, /*IsLittleEndian=*/true, 4);
  std::uint64_t at = 8;
  const std::uint32_t count = data.getU32(&at);
  const std::uint32_t blockSize = data.getU32(&at);
  at += bytes.bytes_begin()[4] >= firstWithRevision ? 8 : 4;
  while (tasks.size() < count && data.isValidOffsetForDataOfSize(at, 12)) {
    const Address task = data.getU32(&at);
    const Address top = data.getU32(&at);
    const std::uint32_t stackSize = data.getU32(&at) - top;
    dump.addFile(task, bytes.substr(at, blockSize).str());
    at += llvm::alignTo(blockSize, 4);
    dump.addFile(top, bytes.substr(at, stackSize).str());
    nameWords(espRegisters, bytes.substr(at, stackSize), 4,
              tasks.emplace_back(DumpedThread{{.id = task}}).values);
    at += llvm::alignTo(stackSize, 4);
  }
}

} // namespace

llvm::Expected<std::vector<DumpedThread>> readEspDump(llvm::StringRef bytes, Dump &dump) {
  // The ESP32, and its S2 and S3.
  if (llvm::is_contained({0, 2, 9}, bytes[6]))
    return ofXtensa();
  if (dump.architecture.elfMachine != llvm::ELF::EM_RISCV)
    return makeError("it is an ESP-IDF core dump, and the program is for " +
                     dump.architecture.name);
  constexpr std::size_t longestHeader = 32;
  std::vector<DumpedThread> tasks;
  if (const std::size_t start = bytes.take_front(longestHeader).find(llvm::ELF::ElfMagic);
      start == llvm::StringRef::npos)
    readBinaryForm(bytes, dump, tasks);
  else if (llvm::Error error = readElfForm(bytes.drop_front(start), dump, tasks))
    return error;
  if (tasks.empty())
    return makeError("the ESP-IDF core dump is cut short before its first task");
  if (bytes.size() < llvm::support::endian::read32le(bytes.data()))
    dump.warnings.emplace_back("the ESP-IDF core dump is shorter than it says; was a line lost?");
  for (DumpedThread &task : tasks)
    task.facts.name = nameOfTask(dump, task.facts.id);
  return tasks;
}

} // namespace clew
