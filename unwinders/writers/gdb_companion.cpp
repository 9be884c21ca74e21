#include "unwinders/writers/gdb_companion.h"

#include "disasm/isa/microcontroller.h"
#include "disasm/support/text.h"
#include "unwinders/platforms/bare_metal.h"
#include "unwinders/writers/code_layout.h"
#include "unwinders/writers/gdb_cover.h"

namespace clew {
namespace {

using namespace llvm::ELF;

constexpr llvm::StringLiteral settledSection = ".clew_settled";

bool isStripped(const Module &files) {
  return files.elf().symbols.empty() && files.dwarf().symbols.empty();
}

std::vector<AddressRange> stubsOf(const PlanTable &plans) {
  std::vector<AddressRange> stubs(plans.thunks.size());
  std::ranges::transform(plans.thunks, stubs.begin(), &Thunk::range);
  return stubs;
}

/// Covers the sections with stubs that GDB would not step through, and that may lead to lines.
void markStubs(const Module &files, const PlanTable &plans, ElfFile &companion) {
  std::optional<std::vector<AddressRange>> described;
  const auto hasLines = [&](Address address) {
    return holds(described ? *described : described.emplace(files.image().codeWithLines()),
                 address);
  };
  const auto hidesLines = [&](const ElfSection &section) {
    // GDB knows the first two by their names, and the entries of the third by their relocations.
    if (llvm::is_contained({".plt", ".plt.sec"}, section.name) ||
        (section.name == ".plt.got" &&
         llvm::is_contained({EM_X86_64, EM_386}, files.elf().machine) &&
         files.elf().findSection(".got.plt")))
      return false;
    return llvm::any_of(plans.thunks, [&](const Thunk &thunk) {
      // Most modules have no other stub in .plt.got, and only start-up code with no lines calls it.
      return section.range().contains(thunk.range.start) && thunk.name != "__cxa_finalize@plt" &&
             !(thunk.kind == Thunk::Kind::ThisAdjusting && thunk.isNamedByFile) &&
             (!thunk.target || hasLines(thunk.target->address) ||
              plans.thunkAt(thunk.target->address));
    });
  };
  addCover(files, plans, {hidesLines, stubsOf(plans)}, companion);
}

/// Leaves out what takes a look at the stack: code with no rule, the end of a function that shares
/// a trampoline's rule, a stub that has pushed, and the return address that an RTOS gives a task.
std::vector<AddressRange> settledCodeOf(const Image &image, const PlanTable &plans) {
  const Architecture &abi = image.architecture;
  const Rule entry = Rule::atEntry(abi);
  const auto isBare = [&](const Rule &rule) {
    return rule.cfa == entry.cfa && rule.returnAddress == entry.returnAddress;
  };
  std::vector<AddressRange> settled;
  std::vector<AddressRange> open;
  Decoder decoder(image);
  for (const Function &function :
       llvm::concat<const Function>(plans.functions, plans.compilerCovered)) {
    const Address start = function.range.start;
    settled.push_back(function.range);
    if (abi.microcontroller && start > 2 && !callBefore(decoder, start))
      open.push_back({start - 1, start});
    for (const auto [index, row] : llvm::enumerate(function.rows)) {
      const Rule &rule = plans.rules[row.rule];
      const AddressRange range{row.start, index + 1 == function.rows.size()
                                              ? function.range.end
                                              : function.rows[index + 1].start};
      // Padding before labels would cut a large program into three times as many pieces.
      if (rule.unknown == Reason::Unreached && decoder.holdsOnlyPadding(range, function.mode))
        continue;
      if ((!rule.givesCaller() && rule.unknown != Reason::Outermost) ||
          (rule.isSignalFrame && function.name.starts_with("gap_")) ||
          (abi.hasLinkRegister() && plans.thunkAt(row.start) && !isBare(rule)))
        open.push_back(range);
    }
  }
  return without(merged(std::move(settled)), merged(std::move(open)));
}

Bytes withFrames(ElfFile &companion, const Image &image, llvm::ArrayRef<FrameDescription> frames) {
  companion.setSection(".debug_frame",
                       encodeDebugFrame(image.architecture, image.isBigEndian, frames));
  return companion.write();
}

} // namespace

llvm::Expected<Bytes> writeGdbCompanion(const Module &files, const PlanTable &plans) {
  ElfFile companion = emptyGdbCompanion(files, 0);
  if (companion.sections.size() == 1)
    return makeError("it has no code");
  // Firmware has its stubs marked for good: a cover at address zero wins only by coming first.
  if (isStripped(files))
    addCover(files, plans,
             {[](const ElfSection &section) { return section.name != ".plt"; }, stubsOf(plans)},
             companion);
  else if (files.image().architecture.microcontroller)
    markStubs(files, plans, companion);

  const std::vector<AddressRange> settled = settledCodeOf(files.image(), plans);
  companion.setSection(settledSection, llvm::arrayRefFromStringRef(bytesOf(settled)));
  // GDB reads any number of FDEs for one symbol.
  std::vector<CodePiece> pieces = layOutCode(files, plans);
  for (CodePiece &piece : pieces)
    piece.continuesSymbol = false;
  return withFrames(companion, files.image(), describeFrames(pieces, plans));
}

llvm::Expected<Bytes> writeGdbStubMarks(const Module &files, const PlanTable &plans) {
  ElfFile companion = emptyGdbCompanion(files, 0);
  if (!isStripped(files) && !files.image().architecture.microcontroller)
    markStubs(files, plans, companion);
  return companion.write();
}

llvm::Expected<Bytes> writeGdbStubEraser(const Module &files, const PlanTable &plans) {
  ElfFile companion = emptyGdbCompanion(files, 0);
  addCover(files, plans, {.isWanted = [](const ElfSection &) { return true; }, .headStart = 4},
           companion);
  return companion.write();
}

std::vector<AddressRange> settledCodeIn(const ElfFile &companion) {
  const ElfSection *section = companion.findSection(settledSection);
  return section ? valuesIn(llvm::toStringRef(section->contents)) : std::vector<AddressRange>();
}

ElfFile emptyGdbCompanion(const Module &host, Address hostBias) {
  const ElfFile &module = host.elf();
  ElfFile companion{module.encoding, module.osAbi, module.type, module.machine, module.flags};
  companion.sections.emplace_back();
  // With no section GDB would not list a file. This one starts late, so it covers nothing.
  constexpr Address delay = 2;
  const auto code = std::ranges::find_if(module.sections, [](const ElfSection &section) {
    return section.isCode() && section.size > delay;
  });
  if (code != module.sections.end()) {
    ElfSection &anchor = companion.sections.emplace_back(
        ElfSection{".text", SHT_PROGBITS, SHF_ALLOC, code->address + delay, 1});
    fillFrom(module, anchor);
    anchor.address += hostBias;
  }
  return companion;
}

Bytes writeGdbPlans(const Module &host, Address hostBias, const PlanTable &plans) {
  ElfFile companion = emptyGdbCompanion(host, hostBias);
  std::vector<CodePiece> pieces;
  pieces.reserve(plans.functions.size());
  for (const Function &function : plans.functions)
    pieces.push_back({function.range, function.mode, &function});
  return withFrames(companion, host.image(), describeFrames(pieces, plans));
}

} // namespace clew
