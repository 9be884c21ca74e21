#include "unwinders/walker/crash_summary.h"

#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

namespace clew {
namespace {

/// One of the names that spaces separate, counted from 1.
llvm::StringRef nthName(llvm::StringRef names, std::int64_t number) {
  for (const llvm::StringRef name : llvm::split(names, ' '))
    if (--number == 0)
      return name == "-" ? "" : name;
  return {};
}

constexpr std::int32_t fromKernel = 0x80;

} // namespace

llvm::StringRef nameOfSignal(const StoppedThread &thread, const Architecture &abi) {
  return nthName(
      abi.elfMachine == llvm::ELF::EM_MIPS
          ? "SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGEMT SIGFPE SIGKILL SIGBUS SIGSEGV "
            "SIGSYS SIGPIPE SIGALRM SIGTERM"
          : "SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV "
            "SIGUSR2 SIGPIPE SIGALRM SIGTERM - - - - - - - - SIGXCPU SIGXFSZ - - - - - SIGSYS",
      thread.signal);
}

llvm::StringRef nameOfSignalCode(const StoppedThread &thread, const Architecture &abi) {
  static const std::map<llvm::StringRef, llvm::StringRef> codes{
      {"SIGILL",
       "ILL_ILLOPC ILL_ILLOPN ILL_ILLADR ILL_ILLTRP ILL_PRVOPC ILL_PRVREG ILL_COPROC ILL_BADSTK"},
      {"SIGTRAP", "TRAP_BRKPT TRAP_TRACE TRAP_BRANCH TRAP_HWBKPT"},
      {"SIGBUS", "BUS_ADRALN BUS_ADRERR BUS_OBJERR BUS_MCEERR_AR BUS_MCEERR_AO"},
      {"SIGFPE",
       "FPE_INTDIV FPE_INTOVF FPE_FLTDIV FPE_FLTOVF FPE_FLTUND FPE_FLTRES FPE_FLTINV FPE_FLTSUB"},
      {"SIGSEGV", "SEGV_MAPERR SEGV_ACCERR SEGV_BNDERR SEGV_PKUERR - - - SEGV_MTEAERR SEGV_MTESERR "
                  "SEGV_CPERR"},
      {"SIGSYS", "SYS_SECCOMP"}};
  if (!thread.signalCode)
    return {};
  if (*thread.signalCode == fromKernel)
    return "SI_KERNEL";
  if (*thread.signalCode <= 0)
    return nthName("SI_USER SI_QUEUE - - - - SI_TKILL", 1 - std::int64_t{*thread.signalCode});
  const auto found = codes.find(nameOfSignal(thread, abi));
  return found == codes.end() ? "" : nthName(found->second, *thread.signalCode);
}

std::optional<Address> faultAddressOf(const StoppedThread &thread, const Architecture &abi) {
  const bool isFault =
      thread.signalCode.value_or(1) > 0 && thread.signalCode.value_or(1) < fromKernel &&
      llvm::is_contained({"SIGILL", "SIGBUS", "SIGFPE", "SIGSEGV"}, nameOfSignal(thread, abi));
  return isFault || thread.exceptionCode ? thread.faultAddress : std::nullopt;
}

std::string signatureOf(const StoppedThread &thread, const Backtrace &stack, const Process &process,
                        ProcessCode &code) {
  constexpr std::size_t maxFunctions = 12;
  constexpr std::size_t maxFramesSeen = 1024;
  // Each counts once, so that the depth of a recursion does not.
  std::vector<std::string> functions;
  for (const StackFrame &frame : llvm::ArrayRef(stack.frames).take_front(maxFramesSeen)) {
    const LoadedModule *module = process.moduleAt(frame.inside());
    if (!module || frame.isGuess || functions.size() == maxFunctions)
      continue;
    std::string name = code.placeOf(frame.inside()).source.function;
    if (name.empty())
      name = llvm::sys::path::filename(module->name, llvm::sys::path::Style::windows).str() +
             hex(process.wrapped(frame.pc - module->bias));
    if (!llvm::is_contained(functions, name))
      functions.push_back(std::move(name));
  }
  functions.push_back(hex(thread.exceptionCode.value_or(thread.signal)));
  return llvm::utohexstr(llvm::xxh3_64bits(llvm::join(functions, "\n")), /*LowerCase=*/true, 16);
}

} // namespace clew
