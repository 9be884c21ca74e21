#include "unwinders/process/module_search.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "unwinders/process/debug_files.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Path.h>

#include <climits>

namespace clew {
namespace {

using namespace llvm::ELF;
using State = LoadedModule::State;
namespace path = llvm::sys::path;

/// Keys of the auxiliary vector.
enum Auxiliary : std::uint8_t {
  ProgramHeaderCount = 5,
  LoaderBase = 7,
  EntryPoint = 9,
  ProgramName = 31,
  VdsoHeader = 33,
};

constexpr std::size_t maxLibraries = 1 << 14;

/// What a core says of a module before its file is found.
struct Sighting {
  std::string name;
  /// Where its first byte is, if the core says; else `bias` is known.
  std::optional<Address> header;
  Address bias = 0;
  /// The address of its dynamic section.
  std::optional<Address> dynamic;
  /// What it is known to cover.
  AddressRange range;
  /// Whether it is one mapping that cannot run, as when a program reads its own symbols.
  bool isData = false;
};

class ModuleSearch {
public:
  ModuleSearch(CoreFile &core, const SearchPaths &paths) : core(core), paths(paths) {}

  llvm::Error run(llvm::StringRef programPath, const ElfFile &program);
  llvm::Expected<std::string> findProgram(llvm::StringRef corePath) const;

private:
  struct DynamicEntry {
    std::uint64_t value;
    std::uint64_t offset;
  };

  std::vector<Sighting> mappedFiles() const;
  std::vector<Sighting> linkMap(const ElfFile &program, Address bias) const;
  std::optional<Address> rendezvous(const ElfFile &program, Address bias) const;
  std::optional<DynamicEntry> dynamicEntry(llvm::StringRef section, std::uint64_t tag) const;
  std::optional<ElfFile> outlineAt(Address header) const;
  std::vector<std::uint8_t> buildIdAt(Address header) const;

  llvm::Expected<Address> programBias(const ElfFile &program,
                                      llvm::ArrayRef<Sighting> mapped) const;
  /// How `file` differs from what was loaded with `bias`. Empty if nothing shows that it does.
  std::string difference(const ElfFile &file, Address bias) const;
  void addLibrary(const Sighting &seen);
  void addFound(LoadedModule module, const ElfFile &file);
  void addVdso();

