#include "unwinders/output/module_files.h"

#include "disasm/files.h"
#include "disasm/image/elf_reader.h"
#include "disasm/image/excerpt.h"
#include "disasm/pe/pdb.h"
#include "disasm/pe/pe_file.h"
#include "disasm/pe/pe_reader.h"
#include "disasm/text.h"
#include "unwinders/output/pe_companion.h"
#include "unwinders/plans/compiler_tables.h"
#include "unwinders/recover.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/FileSystem.h>

#include <lzma.h>

namespace clew {
namespace {

constexpr std::uint64_t maxMiniDebugInfoSize = 256 << 20;

/// Empty if the stream is damaged or too large.
Bytes unpackXz(llvm::ArrayRef<std::uint8_t> packed) {
  for (std::uint64_t room = packed.size() * 16; room != 0 && room <= maxMiniDebugInfoSize;
       room *= 4) {
    Bytes bytes(room);
    std::uint64_t memoryLimit = maxMiniDebugInfoSize;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memoryLimit, 0, nullptr, packed.data(), &read, packed.size(),
                                  bytes.data(), &written, bytes.size());
    if (result != LZMA_BUF_ERROR) {
      bytes.resize(result == LZMA_OK ? written : 0);
      return bytes;
    }
  }
  return {};
}

bool isPeFile(llvm::StringRef path) {
  llvm::file_magic kind;
  return !llvm::identify_magic(path, kind) && kind == llvm::file_magic::pecoff_executable;
}

std::vector<AddressRange> coverageOf(llvm::ArrayRef<const llvm::object::ObjectFile *> objects) {
  std::vector<AddressRange> covered;
  for (const llvm::object::ObjectFile *object : objects)
    if (object)
      llvm::append_range(covered, readCompilerCoverage(*object));
  std::ranges::sort(covered);
  covered.erase(std::ranges::unique(covered).begin(), covered.end());
  return covered;
}

} // namespace

std::vector<AddressRange> surveyCompilerCoverage(llvm::StringRef path, llvm::StringRef debugPath) {
  return coverageOf({Excerpt(path).object(), Excerpt(debugPath).object()});
}

ModuleFiles::ModuleFiles() = default;
ModuleFiles::ModuleFiles(ModuleFiles &&) noexcept = default;
ModuleFiles::~ModuleFiles() = default;

llvm::Expected<ModuleFiles> ModuleFiles::open(llvm::StringRef path, llvm::StringRef debugPath) {
  ModuleFiles files;
  if (llvm::Error error = Image::open(path).moveInto(files.program))
    return error;
  if (isPe(*files.program)) {
    files.programElf = outlineOfPe(*files.program);
    if (llvm::Error error = files.openPdb(path, debugPath))
      return makeError("debug file " + printable(files.foundPdbPath) + ": " +
                       llvm::toString(std::move(error)));
    return files;
  }
  if (llvm::Error error =
          ElfFile::read(files.program->file->getBuffer()).moveInto(files.programElf))
    return error;
  if (!debugPath.empty())
    if (llvm::Error error = files.openDebugFile(debugPath))
      return makeError("debug file " + printable(debugPath) + ": " +
                       llvm::toString(std::move(error)));
  for (ElfFile *file : {&files.programElf, &files.debugElf})
    std::erase_if(file->symbols,
                  [](const ElfSymbol &symbol) { return isLabelInsideFunction(symbol.name); });
  files.gatherSymbols();
  return files;
}

llvm::Error ModuleFiles::openDebugFile(llvm::StringRef path) {
  if (llvm::Error error = readFile(path).moveInto(debugFile))
    return error;
  if (llvm::Error error = ElfFile::read(debugFile->getBuffer()).moveInto(debugElf))
    return error;
  if (debugElf.machine != programElf.machine ||
      debugElf.encoding.pointerSize != programElf.encoding.pointerSize ||
      debugElf.encoding.isBigEndian != programElf.encoding.isBigEndian)
    return makeError("it is for another CPU");
  return llvm::object::ObjectFile::createELFObjectFile(*debugFile).moveInto(program->debugObject);
}

llvm::Error ModuleFiles::openPdb(llvm::StringRef path, llvm::StringRef debugPath) {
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
  addSymbols(*program, programPdb->functions());
  return llvm::Error::success();
}

void ModuleFiles::gatherSymbols() {
  if (!programElf.symbols.empty() && debugElf.symbols.empty()) {
    ownSymbols = programElf.symbols;
    return;
  }
  if (!debugElf.symbols.empty()) {
    adoptSymbols(debugElf);
  } else if (const ElfSection *packed = programElf.findSection(".gnu_debugdata")) {
    // MiniDebugInfo. A debugger goes on reading the dynamic symbols, which it leaves out.
    const Bytes bytes = unpackXz(packed->contents);
    if (const auto mini = llvm::expectedToOptional(ElfFile::read(llvm::toStringRef(bytes))))
      adoptSymbols(*mini);
  } else {
    ownSymbols = programElf.dynamicSymbols;
  }
}

/// Takes the symbols of another file for the module's, and tells the analysis of the functions.
void ModuleFiles::adoptSymbols(const ElfFile &source) {
  std::vector<std::uint16_t> indices;
  for (const ElfSection &theirs : source.sections) {
    const ElfSection *ours = theirs.isLoaded() ? programElf.findSection(theirs.name) : nullptr;
    indices.push_back(ours ? ours - programElf.sections.data() : 0);
  }
  std::multimap<Address, Symbol> functions;
  for (Symbol &known : program->symbols)
    functions.emplace(known.start.address, std::move(known));
  for (ElfSymbol symbol : source.symbols) {
    if (symbol.isInSection()) {
      if (symbol.section >= indices.size() || indices[symbol.section] == 0)
        continue;
      symbol.section = indices[symbol.section];
    }
    const CodeAddress start = program->architecture.codeAddress(symbol.value);
    if (symbol.isFunction() && !symbol.name.empty() && program->isCode(start.address))
      functions.emplace(start.address, Symbol{symbol.name, start, symbol.size});
    ownSymbols.push_back(std::move(symbol));
  }
  program->symbols.clear();
  llvm::append_range(program->symbols, llvm::make_second_range(functions));
}

const ElfFile &ModuleFiles::dwarf() const {
  const bool hasDwarf = debugElf.findSection(".debug_info") || debugElf.findSection(".debug_frame");
  return hasDwarf ? debugElf : programElf;
}

llvm::StringRef ModuleFiles::debugFileContents() const {
  return debugFile ? debugFile->getBuffer() : "";
}

Bytes ModuleFiles::identity() const {
  if (!program->buildId.empty())
    return isPe(*program) ? inTextOrder(program->buildId) : program->buildId;
  // A debug link ends with the CRC of the debug file, which then stands for both files.
  std::uint32_t crc = 0;
  if (const ElfSection *link = programElf.findSection(".gnu_debuglink");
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

llvm::Expected<PlanTable> ModuleFiles::recoverPlans() const {
  return clew::recoverPlans(*program, {.compilerCovered = coverageOf(
                                           {program->object.get(), program->debugObject.get()})});
}

} // namespace clew
