// What the walker asks about code. Reading files and running the analysis happen behind this.
#pragma once

#include "disasm/support/text.h"
#include "unwinders/analysis/memory/frame_site.h"
#include "unwinders/plans/basis.h"
#include "unwinders/plans/rule.h"
#include "unwinders/process/process.h"

namespace clew {

/// How a frame was found.
enum class Method : std::uint8_t {
  Registers,
  EhFrame,
  DebugFrame,
  ExceptionIndex,
  Recovered,
  /// Recovered from the target's memory, for code with no file.
  Memory,
  SignalFrame,
  /// The callee's pc has no code, so nothing has run since the call.
  Call,
  Pdata,
  /// Across code for which nothing can be proved.
  FramePointer,
  Scan,
  ExceptionFrame,
  /// The program found it itself, and wrote it in a crash record.
  Record,
};

/// Why a stack has no more frames.
struct Ending {
  /// A stable word for programs.
  llvm::StringRef keyword;
  /// A clause for people.
  std::string message;

  static Ending because(Reason reason) { return {clew::keyword(reason), describe(reason).str()}; }
  /// For a register that the process never had.
  static Ending missing(const Process &process, Register reg) {
    return {"missing-register",
            process.architecture.registers[reg].name + " is missing, and must be given"};
  }
  static Ending unreadable(const Process &process, Address address) {
    return {"unreadable-memory",
            "the memory at " + hex(address) + " " + process.whyUnreadable(address)};
  }
};

/// The way from a frame to its caller.
struct Step {
  Method method = Method::Recovered;
  Rule rule;
  Basis basis = Basis::Given;
  /// If there is one, there is no way.
  std::optional<Ending> ending;
};

class StepFinder {
public:
  virtual ~StepFinder() = default;

  /// For a frame that was stopped. A signal frame does not tell the mode of its pc. Results last as
  /// long as the finder.
  virtual const Step &fromInterrupted(const RegisterValues &registers, bool isModeKnown) = 0;
  /// For a frame that a callee will return to. Null if neither a call nor the delivery of a signal
  /// could have left this return address.
  virtual const Step *fromReturn(CodeAddress returnAddress) = 0;
  /// False also where the code cannot be read.
  virtual bool isAfterCall(CodeAddress address) = 0;
  /// Whether the call before `returnAddress` provably cannot have led to the code at `callee`.
  virtual bool callLeadsElsewhere(CodeAddress /*returnAddress*/, Address /*callee*/) {
    return false;
  }
  /// The function that this call entered, if that has since left by a tail call.
  virtual std::optional<Address> skippedBy(CodeAddress /*returnAddress*/, Address /*callee*/) {
    return std::nullopt;
  }
  /// As in inferred_depth.h.
  virtual std::optional<Rule> withDepthFromStack(const FrameSite & /*site*/) {
    return std::nullopt;
  }
  virtual bool isFunctionStart(Address /*address*/) { return false; }
};

} // namespace clew
