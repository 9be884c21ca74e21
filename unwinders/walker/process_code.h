// Finds the steps for a whole process: sends each question to the module that can answer it, and
// remembers the answer, since a deep stack asks the same few again and again.
#pragma once

#include "unwinders/analysis/memory/frame_site.h"
#include "unwinders/module/inferred_depth.h"
#include "unwinders/walker/step.h"
#include "unwinders/walker/symbolizer.h"

#include <deque>

namespace clew {

class ProcessCode : public StepFinder {
public:
  explicit ProcessCode(const Process &process) : process(process) {}

  const Step &fromInterrupted(const RegisterValues &registers, bool isModeKnown) override;
  const Step *fromReturn(CodeAddress returnAddress) override;
  bool isAfterCall(CodeAddress address) override;
  bool callLeadsElsewhere(CodeAddress returnAddress, Address callee) override {
    return checkCall(returnAddress, callee).leadsElsewhere;
  }
  std::optional<Address> skippedBy(CodeAddress returnAddress, Address callee) override {
    return checkCall(returnAddress, callee).skipped;
  }
  std::optional<Rule> withDepthFromStack(const FrameSite &site) override {
    return clew::withDepthFromStack(process, site, locate(site));
  }
  bool isFunctionStart(Address address) override {
    return placeOf(address).functionStart == address;
  }

  /// Its `functionStart` is the program's address.
  const CodePlace &placeOf(Address address);
  /// About the debug information that could not be read so far.
  std::vector<std::string> warnings() const;

private:
  struct OpenModule {
    /// Absent if there is no usable file, for the reason in `ending`.
    std::optional<Module> module;
    std::optional<Symbolizer> symbolizer;
    /// The addresses at which its FDEs are right.
    std::optional<StoredAnswers> rightFdes;
    Ending ending;
  };

  struct CheckedCall {
    bool leadsElsewhere = false;
    std::optional<Address> skipped;
  };

  ModuleAddress locate(FrameAddress frame);
  const CheckedCall &checkCall(CodeAddress returnAddress, Address callee);
  std::optional<Address> functionEnteredBy(const ModuleAddress &returnAddress, Mode mode);
  OpenModule &open(const LoadedModule &loaded);
  bool isReadable(Address address) const { return process.readInteger(address, 1).has_value(); }
  Step findStep(FrameSite site);
  std::optional<Step> findReturn(CodeAddress returnAddress);

  const Process &process;
  std::map<const LoadedModule *, OpenModule> modules;
  std::deque<Step> interrupted;
  std::map<CodeAddress, std::optional<Step>> returns;
  std::map<std::pair<CodeAddress, Address>, CheckedCall> calls;
  std::map<Address, CodePlace> places;
};

} // namespace clew
