// One thread's means of analysing code against the map of what is known so far.
#pragma once

#include "unwinders/analysis/functions/code_map.h"
#include "unwinders/analysis/recover.h"
#include "unwinders/analysis/solver/solver.h"
#include "unwinders/analysis/solver/summaries.h"

namespace clew {

class Analyst final : Surroundings {
public:
  Analyst(const Image &image, const CodeMap &map, Workspace &workspace, Summaries &summaries,
          const RecoveryOptions &options)
      : image(image), map(map), decoder(workspace.decoder), workspace(workspace),
        summaries(summaries), options(options) {}

  /// For a start that is known to be one.
  Body analyse(CodeAddress start);
  /// For a start and a state that are guesses.
  Body attempt(const Origin &origin);
  Body attemptFunction(CodeAddress start);
  /// For a pointer, which may as well lead to a label in the middle of a function.
  Body attemptPointer(CodeAddress pointer);

  const Image &image;
  const CodeMap &map;
  Decoder &decoder;

private:
  Body follow(const Origin &origin, bool isGuess, Problem::Until until = Problem::Until::End);

  std::optional<Body> asSharedTail(CodeAddress start);
  void readCallsForward(Body &body);

  Summary summaryOf(CodeAddress callee) override;
  RegisterSet sparedBy(CodeAddress callee) override {
    return summaries.sparedBy(callee, workspace);
  }
  bool isFunctionStart(Address address) const override { return map.has(address, CodeMap::Start); }
  bool isBoundary(Address address) const override {
    return map.has(address, CodeMap::Start | CodeMap::Boundary);
  }
  bool isAddressTaken(CodeAddress at) const override {
    return map.has(at.address, CodeMap::pointerMark(at.mode));
  }
  bool keepsRegisters(Address address) const override {
    return !map.has(address, CodeMap::Collected);
  }
  bool isData(Address address) const override { return map.has(address, CodeMap::Data); }
  bool startsTable(Address address) const override {
    return map.hasTableIn({address, address + 1});
  }
  AddressRange neighbourhoodOf(Address address) const override {
    return map.neighbourhoodOf(address);
  }
  const Rule *settledRule(Address address) const override { return map.ruleAt(address); }

  Workspace &workspace;
  Summaries &summaries;
  const RecoveryOptions &options;
  llvm::DenseMap<Address, Summary> knownSummaries;
};

} // namespace clew
