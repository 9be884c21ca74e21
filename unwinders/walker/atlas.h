// The Guide to a whole snapshot: sends each question to the module that can answer it, and
// remembers the answer, since a deep stack asks the same few again and again.
#pragma once

#include "unwinders/memory/target_memory.h"
#include "unwinders/walker/module_tables.h"

#include <deque>

namespace clew {

class Atlas : public Guide {
public:
  Atlas(const Snapshot &snapshot, CompanionCache &cache);

  const Step &fromInterrupted(const RegisterValues &registers, bool isModeKnown) override;
  const Step *fromReturn(CodeAddress returnAddress) override;
  bool isAfterCall(CodeAddress address) override;
  bool isFunctionStart(Address address) override {
    return placeOf(address).functionStart == address;
  }

  /// Its `functionStart` is the program's address.
  const CodePlace &placeOf(Address address);
  /// About the debug information that could not be read so far.
  std::vector<std::string> warnings() const;

private:
  struct OpenModule {
    /// Null if there is no usable file, for the reason in `ending`.
    std::unique_ptr<ModuleTables> tables;
    Ending ending;
  };

  OpenModule &open(const LoadedModule &module);
  bool isReadable(Address address) const { return snapshot.readInteger(address, 1).has_value(); }
  Step findStep(FrameSite site);
  std::optional<Step> findReturn(CodeAddress returnAddress);

  const Snapshot &snapshot;
  CompanionCache &cache;
  const TargetMemory memory;
  std::map<const LoadedModule *, OpenModule> modules;
  std::deque<Step> interrupted;
  std::map<CodeAddress, std::optional<Step>> returns;
  std::map<Address, CodePlace> places;
};

} // namespace clew
