#include "disasm/formats/pe/pdb.h"

#include "disasm/formats/pe/file_search.h"
#include "disasm/formats/pe/pe_file.h"
#include "disasm/support/files.h"
#include "disasm/support/text.h"

#include <llvm/DebugInfo/CodeView/SymbolDeserializer.h>
#include <llvm/DebugInfo/MSF/MappedBlockStream.h>
#include <llvm/DebugInfo/PDB/IPDBLineNumber.h>
#include <llvm/DebugInfo/PDB/IPDBSourceFile.h>
#include <llvm/DebugInfo/PDB/Native/DbiStream.h>
#include <llvm/DebugInfo/PDB/Native/InfoStream.h>
#include <llvm/DebugInfo/PDB/Native/ModuleDebugStream.h>
#include <llvm/DebugInfo/PDB/Native/NativeSession.h>
#include <llvm/DebugInfo/PDB/Native/PDBFile.h>
#include <llvm/DebugInfo/PDB/Native/SymbolStream.h>
#include <llvm/DebugInfo/PDB/PDBSymbol.h>
#include <llvm/Support/DataExtractor.h>

namespace clew {
namespace {

using namespace llvm::codeview;
using llvm::pdb::NativeSession;

constexpr std::size_t guidSize = 16;

/// Checks the hash table of named streams. LLVM makes room for any number of buckets, fills
/// whichever are marked as used, and reads a name at any offset.
bool hasSoundNames(llvm::pdb::PDBFile &file) {
  constexpr unsigned maxBuckets = 1 << 20;
  const auto stream =
      llvm::expectedToOptional(file.safelyCreateIndexedStream(llvm::pdb::StreamPDB));
  llvm::ArrayRef<std::uint8_t> bytes;
  if (!stream || llvm::errorToBool((*stream)->readBytes(0, (*stream)->getLength(), bytes)))
    return false;
  llvm::DataExtractor data(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/0);
  llvm::DataExtractor::Cursor at(sizeof(llvm::pdb::InfoStreamHeader));
  const llvm::StringRef names = data.getBytes(at, data.getU32(at));
  const std::uint32_t used = data.getU32(at);
  const std::uint32_t buckets = data.getU32(at);
  bool isSound = buckets <= maxBuckets;
  for (std::uint64_t word = 0, words = data.getU32(at); word < words && at; ++word)
    if (const std::uint32_t marks = data.getU32(at))
      isSound &= (32 * word) + std::bit_width(marks) <= buckets;
  // The marks of deleted buckets.
  data.skip(at, 4ULL * data.getU32(at));
  for (std::uint32_t entry = 0; entry < used && at; ++entry) {
    isSound &= names.substr(data.getU32(at)).contains('\0');
    data.skip(at, 4);
  }
  return !llvm::errorToBool(at.takeError()) && isSound;
}

llvm::Error openSession(llvm::StringRef path, const ImageFile &image,
                        std::unique_ptr<llvm::pdb::IPDBSession> &session) {
  auto bytes = readFile(path);
  if (!bytes)
    return bytes.takeError();
  if (llvm::Error failure = NativeSession::createFromPdb(std::move(*bytes), session))
    return failure;
  llvm::pdb::PDBFile &file = static_cast<NativeSession &>(*session).getPDBFile();
  if (!hasSoundNames(file))
    return makeError("its table of streams is damaged");
  auto info = file.getPDBInfoStream();
  if (!info)
    return info.takeError();
  if (!llvm::equal(info->getGuid().Guid, llvm::ArrayRef(image.buildId).take_front(guidSize)))
    return makeError("it is the PDB of another build");
  auto contents = file.getPDBDbiStream();
  if (!contents)
    return contents.takeError();
  // LLVM would take the size of such a stream from whatever follows its table.
  for (unsigned index = 0; index < contents->modules().getModuleCount(); ++index)
    if (const unsigned stream =
            contents->modules().getModuleDescriptor(index).getModuleStreamIndex();
        stream != llvm::pdb::kInvalidStreamIndex && stream >= file.getNumStreams())
      return makeError("it names a stream that it does not have");
  return llvm::Error::success();
}

void readFunctions(NativeSession &native, const ImageFile &image, Message &found) {
  const std::vector<PeSection> sections = PeFile::of(image.object.get())->sections;
  const auto add = [&](llvm::StringRef name, std::size_t section, Address offset, unsigned size) {
    if (section - 1 < sections.size())
      found.add(name).add(sections[section - 1].range.start + offset).add(size);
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
  if (!globals)
    return llvm::consumeError(globals.takeError());
  for (const CVSymbol &record : globals->getSymbolArray())
    if (record.kind() == S_PUB32)
      if (const auto each =
              llvm::expectedToOptional(SymbolDeserializer::deserializeAs<PublicSym32>(record));
          each && (each->Flags & PublicSymFlags::Function) != PublicSymFlags::None)
        add(undecorated(each->Name, image.architecture.pointerSize), each->Segment, each->Offset,
            0);
}

void readLineAt(llvm::pdb::IPDBSession &session, Address address, Message &found) {
  // LLVM learns which object file holds an address only when it is asked for a symbol. Its
  // search for a function never ends if a damaged one ends before it starts.
  if (!session.findSymbolByAddress(address, llvm::pdb::PDB_SymType::Compiland))
    return;
  const auto lines = session.findLineNumbersByAddress(address, 1);
  const auto line = lines ? lines->getNext() : nullptr;
  const auto file = line ? session.getSourceFileById(line->getSourceFileId()) : nullptr;
  if (file)
    found.add(file->getFileName()).add(line->getLineNumber());
}

enum PdbQuestion : std::uint8_t { OpenPdb, ListFunctions, FindLine };

} // namespace

llvm::Expected<std::unique_ptr<Pdb>> Pdb::open(llvm::StringRef path, const ImageFile &image) {
  std::unique_ptr<llvm::pdb::IPDBSession> session;
  auto pdb = std::make_unique<Pdb>([&](Message &question, Message &answer) {
    const std::uint64_t kind = question.takeNumber();
    if (kind == ListFunctions)
      readFunctions(static_cast<NativeSession &>(*session), image, answer);
    else if (kind == FindLine)
      readLineAt(*session, question.takeNumber(), answer);
    else if (llvm::Error failure = openSession(path, image, session))
      answer.add(llvm::toString(std::move(failure)));
    else
      session->setLoadAddress(PeFile::of(image.object.get())->base);
  });
  Message failure =
      pdb->sandbox.ask(Message().add(OpenPdb)).value_or(Message().add("it is damaged"));
  if (!failure.atEnd())
    return makeError(failure.takeText());
  return pdb;
}

std::vector<Symbol> Pdb::functions(llvm::BumpPtrAllocator &names) const {
  std::vector<Symbol> found;
  for (Message answer = sandbox.ask(Message().add(ListFunctions)).value_or(Message());
       !answer.atEnd();)
    found.push_back({answer.takeText().copy(names), {answer.takeNumber()}, answer.takeNumber()});
  return found;
}

std::pair<std::string, unsigned> Pdb::lineAt(Address address) const {
  Message answer = sandbox.ask(Message().add(FindLine).add(address)).value_or(Message());
  return {answer.takeText().str(), answer.takeNumber()};
}

llvm::Expected<std::string> findPdb(const ImageFile &image, llvm::ArrayRef<std::string> folders) {
  const CodeViewRecord record = PeFile::of(image.object.get())->codeView();
  if (record.pdbPath.empty())
    return "";
  std::string complaint;
  for (const std::string &candidate :
       findWindowsFiles(record.pdbPath, record.storeKey(), folders, "")) {
    llvm::Error failure = Pdb::open(candidate, image).takeError();
    if (!failure)
      return candidate;
    const std::string cause = llvm::toString(std::move(failure));
    if (complaint.empty())
      complaint = (llvm::Twine(candidate) + " is not used: " + cause).str();
  }
  if (!complaint.empty())
    return makeError(complaint);
  return "";
}

} // namespace clew
