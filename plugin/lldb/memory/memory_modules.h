// Gives LLDB plans for code that has no file, by mapping a tiny module over each stretch of it that
// a stack passes through, for as long as its bytes stay the same.
#pragma once

#include "plugin/lldb/memory/exception_module.h"
#include "unwinders/writers/memory_companion.h"

#include <lldb/API/SBProcess.h>

#include <list>

namespace clew {

class MemoryModules {
public:
  explicit MemoryModules(ScratchFolder &scratch) : exceptions(scratch), scratch(scratch) {}

  /// Gives the frame a plan from memory.
  void cover(const lldb::SBFrame &frame);
  /// LLDB takes the lowest bit off an exception's token, and that bit may say that the frame is on
  /// the other security state's stack. So this looks the token up in the handler's frame.
  void checkToken(const lldb::SBFrame &frame);

  /// LLDB drops a caller that is in no module, unless its frame pointer happens to be usable. So
  /// this looks in the last frame for what may be such a return address, and covers it. The last
  /// frame's own rule then decides whether it is one. Returns whether the stack grew.
  bool coverHiddenCaller(const lldb::SBFrame &last);

  void removeStale(const lldb::SBTarget &target);
  void removeAll(const lldb::SBTarget &target);

  /// Null unless `address` is covered.
  const MemoryCode *find(const lldb::SBTarget &target, Address address) const;

  /// These come and go with the others.
  ExceptionModules exceptions;

private:
  struct Mapping {
    std::uint32_t process = 0;
    std::uint32_t stop = 0;
    MemoryCode code;
    MappedModule module;
    /// The module without a file that the code is in, if there is one.
    lldb::SBModule host;
  };

  bool cover(lldb::SBTarget target, const Memory &memory, const FrameSite &site);
  bool coverInterrupted(const lldb::SBFrame &trampoline, const Memory &memory);
  AddressRange roomAround(const lldb::SBTarget &target, Address address) const;
  llvm::Error map(const lldb::SBTarget &target, Mapping &mapping);
  void removeIf(const lldb::SBTarget &target, llvm::function_ref<bool(const Mapping &)> isUnwanted);

  ScratchFolder &scratch;
  std::list<Mapping> mappings;
};

} // namespace clew
