#include "unwinders/writers/breakpad.h"

#include "disasm/formats/pe/pe_file.h"
#include "disasm/support/text.h"
#include "unwinders/analysis/recover.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Path.h>

namespace clew {
namespace {

/// The build ID read as a GUID, or else a hash of the first page of `.text`; then an age of zero.
std::string moduleIdentifier(const Module &files) {
  constexpr std::size_t guidSize = 16;
  constexpr std::size_t hashedSize = 4096;
  Bytes guid = files.image().buildId;
  guid.resize(guidSize);
  if (const ElfSection *text = files.elf().findSection(".text");
      text && files.image().buildId.empty())
    for (const auto &[index, byte] : llvm::enumerate(text->contents.take_front(hashedSize)))
      guid[index % guidSize] ^= byte;
  for (const auto &[first, last] : {std::pair{0, 4}, {4, 6}, {6, 8}})
    std::reverse(guid.begin() + first, guid.begin() + last);
  return llvm::toHex(guid) + "0";
}

void writeHeader(const Module &files, llvm::StringRef name, llvm::raw_ostream &out) {
  const ImageFile &image = files.image();
  if (const std::optional<PeFile> file = PeFile::of(image.object.get())) {
    const CodeViewRecord record = file->codeView();
    const llvm::StringRef pdb =
        llvm::sys::path::filename(record.pdbPath, llvm::sys::path::Style::windows);
    out << "MODULE windows " << image.architecture.breakpad.cpu << " " << record.storeKey() << " "
        << printable(pdb.empty() ? name : pdb) << "\nINFO CODE_ID "
        << storeKeyOf(file->timestamp, file->size) << " " << printable(name) << "\n";
    return;
  }
  // A crash report names a library as the loader does.
  const std::vector<llvm::StringRef> sonames = image.elf.dynamicStrings(llvm::ELF::DT_SONAME);
  out << "MODULE Linux " << image.architecture.breakpad.cpu << " " << moduleIdentifier(files) << " "
      << printable(sonames.empty() ? name : sonames.front()) << "\n";
  if (!image.buildId.empty())
    out << "INFO CODE_ID " << llvm::toHex(image.buildId) << "\n";
}

class RecordWriter {
public:
  RecordWriter(const Module &files, llvm::raw_ostream &out)
      : abi(files.image().architecture), out(out) {
    const auto &segments = files.elf().segments;
    const auto first = std::ranges::find(segments, llvm::ELF::PT_LOAD, &ElfSegment::type);
    base = first == segments.end() ? 0 : first->address;
  }

  void function(const Function &function) {
    out << "FUNC " << span(function.range) << " 0 " << printable(llvm::demangle(function.name))
        << "\n";
  }

  /// Where a rule is unknown there is no record, so that the reader knows that it is guessing.
  void frames(const Function &function, const PlanTable &table) {
    const auto hasRecord = [&](const Row &row) {
      return table.rules[row.rule].isPlain() || table.rules[row.rule].unknown == Reason::Outermost;
    };
    for (llvm::ArrayRef<Row> rest = llvm::ArrayRef(function.rows).drop_until(hasRecord);
         !rest.empty(); rest = rest.drop_until(hasRecord)) {
      const llvm::ArrayRef<Row> run = rest.take_while(hasRecord);
      rest = rest.drop_front(run.size());
      writeRun(run, rest.empty() ? function.range.end : rest.front().start, table);
    }
  }

private:
  /// Expressions in postfix, by what they compute. Every rule has the same list.
  using Expressions = std::vector<std::pair<std::string, std::string>>;

  void writeRun(llvm::ArrayRef<Row> rows, Address end, const PlanTable &table) {
    Expressions before;
    for (const Row &row : rows) {
      const Expressions now = expressionsOf(table.rules[row.rule]);
      std::string changes;
      // A register that no record has mentioned is taken to keep its value.
      for (const auto &[index, each] : llvm::enumerate(now))
        if (each.second != (before.empty() ? each.first : before[index].second))
          changes += " " + each.first + ": " + each.second;
      if (before.empty())
        out << "STACK CFI INIT " << span({row.start, end}) << changes << "\n";
      else if (!changes.empty())
        out << "STACK CFI " << llvm::utohexstr(row.start - base, true) << changes << "\n";
      before = now;
    }
  }

