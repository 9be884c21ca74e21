#include "unwinders/walker/logged_faults.h"

#include "disasm/support/text.h"
#include "unwinders/process/log/device_dump.h"
#include "unwinders/process/log/faults.h"
#include "unwinders/process/log/producers.h"
#include "unwinders/process/log/stack_rows.h"
#include "unwinders/process/log/tombstone.h"
#include "unwinders/process/module_search.h"
#include "unwinders/walker/logged_thread.h"

namespace clew {
namespace {

using Lines = llvm::MutableArrayRef<Line>;

Lines between(Lines lines, unsigned first, unsigned end) {
  return {std::ranges::lower_bound(lines, first, {}, &Line::number),
          std::ranges::lower_bound(lines, end, {}, &Line::number)};
}

void addCauses(Dump &dump, const NamedValues &values) {
  const LogNames &names = dump.architecture.logNames;
  if (names.describeFault)
    llvm::append_range(dump.causes, names.describeFault([&](llvm::StringRef name) {
      const auto found = names.faultRegisters.find(name);
      const bool isMapped = found != names.faultRegisters.end() && found->second != 0;
      return isMapped && !values.contains(name) ? dump.readPointer(found->second)
                                                : valueOf(values, name);
    }));
}

/// Moves the program to where the log has it, and turns what the log names into addresses.
void applyBias(Dump &dump, NamedValues &values) {
  const Architecture &abi = dump.architecture;
  const auto pc = valueOf(values, logged::programCounter);
  const auto linked = valueOf(values, logged::linkedPc);
  if (pc && linked)
    dump.moveProgram(abi.codeAddress(*pc).address - abi.codeAddress(*linked).address);
  else if (const auto bias = valueOf(values, logged::bias))
    dump.moveProgram(*bias);
  const Address bias = dump.modules.front().bias;
  if (linked)
    values.try_emplace(logged::programCounter, dump.wrapped(*linked + bias));
  if (const auto link = valueOf(values, logged::linkedLink); link && abi.hasLinkRegister())
    values.try_emplace(abi.registers[abi.returnAddress].name, dump.wrapped(*link + bias));
}

class FaultReader {
public:
  FaultReader(const Dump &blank, const NamedValues &given)
      : blank(blank), given(given), names(blank.architecture) {}

  llvm::Error fromLines(Lines lines, Dump &dump) const {
    auto values = read(lines, given, dump);
    if (!values)
      return values.takeError();
    applyBias(dump, *values);
    addCauses(dump, *values);
    return addLoggedThread(dump, *values);
  }

  llvm::Error fromDevice(llvm::StringRef bytes, Dump &dump) const {
    auto threads = readDeviceDump(bytes, dump);
    if (!threads)
      return threads.takeError();
    for (const auto &[name, value] : given)
      threads->front().values[name] = value;
    addCauses(dump, threads->front().values);
    for (const DumpedThread &thread : *threads)
      if (llvm::Error error = addLoggedThread(dump, thread.values, thread.facts))
        return error;
    return llvm::Error::success();
  }

  llvm::Error fromTombstone(const Tombstone &tombstone, Lines lines, Dump &dump) const {
    dump.commandLine = tombstone.commandLine;
    dump.causes = tombstone.causes;
    const auto add = [&](LoadedModule module) {
      std::shared_ptr<const ImageFile> image =
          findListedModule(module, dump, blank.modules.front().path);
      dump.addModule(std::move(module), std::move(image));
    };
    std::ranges::for_each(tombstone.modules, add);
    for (const Tombstone::Thread &thread : tombstone.threads) {
      auto values = read(between(lines, thread.first, thread.end),
                         dump.threads.empty() ? given : NamedValues(), dump);
      if (!values)
        return values.takeError();
      const auto pc = valueOf(*values, logged::programCounter);
      if (!pc && !dump.threads.empty())
        continue;
      if (pc && thread.innermost && tombstone.modules.empty() && !dump.moduleAt(*pc)) {
        LoadedModule module = *thread.innermost;
        module.bias =
            llvm::alignTo(llvm::alignDown(*pc, 2) - module.bias - (pageSize / 2), pageSize);
        module.range = {module.bias, *pc + 1};
        add(std::move(module));
      }
      if (llvm::Error error = addLoggedThread(dump, *values, thread.facts))
        return error;
    }
    return llvm::Error::success();
  }

