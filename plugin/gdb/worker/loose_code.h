// Frames whose pc is in no module: JIT output, a trampoline on a page of its own, a wild call.
// Such code is analysed from the target's memory, anew at each stop since it may have changed.
#pragma once

#include "plugin/gdb/worker/inquiry.h"
#include "plugin/gdb/worker/report.h"
#include "unwinders/analysis/memory/memory_code.h"

namespace clew::gdb {

class LooseCode {
public:
  /// `program` tells the CPU. `taken` is the code that is accounted for, sorted and disjoint.
  LooseCode(const Image &program, std::vector<AddressRange> taken, Inquiry &inquiry);

  /// Whether GDB knows the frame as a signal's, or as one that it made for a call.
  bool isKnownToGdb(const StopSummary &stopSummary, std::size_t frame);
  /// These two mean nothing if the inquiry is pending afterwards.
  MemoryCode analyseFrame(const StopSummary &stopSummary, std::size_t frame);
  /// For a place that its module's companion leaves open. Nothing if that companion is to stand.
  std::optional<MemoryCode> analyseInModule(const StopSummary &stopSummary, std::size_t frame);

  FrameSite siteOf(const StopSummary &stopSummary, std::size_t frame);
  std::optional<std::uint64_t> registerOf(const StopSummary &stopSummary, std::size_t frame,
                                          Register reg);

  const GdbProcess memory;

private:
  AddressRange roomAround(Address place) const;
  /// What GDB prints of a frame, of the one that it called, and of its registers.
  llvm::StringRef describe(const StopSummary &stopSummary, std::size_t frame);

  std::vector<AddressRange> taken;
  Inquiry &inquiry;
};

} // namespace clew::gdb