  CoreFile &core;
  const SearchPaths &paths;
  llvm::StringRef programFile;
};

/// The kernel and `gcore` list every mapping of a file.
std::vector<Sighting> ModuleSearch::mappedFiles() const {
  const llvm::DataExtractor note = core.outline().extractor(core.note(NT_FILE));
  std::uint64_t at = 0;
  const std::uint64_t count = note.getAddress(&at);
  note.getAddress(&at);
  if (count > note.size())
    return {};
  std::uint64_t nameAt = at + (count * 3 * note.getAddressSize());
  std::vector<Sighting> seen;
  for (std::uint64_t i = 0; i < count && note.isValidOffset(nameAt); ++i) {
    const AddressRange range{note.getAddress(&at), note.getAddress(&at)};
    const bool isStart = note.getAddress(&at) == 0;
    llvm::StringRef name = note.getCStrRef(&nameAt);
    name.consume_back(" (deleted)");
    // A small file's data segment can map its first page a second time.
    const bool continues = !seen.empty() && seen.back().name == name;
    const auto header = continues && isStart ? outlineAt(seen.back().range.start) : std::nullopt;
    const auto isMappedHere = [&](const ElfSegment &segment) {
      return segment.type == PT_LOAD && segment.fileOffset < 16 * pageSize &&
             segment.address - segment.fileOffset - header->extent().start ==
                 range.start - seen.back().range.start;
    };
    const bool joins =
        continues && (!isStart || (header && llvm::any_of(header->segments, isMappedHere)));
    if (joins) {
      seen.back().range.end = range.end;
      seen.back().isData = false;
    } else if (isStart) {
      seen.push_back({.name = name.str(),
                      .header = range.start,
                      .range = range,
                      .isData = !core.mayBeCode(range.start)});
    }
  }
  // Data files are mapped too. A core holds the first page of each ELF file, unless told not to.
  std::erase_if(seen, [&](const Sighting &each) {
    const llvm::StringRef start = core.dumpedFrom(each.range.start);
    const auto isItsCode = [&](const ElfSegment &segment) {
      return segment.type == PT_LOAD && segment.isCode() && each.range.contains(segment.address);
    };
    return start.empty()
               ? (!path::filename(each.name).contains(".so") || each.name.ends_with(".cache")) &&
                     llvm::none_of(core.outline().segments, isItsCode)
               : each.isData || !start.starts_with(ElfMagic);
  });
  return seen;
}

std::optional<ModuleSearch::DynamicEntry> ModuleSearch::dynamicEntry(llvm::StringRef section,
                                                                     std::uint64_t tag) const {
  const llvm::DataExtractor entries = core.outline().extractor(section);
  for (std::uint64_t at = 0; entries.isValidOffsetForAddress(at);) {
    const std::uint64_t offset = at;
    const std::uint64_t each = entries.getAddress(&at);
    const std::uint64_t value = entries.getAddress(&at);
    if (each == tag)
      return DynamicEntry{value, offset};
    if (each == DT_NULL)
      break;
  }
  return std::nullopt;
}

/// The address of the loader's `r_debug`.
std::optional<Address> ModuleSearch::rendezvous(const ElfFile &program, Address bias) const {
  const ElfSegment *dynamic = program.findSegment(PT_DYNAMIC);
  if (!dynamic)
    return std::nullopt;
  const Address start = core.wrapped(dynamic->address + bias);
  const std::string section = core.readBytes(start, dynamic->bytes.size());
  if (const auto debug = dynamicEntry(section, DT_DEBUG); debug && debug->value != 0)
    return debug->value;
  // Where the section is read-only, as on MIPS, an entry says which word the loader writes instead.
  if (const auto relative = dynamicEntry(section, DT_MIPS_RLD_MAP_REL))
    return core.readPointer(core.wrapped(start + relative->offset + relative->value));
  if (const auto absolute = dynamicEntry(section, DT_MIPS_RLD_MAP))
    return core.readPointer(absolute->value);
  return std::nullopt;
}

/// QEMU's cores list no files, but the loader's own list is in their memory.
std::vector<Sighting> ModuleSearch::linkMap(const ElfFile &program, Address bias) const {
  const Address word = core.architecture.pointerSize;
  const auto field = [&](Address record, unsigned index) {
    return core.readPointer(record + (index * word)).value_or(0);
  };
  std::vector<Sighting> seen;
  llvm::DenseSet<Address> visited;
  const std::optional<Address> debug = rendezvous(program, bias);
  for (Address link = debug ? field(*debug, 1) : 0;
       link != 0 && core.readPointer(link) && visited.size() < maxLibraries &&
       visited.insert(link).second;
       link = field(link, 3)) {
    const std::string text = core.readBytes(field(link, 1), PATH_MAX);
    const Address dynamic = field(link, 2);
    seen.push_back({.name = text.substr(0, text.find('\0')),
                    .bias = field(link, 0),
                    .dynamic = dynamic,
                    .range = {field(link, 0), dynamic + 1}});
  }
  // A crash may come before the loader has made its list, or may have destroyed it.
  const ElfSegment *loader = program.findSegment(PT_INTERP);
  if (const Address base = core.auxiliary(LoaderBase).value_or(0); loader && base != 0)
    seen.push_back(
        {.name = loader->bytes.rtrim('\0').str(), .header = base, .range = {base, base + 1}});
  return seen;
}

std::optional<ElfFile> ModuleSearch::outlineAt(Address header) const {
  // Headers are read in place, which needs them aligned; `gcore` does not align segments.
  std::shared_ptr<llvm::MemoryBuffer> page =
      llvm::MemoryBuffer::getMemBufferCopy(core.dumpedFrom(header).take_front(pageSize));
  auto outline =
      llvm::expectedToOptional(ElfFile::read(page->getBuffer(), ElfFile::Parts::Segments));
  if (outline)
    outline->file = std::move(page);
  return outline;
}

std::vector<std::uint8_t> ModuleSearch::buildIdAt(Address header) const {
  const std::optional<ElfFile> outline = outlineAt(header);
  return outline ? outline->buildId() : std::vector<std::uint8_t>();
}

std::string ModuleSearch::difference(const ElfFile &file, Address bias) const {
  if (!file.isForSameCpu(core.outline()))
    return "it is for another CPU";
  if (bias % pageSize != 0 || (file.type == ET_EXEC && bias != 0))
    return "it is laid out differently";
  const std::vector<std::uint8_t> id = buildIdAt(core.wrapped(file.extent().start + bias));
  if (!id.empty() && !file.buildId().empty())
    return id == file.buildId() ? ""
                                : "its build ID is " + llvm::toHex(file.buildId(), true) +
                                      ", not " + llvm::toHex(id, true);

  // Without build IDs, compare entries that the loader leaves alone and a rebuild tends to move.
  const ElfSegment *dynamic = file.findSegment(PT_DYNAMIC);
  const llvm::StringRef loaded =
      dynamic ? core.dumpedFrom(core.wrapped(dynamic->address + bias)) : "";
  if (!dynamic || loaded.size() < dynamic->bytes.size())
    return "";
  for (const std::uint64_t tag : {DT_STRSZ, DT_INIT, DT_FINI}) {
    const auto ours = dynamicEntry(dynamic->bytes, tag);
    const auto theirs = dynamicEntry(loaded.take_front(dynamic->bytes.size()), tag);
    if (ours && (!theirs || ours->value != theirs->value))
      return "its dynamic section differs";
  }
  return "";
}

llvm::Expected<Address> ModuleSearch::programBias(const ElfFile &program,
                                                  llvm::ArrayRef<Sighting> mapped) const {
  // This also finds a program that was started as an argument of the loader.
  if (const std::vector<std::uint8_t> id = program.buildId(); !id.empty())
    for (const Sighting &each : mapped)
      if (buildIdAt(each.range.start) == id)
        return core.wrapped(each.range.start - program.extent().start);

  // With no ID to go by, its name must tell that too.
  if (core.auxiliary(LoaderBase) == 0 && program.findSegment(PT_INTERP))
    for (const Sighting &each : mapped)
      if (const Address bias = core.wrapped(each.range.start - program.extent().start);
          path::filename(each.name) == path::filename(programFile) &&
          difference(program, bias).empty())
        return bias;

  const Address bias =
      core.wrapped(core.auxiliary(EntryPoint).value_or(program.entry) - program.entry);
  if (const std::string how = difference(program, bias); !how.empty())
    return makeError(how);
  if (core.auxiliary(ProgramHeaderCount).value_or(program.segments.size()) !=
      program.segments.size())
    return makeError("it has another number of segments");
  return bias;
}

void ModuleSearch::addFound(LoadedModule module, const ElfFile &file) {
  const Address start = core.wrapped(file.extent().start + module.bias);
  module.state = State::Found;
  module.range = {start, start + file.extent().size()};
  module.buildId = file.buildId();
  module.debugPath = findDebugFile(module, paths);
  core.addModule(std::move(module), &file);
}

void ModuleSearch::addLibrary(const Sighting &seen) {
  if (seen.name.empty() || core.moduleAt(seen.dynamic.value_or(seen.range.start)))
    return;
  LoadedModule module{.name = seen.name,
                      .buildId = buildIdAt(seen.range.start),
                      .range = seen.range,
                      .bias = seen.header.value_or(seen.bias)};
  std::string complaint = "cannot find " + seen.name;
  std::vector<std::string> candidates =
      candidatePaths(seen.name, module.buildId, paths, programFile);
  candidates.emplace_back();
  for (std::string &candidate : candidates) {
    if (&candidate == &candidates.back())
      candidate = download(Download::Executable, module.buildId, paths);
    const auto file = llvm::expectedToOptional(ElfFile::open(candidate));
    if (!file)
      continue;
    const Address bias =
        core.wrapped(seen.header ? *seen.header - file->extent().start : seen.bias);
    const ElfSegment *dynamic = file->findSegment(PT_DYNAMIC);
    std::string how = difference(*file, bias);
    if (how.empty() && seen.dynamic &&
        (!dynamic || core.wrapped(dynamic->address + bias) != seen.dynamic))
      how = "it is laid out differently";
    if (how.empty()) {
      addFound({.name = seen.name, .path = candidate, .bias = bias}, *file);
      return;
    }
    if (module.state == State::Missing) {
      module.state = State::Mismatched;
      module.path = candidate;
      complaint = (llvm::Twine(candidate) + " does not match the core: " + how).str();
    }
  }
  core.warnings.push_back(complaint + (paths.sysroot.empty() ? "; try --sysroot" : ""));
  core.addModule(std::move(module), nullptr);
}

void ModuleSearch::addVdso() {
  const Address header = core.auxiliary(VdsoHeader).value_or(0);
  if (const std::optional<ElfFile> outline = outlineAt(header))
    core.addModule({.name = "[vdso]",
                    .state = State::InMemory,
                    .buildId = outline->buildId(),
                    .range = {header, header + core.dumpedFrom(header).size()},
                    .bias = core.wrapped(header - outline->extent().start)},
                   nullptr);
}

llvm::Expected<std::string> ModuleSearch::findProgram(llvm::StringRef corePath) const {
  std::vector<Sighting> seen = mappedFiles();
  const Address entry = core.auxiliary(EntryPoint).value_or(0);
  std::ranges::stable_partition(seen,
                                [&](const Sighting &each) { return each.range.contains(entry); });
  // Unless the loader was started with the program for its argument, it is the one that was
  // entered.
  const bool isLoader = !seen.empty() && core.auxiliary(LoaderBase) == 0 &&
                        path::filename(seen[0].name).starts_with("ld") &&
                        path::filename(seen[0].name).contains(".so");
  if (isLoader && seen.size() > 1)
    std::ranges::stable_partition(
        seen, [](const Sighting &each) { return !path::filename(each.name).contains(".so"); });
  // QEMU lists no files.
  if (seen.empty()) {
    const std::string text = core.readBytes(core.auxiliary(ProgramName).value_or(0), PATH_MAX);
    seen.push_back({.name = text.empty() ? llvm::StringRef(core.commandLine).split(' ').first.str()
                                         : text.substr(0, text.find('\0'))});
  }
  const std::string &name = seen[0].name;
  if (name.empty())
    return makeError("it does not name its program; give that before it");
  const std::vector<std::uint8_t> id =
      seen[0].header ? buildIdAt(*seen[0].header) : std::vector<std::uint8_t>();
  std::string other;
  for (const std::string &candidate : candidatePaths(name, id, paths, corePath))
    if (const auto file = llvm::expectedToOptional(ElfFile::open(candidate))) {
      if (id.empty() || file->buildId() == id)
        return candidate;
      other = candidate;
    }
  if (std::string fetched = download(Download::Executable, id, paths); !fetched.empty())
    return fetched;
  if (!other.empty())
    return other;
  return makeError("cannot find its program, " + name + "; give that before it, or --sysroot");
}

llvm::Error ModuleSearch::run(llvm::StringRef programPath, const ElfFile &program) {
  programFile = programPath;
  const std::vector<Sighting> mapped = mappedFiles();
  llvm::Expected<Address> bias = programBias(program, mapped);
  if (!bias)
    return bias.takeError();
  addFound({.name = programPath.str(), .path = programPath.str(), .bias = *bias, .isProgram = true},
           program);
  addVdso();
  for (const Sighting &seen : mapped)
    addLibrary(seen);
  for (const Sighting &seen : linkMap(program, *bias))
    addLibrary(seen);
  return llvm::Error::success();
}

} // namespace

std::vector<std::string> candidatePaths(llvm::StringRef name, llvm::ArrayRef<std::uint8_t> id,
                                        const SearchPaths &paths, llvm::StringRef programPath) {
  const std::string file = path::filename(name).str();
  std::vector<std::string> found{(path::is_absolute(name) ? paths.sysroot : "") + name.str()};
  if (!paths.sysroot.empty())
    for (const char *folder : {"/lib/", "/usr/lib/", "/"})
      found.push_back(paths.sysroot + folder + file);
  found.push_back(folderOf(programPath) + "/" + file);
  if (id.size() > 1) {
    const std::string byId = "/.build-id/" + llvm::toHex(id.take_front(), true) + "/" +
                             llvm::toHex(id.drop_front(), true);
    for (const std::string &folder : paths.debugDirectories)
      found.push_back(folder + byId);
    found.push_back(paths.sysroot + "/usr/lib" + byId);
  }
  return found;
}

llvm::Expected<std::string> findProgram(CoreFile &core, llvm::StringRef corePath,
                                        const SearchPaths &paths) {
  return ModuleSearch(core, paths).findProgram(corePath);
}

std::unique_ptr<ImageFile> findListedModule(LoadedModule &module, Process &process,
                                            llvm::StringRef neighbour) {
  // Breakpad once kept only as much of an ID as a GUID holds, or made one up if there was none.
  constexpr std::size_t guidSize = 16;
  const auto shortened = [](std::vector<std::uint8_t> id) {
    id.resize(guidSize);
    return id;
  };
  const auto adopt = [&](const std::string &candidate,
                         bool isNamesake) -> std::unique_ptr<ImageFile> {
    auto file = llvm::expectedToOptional(ImageFile::open(candidate, Access::Map)).value_or(nullptr);
    if (!file || file->architecture.elfMachine != process.architecture.elfMachine || file->isPe())
      return nullptr;
    if (module.buildId.empty() || file->buildId.empty()
            ? !isNamesake
            : shortened(file->buildId) != shortened(module.buildId)) {
      if (isNamesake && std::exchange(module.state, State::Mismatched) == State::Missing)
        module.path = candidate;
      return nullptr;
    }
    module.state = State::Found;
    module.path = candidate;
    module.buildId = file->buildId;
    module.bias =
        process.wrapped(module.range.start - llvm::alignDown(file->elf.extent().start, pageSize));
    module.range.end =
        std::max(module.range.end, process.wrapped(file->elf.extent().end + module.bias));
    module.processorFlags = file->processorFlags;
    module.debugPath = findDebugFile(module, process.paths);
    return file;
  };
  if (auto file = adopt(neighbour.str(), path::filename(neighbour) == path::filename(module.name)))
    return file;
  for (const std::string &candidate :
       candidatePaths(module.name, module.buildId, process.paths, neighbour))
    if (auto file = adopt(candidate, true))
      return file;
  return adopt(download(Download::Executable, module.buildId, process.paths), true);
}

llvm::Error findModules(CoreFile &core, llvm::StringRef programPath, const ElfFile &program,
                        const SearchPaths &paths) {
  return ModuleSearch(core, paths).run(programPath, program);
}

} // namespace clew