  const Dump &blank;
  const NamedValues &given;
  const RegisterNames names;

private:
  /// Adds the memory to `dump`, and the registers to `values`.
  llvm::Expected<NamedValues> read(Lines lines, NamedValues values, Dump &dump) const {
    if (llvm::Error error = readRegisters(lines, names, values, dump.warnings))
      return error;
    std::optional<Address> top;
    for (const llvm::StringRef name : {"sp", "psp", "msp"})
      top = top ? top : valueOf(values, names.find(name));
    const unsigned word = dump.architecture.pointerSize;
    for (const DumpRow &row : readStackRows(lines, top, word, dump.isBigEndian))
      dump.addRow(row);
    for (const DumpRow &row : readDumps(lines, word, dump.isBigEndian))
      dump.addRow(row);
    return values;
  }
};

} // namespace

void readFaults(llvm::StringRef log, const Dump &blank, const NamedValues &given,
                FaultVisitor visit) {
  const FaultReader reader(blank, given);
  const auto report = [&](const auto &fill) {
    Dump dump = blank;
    if (llvm::Error error = fill(dump))
      visit(std::move(error));
    else
      visit(dump);
  };
  if (isDeviceDump(log))
    return report([&](Dump &dump) { return reader.fromDevice(log, dump); });
  Text text = splitIntoLines(log);
  if (const std::vector<Tombstone> tombstones = readTombstones(text); !tombstones.empty()) {
    std::vector<Line> lines = splitIntoWords(text);
    for (const Tombstone &tombstone : tombstones)
      report([&](Dump &dump) { return reader.fromTombstone(tombstone, lines, dump); });
    return;
  }
  const std::vector<EncodedDump> encoded = takeDeviceDumps(text);
  const std::vector<std::string> warnings =
      rewriteKnownLayouts(text, blank.image(), blank.modules.front().name);
  std::vector<Line> lines = splitIntoWords(text);
  // A binary dump comes after the report of its own fault, and tells more.
  const auto readParts = [&](unsigned first, const EncodedDump *next) {
    const Lines part = between(lines, first, next ? next->line : UINT_MAX);
    std::vector<Line> copy = part.vec();
    std::vector<Lines> faults = given.contains(logged::programCounter)
                                    ? std::vector{part}
                                    : splitIntoFaults(part, reader.names);
    const bool hasReport = encoded.empty() || !findRegisterDumps(copy, reader.names).empty();
    for (const Lines fault : llvm::ArrayRef(faults).drop_back(next || !hasReport ? 1 : 0))
      report([&](Dump &dump) {
        llvm::append_range(dump.warnings, warnings);
        llvm::Error error = reader.fromLines(fault, dump);
        if (!error || warnings.empty())
          return error;
        llvm::consumeError(std::move(error));
        return makeError(warnings.front());
      });
    if (next)
      report([&](Dump &dump) {
        // Only the report has the cause.
        NamedValues values;
        std::vector<std::string> unused;
        llvm::consumeError(readRegisters(faults.back(), reader.names, values, unused));
        llvm::Error error = reader.fromDevice(next->bytes, dump);
        if (dump.causes.size() <= 1)
          addCauses(dump, values);
        dump.causes.erase(std::ranges::unique(dump.causes).begin(), dump.causes.end());
        return error;
      });
  };
  unsigned first = 0;
  for (const EncodedDump &next : encoded)
    readParts(std::exchange(first, next.line), &next);
  readParts(first, nullptr);
}

} // namespace clew
