#include "disasm/pe/pdb.h"

#include "disasm/pe/file_search.h"
#include "disasm/pe/pe_file.h"
#include "disasm/text.h"

#include <llvm/DebugInfo/CodeView/SymbolDeserializer.h>
#include <llvm/DebugInfo/PDB/IPDBLineNumber.h>
#include <llvm/DebugInfo/PDB/IPDBSourceFile.h>
#include <llvm/DebugInfo/PDB/Native/DbiStream.h>
#include <llvm/DebugInfo/PDB/Native/InfoStream.h>
#include <llvm/DebugInfo/PDB/Native/ModuleDebugStream.h>
#include <llvm/DebugInfo/PDB/Native/NativeSession.h>
#include <llvm/DebugInfo/PDB/Native/PDBFile.h>
#include <llvm/DebugInfo/PDB/Native/SymbolStream.h>
#include <llvm/DebugInfo/PDB/PDBSymbol.h>

namespace clew {
namespace {

using namespace llvm::codeview;
using llvm::pdb::NativeSession;

constexpr std::size_t guidSize = 16;

} // namespace

Pdb::Pdb(std::unique_ptr<llvm::pdb::IPDBSession> session, const Image &image)
    : session(std::move(session)), image(image) {}

Pdb::~Pdb() = default;

llvm::Expected<std::unique_ptr<Pdb>> Pdb::open(llvm::StringRef path, const Image &image) {
  std::unique_ptr<llvm::pdb::IPDBSession> session;
  if (llvm::Error failure = NativeSession::createFromPdbPath(path, session))
    return failure;
  llvm::pdb::PDBFile &file = static_cast<NativeSession &>(*session).getPDBFile();
  auto info = file.getPDBInfoStream();
  if (!info)
    return info.takeError();
  if (!llvm::equal(info->getGuid().Guid, llvm::ArrayRef(image.buildId).take_front(guidSize)))
    return makeError("it is the PDB of another build");
  if (auto modules = file.getPDBDbiStream(); !modules)
    return modules.takeError();
  session->setLoadAddress(PeFile::of(image.object.get())->base);
  return std::make_unique<Pdb>(std::move(session), image);
}

std::vector<Symbol> Pdb::functions() const {
  auto &native = static_cast<NativeSession &>(*session);
  const std::vector<PeSection> sections = PeFile::of(image.object.get())->sections;
  std::vector<Symbol> found;
  const auto add = [&](llvm::StringRef name, std::size_t section, Address offset, unsigned size) {
    if (section - 1 < sections.size())
      found.push_back({name.str(), {sections[section - 1].range.start + offset}, size});
  };
  const unsigned count =
      llvm::cantFail(native.getPDBFile().getPDBDbiStream()).modules().getModuleCount();
  for (unsigned index = 0; index < count; ++index)
    if (const auto module = llvm::expectedToOptional(native.getModuleDebugStream(index)))
      for (const CVSymbol &record : module->getSymbolArray())
        if (record.kind() == S_GPROC32 || record.kind() == S_LPROC32)
          if (const auto each =
                  llvm::expectedToOptional(SymbolDeserializer::deserializeAs<ProcSym>(record)))
            add(each->Name, each->Segment, each->CodeOffset, each->CodeSize);

  auto globals = native.getPDBFile().getPDBSymbolStream();
  if (!globals) {
    llvm::consumeError(globals.takeError());
    return found;
  }
  for (const CVSymbol &record : globals->getSymbolArray())
    if (record.kind() == S_PUB32)
      if (const auto each =
              llvm::expectedToOptional(SymbolDeserializer::deserializeAs<PublicSym32>(record));
          each && (each->Flags & PublicSymFlags::Function) != PublicSymFlags::None)
        add(undecorated(each->Name, image.architecture.pointerSize), each->Segment, each->Offset,
            0);
  return found;
}

std::pair<std::string, unsigned> Pdb::lineAt(Address address) const {
  // LLVM learns which object file holds an address only when it is asked for a symbol.
  if (!session->findSymbolByAddress(address, llvm::pdb::PDB_SymType::Function))
    return {};
  const auto lines = session->findLineNumbersByAddress(address, 1);
  const auto line = lines ? lines->getNext() : nullptr;
  const auto file = line ? session->getSourceFileById(line->getSourceFileId()) : nullptr;
  if (!file)
    return {};
  return {file->getFileName(), line->getLineNumber()};
}

std::string findPdb(const Image &image, llvm::ArrayRef<std::string> folders) {
  const CodeViewRecord record = PeFile::of(image.object.get())->codeView();
  if (record.pdbPath.empty())
    return "";
  for (const std::string &candidate :
       findWindowsFiles(record.pdbPath, record.storeKey(), folders, ""))
    if (llvm::expectedToOptional(Pdb::open(candidate, image)))
      return candidate;
  return "";
}

} // namespace clew
