#include "plugin/lldb/backtrace_command.h"

#include "disasm/formats/elf/elf_reader.h"
#include "disasm/formats/image_file.h"
#include "disasm/isa/microcontroller.h"
#include "disasm/support/text.h"
#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/memory/missing_dlls.h"
#include "plugin/lldb/memory/process_view.h"
#include "unwinders/walker/report.h"

#include <lldb/API/SBMemoryRegionInfo.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>
#include <lldb/API/SBValue.h>

namespace clew {
namespace {

/// With its threads and modules, which also tell better where code is.
class StoppedProcess : public LldbProcess {
public:
  StoppedProcess(const ImageFile &program, const lldb::SBTarget &target)
      : LldbProcess(program, target) {
    isWindows = program.isPe();
  }

  bool isKnownCode(Address address) const override {
    return mayBeCode(address) && moduleAt(address);
  }

  bool mayBeCode(Address address) const override {
    if (isInCodeSection(address))
      return true;
    if (const LoadedModule *module = moduleAt(address); isWindows && module)
      return module->state != LoadedModule::State::Found;
    if (lldb::SBMemoryRegionInfo region;
        target.GetProcess().GetMemoryRegionInfo(address, region).Success())
      return region.IsExecutable();
    return readInteger(address, 1).has_value();
  }

  void addThread(lldb::SBThread thread) {
    lldb::SBFrame frame = thread.GetFrameAtIndex(0);
    const auto valueOf = [&](const char *name) -> std::optional<std::uint64_t> {
      lldb::SBError error;
      const std::uint64_t value = frame.FindRegister(name).GetValueAsUnsigned(error);
      return error.Success() ? std::optional(wrapped(value)) : std::nullopt;
    };
    StoppedThread &stopped = threads.emplace_back(
        StoppedThread{.id = thread.GetThreadID(), .readSystem = systemRegistersOf(thread)});
    if (thread.GetStopReason() == lldb::eStopReasonSignal)
      stopped.signal = thread.GetStopReasonDataAtIndex(0);
    for (const auto &[reg, info] : llvm::enumerate(architecture.registers))
      stopped.registers.set(reg, valueOf(info.name.c_str()));
    stopped.registers.pc = architecture.codeAddress(valueOf("pc").value_or(frame.GetPC()));
    if ((valueOf("flags").value_or(0) & architecture.coreRegisters.compressedFlag) != 0)
      stopped.registers.pc.mode = Mode::Compressed;
  }

  void addModule(lldb::SBModule module, const std::string &debugPath) {
    const std::optional<Address> bias = loadBias(target, module);
    if (!bias)
      return;
    const std::string path = pathOf(module.GetFileSpec());
    LoadedModule loaded{.name = path,
                        .state = LoadedModule::State::Found,
                        .path = path,
                        .debugPath = debugPath,
                        .range = {~Address{0}, 0},
                        .bias = wrapped(*bias),
                        .isProgram = module.GetFileSpec() == target.GetExecutable()};
    for (std::size_t i = 0; i < module.GetNumSections(); ++i) {
      lldb::SBSection section = module.GetSectionAtIndex(i);
      if (const Address start = section.GetLoadAddress(target);
          start != LLDB_INVALID_ADDRESS &&
          section.GetSectionType() != lldb::eSectionTypeDWARFDebugFrame)
        loaded.range = {std::min(loaded.range.start, start),
                        std::max(loaded.range.end, start + section.GetByteSize())};
    }
    if (const auto format = architecture.hasModeBit ? codeFormatOf(path) : std::nullopt)
      loaded.processorFlags = format->processorFlags;
    if (isMissingDll(target, module)) {
      loaded.state = LoadedModule::State::Missing;
      loaded.path.clear();
      loaded.bias = loaded.range.start;
    } else if (!module.IsFileBacked()) {
      loaded.state = LoadedModule::State::InMemory;
      loaded.path.clear();
      // Its section headers follow its segment.
      loaded.range.end = llvm::alignTo(loaded.range.end, pageSize);
    }
    modules.push_back(std::move(loaded));
  }
};

} // namespace

llvm::Expected<std::string> annotatedBacktrace(Session &session, const lldb::SBTarget &target,
                                               const std::string &arguments) {
  ReportOptions options{.warn = [&](const std::string &message) {
    printWarning(target.GetDebugger(), printable(message));
  }};
  bool allThreads = false;
  for (const llvm::StringRef word : llvm::split(arguments, ' ')) {
    allThreads |= word == "all";
    options.scan |= word == "--scan";
    options.asJson |= word == "--json";
    if (!llvm::is_contained({"", "all", "--scan", "--json"}, word))
      return makeError("'clew bt' takes 'all', '--scan' and '--json', not '" + printable(word) +
                       "'");
  }
  if (!hasLiveProcess(target) || isRunning(target))
    return makeError("there is no stopped process");
  const std::string path = pathOf(lldb::SBTarget(target).GetExecutable());
  auto program = ImageFile::open(path);
  if (!program)
    return makeError(printable(path) + ": " + llvm::toString(program.takeError()));

  StoppedProcess stopped(**program, target);
  for (const lldb::SBModule &module : modulesOf(target))
    stopped.addModule(module, session.recordOf(target, module).debugFile());
  lldb::SBProcess process = lldb::SBTarget(target).GetProcess();
  if (!allThreads)
    stopped.addThread(process.GetSelectedThread());
  for (std::uint32_t i = 0; allThreads && i < process.GetNumThreads(); ++i)
    stopped.addThread(process.GetThreadAtIndex(i));
  if (const Microcontroller *chip = stopped.architecture.microcontroller)
    for (StoppedThread &thread : stopped.threads) {
      thread.registers.pc.mode = Mode::Compressed;
      thread.registers.set(chip->processStack, session.processStack().find(target));
    }

  std::string text;
  llvm::raw_string_ostream out(text);
  printBacktraces(stopped, options, out);
  return text;
}

} // namespace clew
