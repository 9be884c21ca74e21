#include "unwinders/process/minidump.h"

#include "disasm/cpus/registry.h"
#include "disasm/cpus/x86/windows_context.h"
#include "disasm/formats/image_file.h"
#include "disasm/formats/pe/file_search.h"
#include "disasm/formats/pe/pdb.h"
#include "disasm/formats/pe/pe_file.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/Minidump.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace clew {
namespace {

namespace format = llvm::minidump;
namespace path = llvm::sys::path;
using ByteRange = llvm::ArrayRef<std::uint8_t>;
using llvm::object::MinidumpFile;
using State = LoadedModule::State;

/// What a dump says of a module's file.
struct Identity {
  std::uint32_t timestamp = 0;
  std::uint32_t size = 0;
  std::vector<std::uint8_t> codeView;

  /// How a file differs from it. Empty if it does not.
  std::string differenceFrom(const ImageFile &image, const Architecture &cpu) const {
    const std::optional<PeFile> file = PeFile::of(image.object.get());
    if (!file)
      return "it is not a Windows program";
    if (&image.architecture != &cpu)
      return ("it is for " + image.architecture.name + ", and the dump is of " + cpu.name).str();
    // The signature outlasts tools that strip or sign a file, and no two links share one.
    if (!codeView.empty() && !image.buildId.empty())
      return codeView == image.buildId
                 ? ""
                 : "its PDB signature is " + llvm::toHex(image.buildId, true) + ", not " +
                       llvm::toHex(codeView, true);
    if (file->size != size)
      return "its size in memory is " + hex(file->size) + ", not " + hex(size);
    if (file->timestamp != timestamp)
      return "its time stamp is " + hex(file->timestamp) + ", not " + hex(timestamp);
    return "";
  }
};

class Minidump final : public Process {
public:
  Minidump(const Architecture &cpu, std::unique_ptr<llvm::MemoryBuffer> contents,
           std::unique_ptr<MinidumpFile> parsed)
      : Process({cpu}), contents(std::move(contents)), dump(std::move(parsed)) {
    isWindows = true;
  }

  llvm::Error readStreams();
  /// The error says how the program differs from the dump's.
  llvm::Error findFiles(std::unique_ptr<ImageFile> program, llvm::StringRef programPath,
                        const SearchPaths &paths);

  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override;
  bool mayBeCode(Address address) const override;
  std::string whyUnreadable(Address /*address*/) const override { return "is not in the dump"; }

private:
  llvm::Error readThreads();
  llvm::Error readException();
  llvm::Error addAllMemory(ByteRange list);
  llvm::Error readMemory();
  llvm::Error readModules();
  llvm::Expected<RegisterValues> readContext(format::LocationDescriptor location) const;
  llvm::Error addMemory(const format::MemoryDescriptor &range);
  void addMemory(Address start, ByteRange bytes);
  ByteRange dumpedFrom(Address address) const;
  const ImageFile *fileOf(const LoadedModule *module) const {
    return module ? files[module - modules.data()].get() : nullptr;
  }
  void adopt(std::size_t index, std::unique_ptr<ImageFile> file, llvm::StringRef where);
  void findLibrary(std::size_t index, llvm::ArrayRef<std::string> folders, llvm::StringRef root);

