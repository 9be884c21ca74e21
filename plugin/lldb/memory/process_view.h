// A stopped process and its frames, in the terms of the debugger-neutral code.
#pragma once

#include "unwinders/memory/call_sites.h"
#include "unwinders/memory/target_memory.h"
#include "unwinders/plans/rule.h"

#include <lldb/API/SBFrame.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBThread.h>

namespace clew {

/// Absent if there is no process, or Clew does not support its CPU.
std::optional<TargetMemory> memoryOf(lldb::SBTarget target);

std::optional<std::uint64_t> readRegister(lldb::SBFrame frame, const std::string &name);

/// Whether the frame's pc is where it stopped or was interrupted, and not a return address.
bool hasExactPc(const lldb::SBFrame &frame);
/// The address whose rule unwinds a frame: in a caller, one within the call.
lldb::SBAddress ruleAddress(const lldb::SBFrame &frame);

FrameSite siteOf(const lldb::SBFrame &frame, const Architecture &abi);
/// What is at a place that the rule of `site` names.
std::optional<Address> valueAt(const Location &place, Address cfa, const TargetMemory &memory,
                               const FrameSite &site);
/// False only if the process says that the address is not executable.
bool mayBeCode(lldb::SBProcess process, Address address);

} // namespace clew
