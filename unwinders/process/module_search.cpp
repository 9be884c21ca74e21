#include "unwinders/process/module_search.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Object/BuildID.h>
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
    return start.empty() ? !path::filename(each.name).contains(".so") ||
                               llvm::StringRef(each.name).ends_with(".cache")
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
  module.debugPath = findDebugFile(module.buildId, paths);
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
  for (const std::string &candidate :
       candidatePaths(seen.name, module.buildId, paths, programFile)) {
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

std::string findDebugFile(llvm::ArrayRef<std::uint8_t> id, const SearchPaths &paths) {
  std::vector<std::string> folders = paths.debugDirectories;
  folders.push_back(paths.sysroot + "/usr/lib/debug");
  return id.size() > 1 ? llvm::object::BuildIDFetcher(folders).fetch(id).value_or("") : "";
}

llvm::Error findModules(CoreFile &core, llvm::StringRef programPath, const ElfFile &program,
                        const SearchPaths &paths) {
  return ModuleSearch(core, paths).run(programPath, program);
}

} // namespace clew
