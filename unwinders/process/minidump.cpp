#include "unwinders/process/minidump.h"

#include "disasm/cpus/registry.h"
#include "disasm/formats/pe/pe_file.h"
#include "disasm/support/text.h"
#include "unwinders/process/mapped_files.h"

#include <llvm/Support/DataExtractor.h>

namespace clew {

namespace format = llvm::minidump;

llvm::Expected<RegisterValues> Minidump::readContext(format::LocationDescriptor location) const {
  auto record = dump->getRawData(location);
  if (!record)
    return record.takeError();
  const DumpContext &layout = architecture.dumpContext;
  const llvm::DataExtractor data(*record, /*IsLittleEndian=*/true, 0);
  const auto valueAt = [&](std::uint64_t offset) {
    return wrapped(data.getUnsigned(&offset, layout.slots.slotSize));
  };
  if (!data.isValidOffsetForDataOfSize(layout.slots.programCounter, layout.slots.slotSize))
    return makeError("a thread's registers are cut short");
  RegisterValues registers;
  for (const auto &[reg, offset] : layout.slots.registers)
    registers.set(reg, valueAt(offset));
  registers.pc = architecture.codeAddress(valueAt(layout.slots.programCounter));
  if ((valueAt(layout.status) & architecture.coreRegisters.compressedFlag) != 0)
    registers.pc.mode = Mode::Compressed;
  return registers;
}

llvm::Error Minidump::readThreads() {
  auto list = dump->getThreadList();
  if (!list)
    return list.takeError();
  for (const format::Thread &thread : *list) {
    if (llvm::Error failure = addMemory(thread.Stack))
      return failure;
    // A thread that is starting or exiting may have no registers, nor may the one that wrote this.
    if (thread.Context.DataSize == 0)
      continue;
    auto registers = readContext(thread.Context);
    if (!registers)
      return registers.takeError();
    threads.push_back({.id = thread.ThreadId, .registers = *registers});
  }
  return llvm::Error::success();
}

/// That thread's own registers are those of the code that wrote the dump, or that waited for it.
llvm::Error Minidump::readException() {
  const auto typeOf = [](const format::Directory &stream) -> format::StreamType {
    return stream.Type;
  };
  if (!llvm::is_contained(llvm::map_range(dump->streams(), typeOf), format::StreamType::Exception))
    return llvm::Error::success();
  auto exception = dump->getExceptionStream();
  if (!exception)
    return exception.takeError();
  // Some writers are given no context, and leave the thread's own to stand for it.
  const auto own =
      std::ranges::find(threads, std::uint32_t{exception->ThreadId}, &StoppedThread::id);
  auto registers = exception->ThreadContext.DataSize == 0 && own != threads.end()
                       ? own->registers
                       : readContext(exception->ThreadContext);
  if (!registers)
    return registers.takeError();
  std::erase_if(threads, [&](const StoppedThread &each) { return each.id == exception->ThreadId; });
  const format::Exception &record = exception->ExceptionRecord;
  StoppedThread &thread =
      *threads.insert(threads.begin(), {.id = exception->ThreadId, .registers = *registers});
  constexpr std::uint32_t accessViolation = 0xc0000005;
  constexpr std::uint32_t maxSignal = 128;
  if (isWindows) {
    thread.exceptionCode = record.ExceptionCode;
    if (record.ExceptionCode == accessViolation && record.NumberParameters >= 2)
      thread.faultAddress = wrapped(record.ExceptionInformation[1]);
  } else if (record.ExceptionCode <= maxSignal) {
    // Any other number says that the program asked for the dump.
    thread.signal = record.ExceptionCode;
    // An older Breakpad leaves the signal's code out.
    if (record.ExceptionFlags != 0)
      thread.signalCode = static_cast<std::int32_t>(record.ExceptionFlags);
    thread.faultAddress = wrapped(record.ExceptionAddress);
  }
  return llvm::Error::success();
}

void Minidump::addMemory(Address start, ByteRange bytes) {
  if (dumpedFrom(start).size() >= bytes.size())
    return;
  auto next = std::next(memory.insert_or_assign(start, bytes).first);
  while (next != memory.end() && next->first - start < bytes.size() &&
         next->first - start + next->second.size() <= bytes.size())
    next = memory.erase(next);
}

llvm::Error Minidump::addMemory(const format::MemoryDescriptor &range) {
  // In a dump of all memory, the threads' stacks are only in the list of it.
  if (range.Memory.RVA == 0)
    return llvm::Error::success();
  auto bytes = dump->getRawData(range.Memory);
  if (!bytes)
    return bytes.takeError();
  addMemory(wrapped(range.StartOfMemoryRange), *bytes);
  return llvm::Error::success();
}

llvm::Error Minidump::readMemory() {
  if (dump->getRawStream(format::StreamType::MemoryList)) {
    auto list = dump->getMemoryList();
    if (!list)
      return list.takeError();
    for (const format::MemoryDescriptor &range : *list)
      if (llvm::Error failure = addMemory(range))
        return failure;
  }
  if (const auto infos = llvm::expectedToOptional(dump->getMemoryInfoList())) {
    constexpr std::uint32_t anyExecute = 0xf0;
    for (const format::MemoryInfo &info : *infos)
      if ((static_cast<std::uint32_t>(format::MemoryProtection{info.Protect}) & anyExecute) != 0)
        executable.push_back(
            {wrapped(info.BaseAddress), wrapped(info.BaseAddress) + info.RegionSize});
  }
  if (const auto maps = dump->getRawStream(format::StreamType::LinuxMaps))
    for (const Mapping &mapping : parseMappings(llvm::toStringRef(*maps)))
      if (mapping.isCode)
        executable.push_back(mapping.range);
  if (!dump->getRawStream(format::StreamType::Memory64List))
    return llvm::Error::success();
  llvm::Error failure = llvm::Error::success();
  for (const auto &[range, bytes] : dump->getMemory64List(failure))
    addMemory(wrapped(range.StartOfMemoryRange), bytes);
  return failure;
}

/// These are for people, so damage to them is passed over.
void Minidump::readNames() {
  constexpr format::StreamType threadNames{24};
  constexpr std::size_t entrySize = 12;
  const llvm::DataExtractor list(dump->getRawStream(threadNames).value_or(ByteRange()), true, 8);
  for (std::uint64_t at = 4; list.isValidOffsetForDataOfSize(at, entrySize);) {
    const auto thread = std::ranges::find(threads, list.getU32(&at), &StoppedThread::id);
    const auto name = llvm::expectedToOptional(dump->getString(list.getU64(&at)));
    if (thread != threads.end())
      thread->name = name.value_or("");
  }
  const llvm::StringRef words =
      llvm::toStringRef(dump->getRawStream(format::StreamType::LinuxCMDLine).value_or(ByteRange()));
  commandLine = llvm::join(llvm::split(words.rtrim('\0'), '\0'), " ");
}

llvm::Error Minidump::readModules() {
  auto list = dump->getModuleList();
  if (!list)
    return list.takeError();
  for (const format::Module &module : *list) {
    auto name = dump->getString(module.ModuleNameRVA);
    if (!name)
      return name.takeError();
    auto record = dump->getRawData(module.CvRecord);
    if (!record)
      return record.takeError();
    llvm::StringRef elfId = llvm::toStringRef(*record);
    identities.push_back({module.TimeDateStamp, module.SizeOfImage,
                          elfId.consume_front("LEpB") ? llvm::arrayRefFromStringRef(elfId).vec()
                                                      : CodeViewRecord::read(*record).id});
    const Address base = wrapped(module.BaseOfImage);
    modules.push_back({.name = *name,
                       .buildId = identities.back().codeView,
                       .range = {base, base + module.SizeOfImage},
                       .bias = base});
  }
  files.resize(modules.size());
  return llvm::Error::success();
}

llvm::Error Minidump::readStreams() {
  for (const auto &[what, reader] : {std::pair{"threads", &Minidump::readThreads},
                                     {"exception", &Minidump::readException},
                                     {"memory", &Minidump::readMemory},
                                     {"modules", &Minidump::readModules}})
    if (llvm::Error failure = (this->*reader)())
      return makeError(llvm::Twine("cannot read its ") + what + ": " +
                       llvm::toString(std::move(failure)));
  if (threads.empty() || modules.empty())
    return makeError(threads.empty() ? "it holds no thread's registers" : "it lists no modules");
  readNames();
  return llvm::Error::success();
}

Minidump::ByteRange Minidump::dumpedFrom(Address address) const {
  const auto after = memory.upper_bound(address);
  if (after == memory.begin())
    return {};
  const auto &[start, bytes] = *std::prev(after);
  return address - start < bytes.size() ? bytes.drop_front(address - start) : ByteRange();
}

std::size_t Minidump::read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const {
  const auto partAt = [&](Address at) {
    const ByteRange dumped = dumpedFrom(at);
    const LoadedModule *module = dumped.empty() ? moduleAt(at) : nullptr;
    const ImageFile *file = fileOf(module);
    return file && file->isCode(wrapped(at - module->bias))
               ? file->bytesFrom(wrapped(at - module->bias))
               : dumped;
  };
  const std::size_t wanted = bytes.size();
  for (ByteRange part; !(part = partAt(address).take_front(bytes.size())).empty();
       address += part.size()) {
    std::ranges::copy(part, bytes.begin());
    bytes = bytes.drop_front(part.size());
  }
  return wanted - bytes.size();
}

bool Minidump::mayBeCode(Address address) const {
  const LoadedModule *module = moduleAt(address);
  if (const ImageFile *file = fileOf(module))
    return file->isCode(wrapped(address - module->bias));
  if (executable.empty())
    return module != nullptr;
  return llvm::any_of(executable, [&](AddressRange range) { return range.contains(address); });
}

llvm::Expected<std::unique_ptr<Minidump>>
Minidump::open(std::unique_ptr<llvm::MemoryBuffer> contents) {
  const auto damaged = [](llvm::Error cause) {
    return makeError("truncated or damaged minidump: " + llvm::toString(std::move(cause)));
  };
  auto parsed = llvm::object::MinidumpFile::create(*contents);
  auto system = parsed ? (*parsed)->getSystemInfo() : parsed.takeError();
  if (!system)
    return damaged(system.takeError());
  const format::OSPlatform platform = system->PlatformId;
  const bool isWindows = platform <= format::OSPlatform::Win32CE;
  if (!isWindows && platform != format::OSPlatform::Linux &&
      platform != format::OSPlatform::Android)
    return makeError("it is not from Windows, Linux or Android");
  const Architecture *cpu = findDumpedCpu(
      static_cast<std::uint16_t>(format::ProcessorArchitecture{system->ProcessorArch}), isWindows);
  if (!cpu)
    return makeError(isWindows ? "it is from a CPU other than x86"
                               : "it is from a CPU that Clew does not know");
  auto dump = std::make_unique<Minidump>(*cpu, std::move(contents), std::move(*parsed));
  dump->isWindows = isWindows;
  if (llvm::Error failure = dump->readStreams())
    return damaged(std::move(failure));
  return dump;
}

} // namespace clew
