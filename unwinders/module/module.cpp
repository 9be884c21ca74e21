#include "unwinders/module/module.h"

#include "disasm/formats/elf/elf_reader.h"
#include "disasm/formats/pe/pdb.h"
#include "disasm/formats/pe/pe_file.h"
#include "disasm/formats/pe/pe_reader.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "disasm/support/unpack.h"
#include "unwinders/module/cache.h"
#include "unwinders/tables/compiler_tables.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/FileSystem.h>

namespace clew {
namespace {

constexpr std::uint64_t maxMiniDebugInfoSize = 256 << 20;

bool isPeFile(llvm::StringRef path) {
  llvm::file_magic kind;
  return !llvm::identify_magic(path, kind) && kind == llvm::file_magic::pecoff_executable;
}

/// For each section of `source`, the index of its like in `module`, or zero.
std::vector<std::uint16_t> matchSections(const ElfFile &source, const ElfFile &module) {
  std::vector<std::uint16_t> indices;
  for (const ElfSection &theirs : source.sections) {
    const ElfSection *ours = theirs.isLoaded() ? module.findSection(theirs.name) : nullptr;
    indices.push_back(ours ? ours - module.sections.data() : 0);
  }
  return indices;
}

bool belongs(const ElfSymbol &symbol, llvm::ArrayRef<std::uint16_t> indices) {
  return !symbol.isInSection() || (symbol.section < indices.size() && indices[symbol.section] != 0);
}

/// The symbols of another file, as the module would have them.
std::vector<ElfSymbol> adoptedSymbols(const ElfFile &source, const ElfFile &module) {
  const std::vector<std::uint16_t> indices = matchSections(source, module);
  std::vector<ElfSymbol> adopted;
  for (const ElfSymbol &symbol : source.symbols)
    if (belongs(symbol, indices))
      adopted.emplace_back(symbol).section =
          symbol.isInSection() ? indices[symbol.section] : symbol.section;
  return adopted;
}

/// Tells the analysis of the functions that another file names. The module's own names stay first.
void adoptFunctions(const ElfFile &source, ImageFile &module) {
  const std::vector<std::uint16_t> indices = matchSections(source, module.elf);
  std::vector<std::pair<Address, const ElfSymbol *>> sorted;
  for (const ElfSymbol &symbol : source.symbols)
    if (belongs(symbol, indices) && module.isCode(symbol.value))
      sorted.emplace_back(module.architecture.codeAddress(symbol.value).address, &symbol);
  std::ranges::sort(sorted);
  std::vector<Symbol> all;
  all.reserve(module.symbols.size() + sorted.size());
  auto own = module.symbols.begin();
  for (const auto &[address, symbol] : sorted) {
    while (own != module.symbols.end() && own->start.address <= address)
      all.push_back(*own++);
    if (std::optional<Symbol> function = functionOf(*symbol, module))
      all.push_back(*function);
  }
  std::copy(own, module.symbols.end(), std::back_inserter(all));
  module.symbols = std::move(all);
}

} // namespace

Module::Module(std::unique_ptr<ImageFile> image) : program(std::move(image)) {}
Module::Module(Module &&) noexcept = default;
Module::~Module() = default;

llvm::Expected<Module> Module::open(llvm::StringRef path, llvm::StringRef debugPath,
                                    bool findsPdb) {
  return open(path, debugPath, findsPdb, Access::Copy);
}

llvm::Expected<Module> Module::map(llvm::StringRef path, llvm::StringRef debugPath) {
  return open(path, debugPath, /*findsPdb=*/true, Access::Map);
}

llvm::Expected<const Module &> Module::whole() const {
  if (!mappedPaths)
    return *this;
  if (!derived->copy) {
    auto module = open(mappedPaths->first, mappedPaths->second);
    if (!module)
      return module.takeError();
    if (module->program->file->getBufferSize() != program->file->getBufferSize() ||
        module->program->buildId != program->buildId)
      return makeError("the file has changed since it was opened");
    derived->copy = std::make_unique<Module>(std::move(*module));
  }
  return *derived->copy;
}

llvm::Expected<Module> Module::open(llvm::StringRef path, llvm::StringRef debugPath, bool findsPdb,
                                    Access access) {
  auto image = ImageFile::open(path, access);
  if (!image)
    return image.takeError();
  Module module(std::move(*image));
  module.isCached = true;
  if (access == Access::Map)
    module.mappedPaths.emplace(path, debugPath);
  const auto inDebugFile = [](llvm::StringRef name, llvm::Error error) {
    return makeError("debug file " + printable(name) + ": " + llvm::toString(std::move(error)));
  };
  if (module.program->isPe()) {
    if (findsPdb || !debugPath.empty())
      if (llvm::Error error = module.openPdb(path, debugPath))
        return inDebugFile(module.foundPdbPath, std::move(error));
    return module;
  }
  if (!debugPath.empty())
    if (llvm::Error error = module.openDebugFile(debugPath, access))
      return inDebugFile(debugPath, std::move(error));
  module.gatherSymbols();
  module.releaseIfLarge();
  return module;
}

void Module::releaseIfLarge() const {
  if (mappedPaths && !isCheckedWhole())
    releasePages(*program->file);
}

llvm::Error Module::openDebugFile(llvm::StringRef path, Access access) {
  if (llvm::Error error = readFile(path, access).moveInto(debugFile))
    return error;
  if (llvm::Error error = ElfFile::read(debugFile->getBuffer()).moveInto(debugElf))
    return error;
  if (!debugElf.isForSameCpu(elf()))
    return makeError("it is for another CPU");
  dropLabelsInsideFunctions(debugElf);
  return llvm::object::ObjectFile::createELFObjectFile(*debugFile).moveInto(program->debugObject);
}

llvm::Error Module::openPdb(llvm::StringRef path, llvm::StringRef debugPath) {
  foundPdbPath = debugPath;
  // No plan needs a PDB, so one that was not asked for is no cause to fail.
  if (debugPath.empty())
    llvm::consumeError(findPdb(*program, {folderOf(path)}).moveInto(foundPdbPath));
  // MinGW's debug files are PE files, which a debugger goes on reading by itself.
  if (isPeFile(foundPdbPath))
    foundPdbPath.clear();
  if (foundPdbPath.empty())
    return llvm::Error::success();
  if (llvm::Error error = Pdb::open(foundPdbPath, *program).moveInto(programPdb))
    return error;
  addSymbols(*program, programPdb->functions(program->names));
  return llvm::Error::success();
}

llvm::ArrayRef<ElfSymbol> Module::symbols() const {
  if (!derived->adoptedSymbols && !debugElf.symbols.empty())
    derived->adoptedSymbols = adoptedSymbols(debugElf, elf());
  if (derived->adoptedSymbols)
    return *derived->adoptedSymbols;
  return elf().symbols.empty() ? elf().dynamicSymbols : elf().symbols;
}

void Module::gatherSymbols() {
  if (!debugElf.symbols.empty()) {
    adoptFunctions(debugElf, *program);
  } else if (const ElfSection *packed = elf().findSection(".gnu_debugdata");
             packed && elf().symbols.empty()) {
    // MiniDebugInfo. A debugger goes on reading the dynamic symbols, which it leaves out.
    miniDebugInfo =
        llvm::expectedToOptional(unpack(llvm::toStringRef(packed->contents), [](llvm::StringRef) {
          return maxMiniDebugInfoSize;
        })).value_or(nullptr);
    const ElfFile mini =
        llvm::expectedToOptional(ElfFile::read(miniDebugInfo ? miniDebugInfo->getBuffer() : ""))
            .value_or(ElfFile());
    adoptFunctions(mini, *program);
    derived->adoptedSymbols = adoptedSymbols(mini, elf());
  }
}

const ElfFile &Module::dwarf() const {
  const bool hasDwarf = debugElf.findSection(".debug_info") || debugElf.findSection(".debug_frame");
  return hasDwarf ? debugElf : elf();
}

Bytes Module::identity() const {
  if (!program->buildId.empty())
    return program->isPe() ? inTextOrder(program->buildId) : program->buildId;
  // A debug link ends with the CRC of the debug file, which then stands for both files.
  std::uint32_t crc = 0;
  if (const ElfSection *link = elf().findSection(".gnu_debuglink");
      link && link->contents.size() >= sizeof crc) {
    std::uint64_t offset = link->contents.size() - sizeof crc;
    crc = llvm::DataExtractor(link->contents, !program->isBigEndian, 0).getU32(&offset);
  }
  if (crc == 0)
    crc = llvm::crc32(llvm::arrayRefFromStringRef(program->file->getBuffer()));
  ByteWriter bytes({.isBigEndian = false});
  bytes.u32(crc);
  return bytes.take();
}

const std::string &Module::key() const {
  if (!derived->key.empty())
    return derived->key;
  llvm::BLAKE3 hash;
  for (const llvm::StringRef part :
       {analysisIdentity(), program->file->getBuffer(), debugFile ? debugFile->getBuffer() : ""}) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  // A PDB can be very large, and only its functions count.
  if (programPdb)
    for (const Symbol &symbol : program->symbols)
      hash.update(hex(symbol.start.address) + hex(symbol.size) + ":" + symbol.name.str());
  releaseIfLarge();
  return derived->key = Cache::keyOfContents(hash.final());
}

const std::vector<AddressRange> &Module::compilerCoverage() const {
  std::optional<std::vector<AddressRange>> &covered = derived->compilerCoverage;
  return covered ? *covered : covered.emplace(coverageOf(fdes(), pdata()));
}

} // namespace clew