  Expressions expressionsOf(const Rule &rule) const {
    Expressions all;
    if (rule.isPlain()) {
      std::string cfa = plus(nameOf(rule.cfa.base), rule.cfa.offset);
      if (rule.cfa.isIndirect)
        cfa = plus(cfa + " ^", rule.cfa.addend);
      all = {{".cfa", cfa}, {".ra", expressionOf(rule.returnAddress, "0")}};
    } else {
      all = {{".cfa", plus(nameOf(abi.stackPointer), abi.stackAlignment)},
             {".ra", std::to_string(abi.breakpad.endOfStack)}};
    }
    // Breakpad has only the general registers. Its own reader passes over `.undef`.
    for (const Register reg : RegisterSet::range(0, abi.coreRegisters.general.size() - 1))
      if (reg != abi.stackPointer)
        all.emplace_back(nameOf(reg), expressionOf(rule.locationOf(reg), ".undef"));
    return all;
  }

  std::string expressionOf(const Location &location, const std::string &ifLost) const {
    if (location.kind == Location::Kind::AtCfa)
      return plus(".cfa", location.offset) + " ^";
    if (location.kind == Location::Kind::Lost)
      return ifLost;
    return location.kind == Location::Kind::InRegister
               ? nameOf(location.base)
               : plus(nameOf(location.base), location.offset) + " ^";
  }

  static std::string plus(const std::string &value, std::int64_t offset) {
    return value + " " + std::to_string(offset) + " +";
  }

  std::string nameOf(Register reg) const {
    const bool isLink = abi.hasLinkRegister() && reg == abi.returnAddress;
    const std::vector<RegisterInfo> &names =
        (abi.breakpad.namesLike ? *abi.breakpad.namesLike : abi).registers;
    return (abi.breakpad.registerPrefix +
            (isLink ? abi.breakpad.linkRegister : llvm::StringRef(names[reg].name)))
        .str();
  }

  std::string span(AddressRange range) const {
    return llvm::utohexstr(range.start - base, true) + " " + llvm::utohexstr(range.size(), true);
  }

  const Architecture &abi;
  llvm::raw_ostream &out;
  Address base = 0;
};

} // namespace

llvm::Error writeBreakpad(const Module &files, llvm::StringRef name, llvm::raw_ostream &out) {
  const ImageFile &image = files.image();
  // The analysis also takes the functions whose CFI needs more of DWARF than postfix has.
  PlanTable compiler;
  if (llvm::Error error = files.compilerPlans().moveInto(compiler))
    return error;
  std::erase_if(compiler.functions, [&](const Function &function) {
    return llvm::any_of(function.rows, [&](const Row &row) {
      return compiler.rules[row.rule].unknown == Reason::Inexpressible;
    });
  });
  RecoveryOptions options;
  for (const Function &function : compiler.functions)
    options.compilerCovered.push_back(function.range);
  PlanTable recovered;
  if (llvm::Error error = recoverPlans(image, options).moveInto(recovered))
    return error;
  recovered.dropOpenDepths();

  writeHeader(files, name, out);
  const auto byAddress = [](const std::vector<Function> &a, const std::vector<Function> &b) {
    std::multimap<Address, const Function *> all;
    for (const Function &function : llvm::concat<const Function>(a, b))
      all.emplace(function.range.start, &function);
    return all;
  };
  RecordWriter records(files, out);
  for (const auto &[start, function] : byAddress(recovered.functions, recovered.compilerCovered))
    records.function(*function);
  for (const auto &[start, function] : byAddress(recovered.functions, compiler.functions))
    records.frames(*function, recovered.functionAt(start) == function ? recovered : compiler);
  return llvm::Error::success();
}

} // namespace clew
