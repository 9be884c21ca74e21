#include "unwinders/walker/symbolizer.h"

#include "disasm/formats/pe/pdb.h"
#include "unwinders/walker/demangle.h"

namespace clew {

Symbolizer::Symbolizer(const Module &module, bool isProgram, llvm::StringRef sharedPath)
    : module(module), isProgram(isProgram), shared(mapObject(sharedPath)) {}

void Symbolizer::noteFailure(const std::string &cause) {
  if (firstFailure.empty())
    firstFailure = cause;
}

void Symbolizer::addSourceLines(Address address, CodePlace &place) {
  if (const Pdb *pdb = module.pdb()) {
    std::tie(place.source.file, place.source.line) = pdb->lineAt(address);
    if (pdb->hasCrashed())
      noteFailure("its PDB is damaged");
  }
  if (module.dwarf().findSection(".debug_line"))
    addDwarfLines(address, place);
}

const llvm::object::ObjectFile &Symbolizer::dwarfObject() const {
  const bool isSeparate = module.image().debugObject && &module.dwarf() != &module.elf();
  return isSeparate ? *module.image().debugObject : *module.image().object;
}

/// It answers with its first complaint, and then the lines.
Sandbox::Server Symbolizer::dwarfReader() const {
  return [this, lines = std::shared_ptr<DwarfLines>(),
          complaint = std::string()](Message &question, Message &answer) mutable {
    const auto note = [&complaint](llvm::Error error) {
      const std::string cause = llvm::toString(std::move(error));
      // GNU ld leaves such entries where it has discarded code.
      if (complaint.empty() && !llvm::StringRef(cause).contains("premature terminator"))
        complaint = "in its DWARF, " + cause;
    };
    if (!lines)
      lines = std::make_shared<DwarfLines>(dwarfObject(), shared.getBinary(), note);
    const Address address = question.takeNumber();
    const std::vector<SourceLine> found = lines->at(address, question.takeNumber() != 0);
    answer.add(complaint);
    for (const SourceLine &each : found)
      answer.add(each.function).add(each.file).add(each.line);
  };
}

void Symbolizer::addDwarfLines(Address address, CodePlace &place) {
  if (!stored) {
    std::vector<std::string> files{dwarfObject().getFileName().str()};
    if (shared.getBinary())
      files.push_back(shared.getBinary()->getFileName().str());
    stored = std::make_unique<StoredAnswers>("lines", files);
  }
  const std::string *known = stored->find(address);
  if (!known && !dwarf)
    dwarf = std::make_unique<Sandbox>(dwarfReader());
  Message answer = known ? Message(*known)
                         : dwarf->ask(Message().add(address).add(place.functionStart == 0 ? 1 : 0))
                               .value_or(Message().add("its DWARF is damaged"));
  noteFailure(answer.takeText().str());
  if (firstFailure.empty())
    stored->add(address, answer.contents());
  while (!answer.atEnd())
    place.inlined.push_back({answer.takeText().str(), answer.takeText().str(),
                             static_cast<unsigned>(answer.takeNumber())});
  if (place.inlined.empty())
    return;
  place.source.file = place.inlined.back().file;
  place.source.line = place.inlined.back().line;
  place.inlined.pop_back();
}

CodePlace Symbolizer::placeOf(Address address) {
  CodePlace place;
  const auto name = [&](llvm::StringRef function, Address start) {
    place.source.function = readableName(function.str());
    place.functionStart = start;
  };
  const auto nameByStart = [&](Address start) {
    const Symbol *unsized = module.image().symbolAt(start);
    name(unsized ? unsized->name.str() : "sub_" + llvm::utohexstr(start, true), start);
  };
  if (const Symbol *symbol = module.image().symbolAt(address)) {
    name(symbol->name, symbol->start.address);
  } else if (const FunctionTable::Entry *listed = module.pdataAt(address)) {
    nameByStart(listed->range.start);
  } else if (const FdeIndex::Entry *entry = module.fdeAt(address); entry && !isProgram) {
    // Only in a program can the analysis find a better name, which is `main`.
    nameByStart(entry->range.start);
  } else if (auto plans = module.plans(); !llvm::errorToBool(plans.takeError())) {
    if (const Function *function = plans->anyFunctionAt(address))
      name(function->name, function->range.start);
  }
  addSourceLines(address, place);
  return place;
}

} // namespace clew