  std::unique_ptr<llvm::MemoryBuffer> contents;
  std::unique_ptr<MinidumpFile> dump;
  /// By start address. None lies within another.
  std::map<Address, ByteRange> memory;
  std::vector<AddressRange> executable;
  /// One of each for each of `modules`.
  std::vector<Identity> identities;
  std::vector<std::unique_ptr<ImageFile>> files;
};

llvm::Expected<RegisterValues> Minidump::readContext(format::LocationDescriptor location) const {
  auto record = dump->getRawData(location);
  if (!record)
    return record.takeError();
  if (const auto registers = x86::readWindowsContext(*record, architecture))
    return *registers;
  return makeError("a thread's registers are cut short");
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
  threads.insert(threads.begin(), {.id = exception->ThreadId,
                                   .registers = *registers,
                                   .exceptionCode = exception->ExceptionRecord.ExceptionCode});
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
  const auto all = dump->getRawStream(format::StreamType::Memory64List);
  return all ? addAllMemory(*all) : llvm::Error::success();
}

/// LLVM 19 has no reader for this list. Its ranges lie one after another in the file.
llvm::Error Minidump::addAllMemory(ByteRange list) {
  const llvm::DataExtractor fields(list, /*IsLittleEndian=*/true, 8);
  const ByteRange file = llvm::arrayRefFromStringRef(dump->getMemoryBufferRef().getBuffer());
  llvm::DataExtractor::Cursor cursor(0);
  std::uint64_t count = fields.getU64(cursor);
  for (ByteRange rest =
           file.drop_front(std::min<std::uint64_t>(fields.getU64(cursor), file.size()));
       count != 0 && cursor; --count) {
    const Address start = wrapped(fields.getU64(cursor));
    const std::uint64_t size = fields.getU64(cursor);
    if (size > rest.size())
      return llvm::joinErrors(cursor.takeError(), makeError("its memory runs past its end"));
    addMemory(start, rest.take_front(size));
    rest = rest.drop_front(size);
  }
  return cursor.takeError();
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
    identities.push_back(
        {module.TimeDateStamp, module.SizeOfImage, CodeViewRecord::read(*record).id});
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
  return llvm::Error::success();
}

void Minidump::adopt(std::size_t index, std::unique_ptr<ImageFile> file, llvm::StringRef where) {
  LoadedModule &module = modules[index];
  module.state = State::Found;
  module.path = where;
  module.bias = wrapped(module.range.start - PeFile::of(file->object.get())->base);
  files[index] = std::move(file);
}

void Minidump::findLibrary(std::size_t index, llvm::ArrayRef<std::string> folders,
                           llvm::StringRef root) {
  LoadedModule &module = modules[index];
  const Identity &identity = identities[index];
  const std::string key = storeKeyOf(identity.timestamp, identity.size);
  std::string complaint;
  for (const std::string &candidate : findWindowsFiles(module.name, key, folders, root)) {
    auto file = ImageFile::open(candidate);
    const std::string how =
        file ? identity.differenceFrom(**file, architecture) : llvm::toString(file.takeError());
    if (how.empty())
      return adopt(index, std::move(*file), candidate);
    if (module.state == State::Missing) {
      module.state = State::Mismatched;
      module.path = candidate;
      complaint = (llvm::Twine(candidate) + " does not match the dump: " + how).str();
    }
  }
  // Nearly every dump lists dozens of system DLLs that are not here, so those get no warning.
  if (!complaint.empty())
    warnings.push_back(complaint);
  if (readBytes(module.range.start, 2) == "MZ" && !dumpedFrom(module.range.end - 1).empty()) {
    module.state = State::InMemory;
    module.bias = 0;
  }
}

llvm::Error Minidump::findFiles(std::unique_ptr<ImageFile> program, llvm::StringRef programPath,
                                const SearchPaths &paths) {
  const auto found = std::ranges::find_if(identities, [&](const Identity &identity) {
    return identity.differenceFrom(*program, architecture).empty();
  });
  if (found == identities.end()) {
    const auto namesake = std::ranges::find_if(modules, [&](const LoadedModule &module) {
      return path::filename(module.name, path::Style::windows)
          .equals_insensitive(path::filename(programPath));
    });
    const Identity &meant = identities[namesake == modules.end() ? 0 : namesake - modules.begin()];
    return makeError(meant.differenceFrom(*program, architecture));
  }
  const std::size_t programIndex = found - identities.begin();
  adopt(programIndex, std::move(program), programPath);
  modules[programIndex].isProgram = true;

  std::vector<std::string> folders{folderOf(programPath)};
  llvm::append_range(folders, paths.debugDirectories);
  if (!paths.sysroot.empty())
    folders.push_back(paths.sysroot);
  for (std::size_t index = 0; index < modules.size(); ++index) {
    if (index != programIndex)
      findLibrary(index, folders, paths.sysroot);
    if (files[index])
      if (llvm::Error failure = findPdb(*files[index], folders).moveInto(modules[index].debugPath))
        warnings.push_back(llvm::toString(std::move(failure)));
  }
  return llvm::Error::success();
}

ByteRange Minidump::dumpedFrom(Address address) const {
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

llvm::Expected<const Architecture *> cpuOf(const format::SystemInfo &system) {
  using format::ProcessorArchitecture;
  if (system.PlatformId > format::OSPlatform::Win32CE)
    return makeError("it is not from Windows");
  if (system.ProcessorArch != ProcessorArchitecture::X86 &&
      system.ProcessorArch != ProcessorArchitecture::AMD64)
    return makeError("it is from a CPU other than x86");
  return findArchitecture(llvm::Triple(system.ProcessorArch == ProcessorArchitecture::X86
                                           ? "i386-pc-windows"
                                           : "x86_64-pc-windows"));
}

llvm::Expected<std::unique_ptr<Minidump>> readDump(llvm::StringRef dumpPath) {
  const auto damaged = [](llvm::Error cause) {
    return makeError("truncated or damaged minidump: " + llvm::toString(std::move(cause)));
  };
  auto contents =
      llvm::MemoryBuffer::getFile(dumpPath, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!contents)
    return llvm::errorCodeToError(contents.getError());
  auto parsed = MinidumpFile::create(**contents);
  if (!parsed)
    return damaged(parsed.takeError());
  auto system = (*parsed)->getSystemInfo();
  if (!system)
    return damaged(system.takeError());
  auto cpu = cpuOf(*system);
  if (!cpu)
    return cpu.takeError();
  auto dump = std::make_unique<Minidump>(**cpu, std::move(*contents), std::move(*parsed));
  if (llvm::Error failure = dump->readStreams())
    return damaged(std::move(failure));
  return dump;
}

} // namespace

bool isMinidump(llvm::StringRef path) {
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  const auto start = llvm::MemoryBuffer::getFileSlice(path, 4, 0, /*IsVolatile=*/true);
  return start && llvm::identify_magic((*start)->getBuffer()) == llvm::file_magic::minidump;
}

llvm::Expected<std::unique_ptr<Process>>
openMinidump(llvm::StringRef dumpPath, llvm::StringRef programPath, const SearchPaths &paths) {
  auto program = ImageFile::open(programPath);
  if (!program)
    return makeError(programPath + ": " + llvm::toString(program.takeError()));
  auto dump = readDump(dumpPath);
  if (!dump)
    return makeError(dumpPath + ": " + llvm::toString(dump.takeError()));
  if (llvm::Error failure = (*dump)->findFiles(std::move(*program), programPath, paths))
    return makeError(programPath + " does not match " + dumpPath + ": " +
                     llvm::toString(std::move(failure)));
  return std::move(*dump);
}

} // namespace clew
