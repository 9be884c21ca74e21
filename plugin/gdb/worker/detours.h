// GDB crosses a microcontroller's exception frames by itself, and no table can replace its way. But
// unless the stub has registers that it knows, it looks for them all on the handler's stack. So the
// handlers that it would get wrong are given plans that lead it to the right place. The
// same keeps it from going on past the function of a task.
#pragma once

#include "plugin/gdb/worker/inquiry.h"
#include "plugin/gdb/worker/report.h"
#include "plugin/gdb/worker/state.h"
#include "unwinders/module/module.h"
#include "unwinders/writers/exception_tables.h"

namespace clew::gdb {

/// The variable for the user's value. Each stop sets it to zero.
inline constexpr llvm::StringRef givenProcessStack = "$_clew_psp";

std::optional<Address> offeredProcessStack(Inquiry &inquiry);

class Detours {
public:
  /// `program` is a microcontroller's.
  Detours(const Module &program, Inquiry &inquiry, DetourRecord &record);

  /// Adds the functions on this stack that need a detour, and the places that will never need one
  /// to `settled`. Returns whether the stack passes through any.
  bool follow(const StopSummary &stopSummary, std::vector<AddressRange> &settled);
  /// A symbol file, which must come before all others.
  Bytes write();
  std::optional<Address> processStack();
  bool growsFrames();

  /// Whether the stack ends for want of the process stack pointer.
  bool lacksProcessStack = false;

private:
  const Function *functionAt(Address address);
  bool isTaskExit(Address returnAddress);
  bool isMisread(Address token);

  const Module &program;
  const Microcontroller &chip;
  Inquiry &inquiry;
  DetourRecord &record;
  const PlanTable *recovered = nullptr;
  std::optional<PlanTable> compilers;
};

} // namespace clew::gdb
