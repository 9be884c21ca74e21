// Plans for a pc that no file accounts for: JIT output, ROM, a deleted library, the pages that a
// kernel or an emulator provides, or an address with no code at all. Addresses are the target's.
#pragma once

#include "unwinders/analysis/memory/frame_pointer.h"
#include "unwinders/analysis/memory/frame_site.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

class MemoryCode {
public:
  enum class Method : std::uint8_t {
    /// The code makes a `sigreturn` system call.
    Trampoline,
    /// The code was followed on to a return.
    ReadForward,
    /// No return can be reached, but the code before it shows where its function starts.
    ReadFromEntry,
    /// Nothing has run since the call that led here. This holds only for the frame that was given.
    JustCalled,
    /// Also for one frame only: see frame_pointer.h.
    FramePointer,
    /// Likewise: see arm_exceptions.h.
    Exception,
    /// The backtrace ends here, and the rule says why.
    None,
  };

  /// The plans start at the site's pc, or just before it if it is a return address, and go on
  /// through the straight code that follows. They stay within `room`.
  static MemoryCode analyse(const Memory &memory, const FrameSite &site,
                            AddressRange room = {0, ~Address{0}});

  /// The memory that analyse() reads as code.
  static std::unique_ptr<Image> readAround(const Memory &memory, const FrameSite &site);

  /// For a site that has no other rule. Nothing unless its frame pointer checks out.
  static std::optional<MemoryCode> byFramePointer(const Memory &memory, const FrameSite &site,
                                                  CodeOrigin origin,
                                                  AddressRange room = {0, ~Address{0}});

  /// For a rule from crossArmException.
  static MemoryCode acrossException(const Memory &memory, const FrameSite &site, const Rule &rule);

  /// The rule of the site that was analysed.
  const Rule &rule() const { return siteRule; }
  /// What `plans` covers, without gaps.
  AddressRange range() const;
  /// Whether the bytes that the plans follow from are unchanged. Plans that depend on a frame's
  /// registers are never current, since they hold for one stop only.
  bool isCurrent(const Memory &memory) const;
  bool isForOneStop() const { return dependsOnRegisters; }
  /// For people: the rule at an address in range(), and how it was found.
  std::string explain(Address address) const;

  Method method = Method::None;
  Basis basis = Basis::Proved;
  /// The memory round the pc. It has no region if there is none.
  std::unique_ptr<Image> image;
  /// One function, or for a trampoline two.
  PlanTable plans;

private:
  class Analysis;

  Rule siteRule;
  std::vector<AddressRange> consulted;
  bool dependsOnRegisters = false;
};

} // namespace clew
