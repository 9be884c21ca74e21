#include "unwinders/analysis/audit/tail_calls.h"

#include "unwinders/analysis/solver/solver.h"

namespace clew {
namespace {

/// Follows every jump, and takes every call to return unless another function starts after it.
class OpenSurroundings final : public Surroundings {
public:
  OpenSurroundings(Summaries &summaries, Workspace &workspace)
      : summaries(summaries), workspace(workspace) {}

  Summary summaryOf(CodeAddress callee) override { return summaries.of(callee, workspace); }
  RegisterSet sparedBy(CodeAddress callee) override {
    return summaries.sparedBy(callee, workspace);
  }
  bool isFunctionStart(Address /*address*/) const override { return false; }
  bool isBoundary(Address address) const override {
    return summaries.neighbourhoodOf(address).start == address;
  }
  AddressRange neighbourhoodOf(Address /*address*/) const override { return {0, UINT64_MAX}; }

private:
  Summaries &summaries;
  Workspace &workspace;
};

} // namespace

std::optional<std::vector<AddressRange>> functionsReachedBy(CodeAddress callee, const Image &image,
                                                            BoundsFinder boundsAt,
                                                            Summaries &summaries,
                                                            Workspace &workspace) {
  OpenSurroundings surroundings(summaries, workspace);
  const Origin origin{callee, State::atEntry(image.architecture, callee)};
  const Solution solution = solve({.image = image,
                                   .workspace = workspace,
                                   .surroundings = surroundings,
                                   .origin = origin,
                                   .until = Problem::Until::OpenJump,
                                   .mayBlame = false,
                                   .stepsLeft = Problem::maxInstructions},
                                  Assumptions());
  const Evidence &evidence = solution.evidence;
  if (solution.progress != Solution::Progress::Complete || solution.hasLostStack ||
      solution.graph->nodes.empty() ||
      evidence.contradictions + evidence.openJumps + evidence.invalid + evidence.oddities != 0)
    return std::nullopt;

  std::vector<AddressRange> functions;
  std::vector<AddressRange> seen = solution.data;
  for (const Node &node : solution.graph->nodes) {
    seen.push_back({node.at.address, node.following().address});
    if (!functions.empty() && functions.back().contains(node.at.address))
      continue;
    const std::optional<AddressRange> bounds = boundsAt(node.at.address);
    if (!bounds)
      return std::nullopt;
    functions.push_back(*bounds);
  }
  functions = merged(std::move(functions));
  // No edge leads to a landing pad, and one may end in a tail call of its own:
  //     call __cxa_end_catch; pop %rbx; jmp fallback
  if (!solution.graph->calls.empty())
    for (const AddressRange rest : without(functions, merged(std::move(seen))))
      if (!workspace.decoder.holdsOnlyPadding(rest, callee.mode))
        return std::nullopt;
  return functions;
}

} // namespace clew
