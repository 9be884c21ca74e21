// The loop round the solver, which revises assumptions until the code agrees with them.
#pragma once

#include "unwinders/analysis/solver/solver.h"

namespace clew {

/// Is told of each revision: a clause with `{0}` and `{1}` for the two addresses.
using RevisionLog = llvm::function_ref<void(const std::string &clause, Address, Address)>;

/// Acts on the best-founded suspicions. Returns whether there were any.
bool revise(Assumptions &assumptions, llvm::ArrayRef<Suspicion> suspicions, RevisionLog log = {});

/// Returns the last solution, and leaves in `assumptions` those that it is for.
Solution settle(Problem &problem, Assumptions &assumptions, RevisionLog log = {});

} // namespace clew
