#include "plugin/gdb/worker/backtrace.h"

#include "disasm/isa/microcontroller.h"
#include "plugin/gdb/worker/detours.h"
#include "unwinders/walker/report.h"

#include <llvm/Support/Regex.h>

#include <csignal>

namespace clew::gdb {
namespace {

class ReportedProcess : public GdbProcess {
public:
  ReportedProcess(const Image &program, Session &session)
      : GdbProcess(program, session.inquiry), session(session) {}

  /// Each question costs a round, so the rest of a stack is asked for with its first page.
  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override {
    if (session.inquiry.isPending())
      return 0;
    const std::size_t size = GdbProcess::read(address, bytes);
    if (session.inquiry.isPending() && !architecture.microcontroller) {
      Bytes ahead(16 * pageSize);
      GdbProcess::read(address, ahead);
    }
    return size;
  }

  bool mayBeCode(Address address) const override {
    return moduleAt(address) || readInteger(address, 1).has_value();
  }

  void addModule(const Objfile &objfile) {
    LoadedModule loaded{.name = objfile.listed.path,
                        .range = objfile.listed.extent(),
                        .isProgram = objfile.listed.isProgram};
    if (objfile.listed.isVdso()) {
      loaded.name = "[vdso]";
      loaded.state = LoadedModule::State::InMemory;
      loaded.range = {llvm::alignDown(loaded.range.start, pageSize),
                      llvm::alignTo(loaded.range.end, pageSize) + pageSize};
      loaded.bias = loaded.range.start;
    } else if (const Module *module = objfile.mapped()) {
      const auto bias = llvm::expectedToOptional(objfile.biasOf(module->elf()));
      loaded.state = bias ? LoadedModule::State::Found : LoadedModule::State::Mismatched;
      loaded.path = objfile.file();
      loaded.debugPath = objfile.listed.debugPath;
      loaded.buildId = module->image().buildId;
      loaded.processorFlags = module->image().processorFlags;
      loaded.bias = bias.value_or(0);
      if (const auto &regions = module->image().regions;
          loaded.range.size() == 0 && !regions.empty())
        loaded.range = {regions.front().start + loaded.bias,
                        regions.back().range().end + loaded.bias};
    }
    modules.push_back(std::move(loaded));
  }

  /// `which` is as `thread apply` takes it.
  void addThreads(const std::string &which) {
    std::vector<std::string> questions;
    const auto ask = [&](const std::string &label, const std::string &value) {
      questions.push_back("thread apply " + which + " -s frame apply 1 -s -q _clew_labelled " +
                          label + " " + value);
    };
    ask("pc", "$pc");
    ask("flags", "$cpsr");
    // A plain copy would stay tied to the signal, and the next value would be written to it.
    ask("signal", "$_siginfo.si_signo+0");
    for (const auto &[reg, info] : llvm::enumerate(architecture.registers))
      // GDB's `$fp` is a frame's base.
      ask(std::to_string(reg), info.name == "fp" ? "$s8" : "$" + info.name);

    const llvm::Regex heading(R"(^Thread ([0-9.]+) \((.*(LWP|process) ([0-9]+))?)");
    std::map<std::string, std::size_t> indexOf;
    std::size_t current = 0;
    for (const llvm::StringRef line : llvm::split(session.inquiry.outputOf(questions), '\n')) {
      if (llvm::SmallVector<llvm::StringRef> parts; heading.match(line, &parts)) {
        current = indexOf.try_emplace(parts[1].str(), threads.size()).first->second;
        if (current == threads.size())
          llvm::to_integer(parts[4].empty() ? parts[1] : parts[4], threads.emplace_back().id, 10);
      } else if (std::uint64_t value = 0;
                 !threads.empty() && llvm::to_integer(line.split('=').second, value)) {
        take(threads[current], line.split('=').first, wrapped(value));
      }
    }
  }

private:
  void take(StoppedThread &thread, llvm::StringRef label, Address value) const {
    if (label == "pc")
      thread.registers.pc = architecture.codeAddress(value);
    else if (label == "flags" && (value & architecture.coreRegisters.compressedFlag) != 0)
      thread.registers.pc.mode = Mode::Compressed;
    else if (label == "signal" && value != SIGTRAP && value != SIGSTOP)
      thread.signal = value;
    else if (Register reg = 0;
             llvm::to_integer(label, reg, 10) && reg < architecture.registers.size())
      thread.registers.set(reg, value);
  }

  Session &session;
};

} // namespace

llvm::Expected<std::string> annotatedBacktrace(Session &session,
                                               llvm::ArrayRef<llvm::StringRef> words) {
  std::string warnings;
  ReportOptions options{.asJson = llvm::is_contained(words, "--json"),
                        .scan = llvm::is_contained(words, "--scan"),
                        .warn = [&](const std::string &message) {
                          warnings += "warning: clew: " + printable(message) + "\n";
                        }};
  for (const llvm::StringRef word : words)
    if (!llvm::is_contained({"all", "--scan", "--json"}, word))
      return makeError("'clew bt' takes 'all', '--scan' and '--json', not '" + word + "'");
  const Objfile *host = session.anyModule();
  if (!host || session.report.process.empty())
    return makeError("there is no stopped process");
  auto files = host->open();
  if (!files)
    return files.takeError();

  ReportedProcess process(files->image(), session);
  for (const Objfile &module : session.modules)
    process.addModule(module);
  process.addThreads(llvm::is_contained(words, "all") ? "all -ascending" : session.report.thread);
  // GDB is asked about its selected thread.
  if (process.threads.size() == 1)
    process.threads[0].readSystem = [&](llvm::StringRef name) {
      return session.inquiry.valueOf("$" + name.str());
    };
  if (const Microcontroller *chip = process.architecture.microcontroller)
    for (StoppedThread &thread : process.threads) {
      thread.registers.pc.mode = Mode::Compressed;
      const std::optional<Address> given = session.inquiry.valueOf(givenProcessStack);
      thread.registers.set(chip->processStack,
                           given == 0 ? offeredProcessStack(session.inquiry) : given);
    }
  std::string text;
  llvm::raw_string_ostream out(text);
  printBacktraces(process, options, out);
  return options.asJson ? text : warnings + text;
}

} // namespace clew::gdb
