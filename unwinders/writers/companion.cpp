#include "unwinders/writers/companion.h"

#include "disasm/formats/pe/pe_reader.h"
#include "disasm/support/text.h"
#include "unwinders/tables/false_fdes.h"
#include "unwinders/writers/companion_symbols.h"
#include "unwinders/writers/misread_functions.h"
#include "unwinders/writers/subprograms.h"
#include "unwinders/writers/task_ends.h"

#include <llvm/Object/ObjectFile.h>

#include <future>

namespace clew {
namespace {

using namespace llvm::ELF;

/// Leaves room for our own sections below the indices that ELF reserves.
constexpr std::size_t maxSections = SHN_LORESERVE / 2 - 64;

/// Whether a debugger reads the section to tell which system and ABI a file is for.
bool identifiesTarget(const ElfSection &section) {
  return section.type == SHT_NOTE || section.name == ".ARM.attributes" ||
         section.name == ".MIPS.abiflags";
}

/// The module's address space without its contents. Every section keeps its index, so ours come
/// after: LLDB mixes the sections of both files in one list, and tells them apart by index.
ElfFile outlineOf(const ElfFile &module) {
  ElfFile outline{module.encoding, module.osAbi, module.type,
                  module.machine,  module.flags, module.entry};
  for (const ElfSegment &segment : module.segments)
    if (segment.type == PT_LOAD || segment.type == PT_TLS)
      outline.segments.push_back(segment);
  for (const ElfSection &section : module.sections) {
    ElfSection &copy = outline.sections.emplace_back();
    if (identifiesTarget(section)) {
      copy = section;
    } else if (section.isLoaded()) {
      copy = section;
      copy.type = SHT_NOBITS;
      copy.flags &= ~std::uint64_t{SHF_INFO_LINK | SHF_LINK_ORDER};
      copy.contents = {};
    }
  }
  return outline;
}

ElfSection buildIdNote(Encoding encoding, const Bytes &identity) {
  ByteWriter note(encoding);
  note.u32(sizeof "GNU");
  note.u32(identity.size());
  note.u32(NT_GNU_BUILD_ID);
  note.string("GNU");
  note.append(identity);
  ElfSection section = ElfSection::holding(".note.gnu.build-id", SHT_NOTE, note.take());
  section.alignment = 4;
  return section;
}

void carryDwarf(const ElfFile &source, ElfFile &companion) {
  for (const ElfSection &section : source.sections)
    if (!section.isLoaded() && section.type != SHT_NOBITS &&
        (section.name.starts_with(".debug_") || section.name.starts_with(".zdebug_") ||
         section.name == ".gnu_debugaltlink")) {
      ElfSection &copy = companion.sections.emplace_back(section);
      copy.size = copy.contents.size();
    }
}

} // namespace

llvm::Expected<Bytes> writeCompanion(const Module &files, const PlanTable &plans,
                                     CompanionOptions options) {
  const ImageFile &image = files.image();
  if (std::max(files.elf().sections.size(), files.dwarf().sections.size()) > maxSections)
    return makeError("it has more than " + llvm::Twine(maxSections) + " sections");

  ElfFile companion = outlineOf(files.elf());
  if (image.buildId.empty() || image.isPe())
    companion.sections.push_back(buildIdNote(companion.encoding, files.identity()));
  carryDwarf(files.dwarf(), companion);

  std::vector<CodePiece> pieces = layOutCode(files, plans);
  if (options.omitsPadding)
    dropPadding(image, pieces);
  auto ownFrames = companion.uncompressed(".debug_frame");
  if (!ownFrames)
    return ownFrames.takeError();
  auto frames = std::async([&] {
    disarmFalseFdes(image, plans, *ownFrames);
    std::vector<FrameDescription> ours = describeFrames(pieces, plans);
    dropFramesBelowTasks(image, plans, ours, *ownFrames);
    return encodeDebugFrame(image.architecture, image.isBigEndian, ours, std::move(*ownFrames));
  });
  llvm::BumpPtrAllocator names;
  companion.symbols = companionSymbols(files, plans, pieces, names);
  // For a PE file, LLDB takes no symbols from an ELF one, and would find no function.
  const bool describesAll = image.isPe() || lldbPrefersEmulation(image.object->makeTriple());
  std::vector<CodePiece> misfits;
  if (!describesAll)
    misfits = misreadFunctions(image, plans, pieces);
  companion.setSection(".debug_frame", frames.get());

  if (options.splitsFunctions && (describesAll || !misfits.empty()))
    if (llvm::Error error = addSplitSubprograms(companion, image, describesAll ? pieces : misfits))
      return error;
  return companion.write();
}

} // namespace clew
