#include "plugin/lldb/address_breakpoints.h"

#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/versions.h"

#include <lldb/API/SBBreakpoint.h>
#include <lldb/API/SBBreakpointLocation.h>
#include <lldb/API/SBStringList.h>
#include <lldb/API/SBStructuredData.h>
#include <llvm/Support/FormatVariadic.h>

#include <array>

namespace clew {
namespace {

bool isOnAddress(lldb::SBBreakpoint breakpoint) {
  std::array<char, sizeof "AddressOrLonger"> type{};
  breakpoint.SerializeToStructuredData()
      .GetValueForKey("Breakpoint")
      .GetValueForKey("BKPTResolver")
      .GetValueForKey("Type")
      .GetStringValue(type.data(), type.size());
  return llvm::StringRef(type.data()) == "Address";
}

void copyOptions(lldb::SBBreakpoint from, lldb::SBBreakpoint to) {
  lldb::SBStringList names;
  from.GetNames(names);
  for (std::uint32_t i = 0; i < names.GetSize(); ++i)
    to.AddName(names.GetStringAtIndex(i));
  if (lldb::SBStringList commands; from.GetCommandLineCommands(commands))
    to.SetCommandLineCommands(commands);
  if (const char *condition = from.GetCondition(); condition && *condition)
    to.SetCondition(condition);
  if (from.GetThreadID() != LLDB_INVALID_THREAD_ID)
    to.SetThreadID(from.GetThreadID());
  if (from.GetThreadIndex() != LLDB_INVALID_INDEX32)
    to.SetThreadIndex(from.GetThreadIndex());
  if (from.GetThreadName())
    to.SetThreadName(from.GetThreadName());
  if (from.IsHardware())
    makeHardware(to);
  to.SetIgnoreCount(from.GetIgnoreCount());
  to.SetOneShot(from.IsOneShot());
  to.SetAutoContinue(from.GetAutoContinue());
  to.SetEnabled(from.IsEnabled());
}

} // namespace

void moveAddressBreakpoints(lldb::SBTarget target, const lldb::SBModule &from, lldb::SBModule to) {
  std::vector<lldb::SBBreakpoint> breakpoints(target.GetNumBreakpoints());
  for (std::uint32_t i = 0; i < breakpoints.size(); ++i)
    breakpoints[i] = target.GetBreakpointAtIndex(i);

  for (lldb::SBBreakpoint &old : breakpoints) {
    lldb::SBAddress address = old.GetLocationAtIndex(0).GetAddress();
    if (old.GetNumLocations() != 1 || address.GetModule() != from || !isOnAddress(old))
      continue;
    lldb::SBAddress moved = to.ResolveFileAddress(address.GetFileAddress());
    const lldb::SBBreakpoint fresh = target.BreakpointCreateBySBAddress(moved);
    if (!fresh.IsValid())
      continue;
    copyOptions(old, fresh);
    printWarning(target.GetDebugger(),
                 llvm::formatv("breakpoint {0} is now breakpoint {1}", old.GetID(), fresh.GetID()));
    target.BreakpointDelete(old.GetID());
  }
}

} // namespace clew
