// A stopped process and its frames, in the terms of the debugger-neutral code.
#pragma once

#include "unwinders/analysis/memory/call_sites.h"
#include "unwinders/process/process.h"

#include <lldb/API/SBFrame.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBThread.h>

namespace clew {

/// It lists no threads or modules, since most questions need none.
class LldbProcess : public Process {
public:
  LldbProcess(const CodeFormat &format, const lldb::SBTarget &target)
      : Process(format), target(target) {}

  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override;
  bool mayBeCode(Address address) const override;
  bool isKnownCode(Address address) const override;

protected:
  bool isInCodeSection(Address address) const;

  /// The SB API has few const methods.
  mutable lldb::SBTarget target;
};

/// Absent if there is no process, or Clew does not support its CPU.
std::optional<LldbProcess> memoryOf(lldb::SBTarget target);

std::optional<std::uint64_t> readRegister(lldb::SBFrame frame, const std::string &name);

SystemRegisters systemRegistersOf(const lldb::SBThread &thread);

FrameAddress addressOf(const lldb::SBFrame &frame);
/// The address whose rule unwinds a frame: in a caller, one within the call.
lldb::SBAddress ruleAddress(const lldb::SBFrame &frame);

FrameSite siteOf(const lldb::SBFrame &frame, const Memory &memory);

} // namespace clew
