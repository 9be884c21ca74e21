// Checks the compiler's CFI against the code, one FDE at a time.
//
// The code is followed from the FDE's start, in the frame that the FDE itself gives there. At each
// instruction the state may then refute the table's rule:
//
//     .cfi_startproc
//     sub $56, %rsp        <- the CFA is rsp+64 from here on, and the table still says rsp+8
//     call touch
//
// Only a proof overrules a table. Where the analysis would have to guess, the table decides: a call
// after which it shows another frame does not return. A reading that any way out contradicts is
// dropped whole.
//
// Code that the start does not lead to may be a landing pad, or a second function. Code that the
// start leads to in the wrong frame may be an epilogue that several functions jump to. Such code is
// tried in the table's frame, in that of a call, and in the one that its own return needs. A
// reading counts only if a way out confirms it.
#pragma once

#include "unwinders/analysis/solver/summaries.h"
#include "unwinders/plans/plan_table.h"
#include "unwinders/tables/fde_index.h"

#include <llvm/Support/Error.h>

namespace clew {

/// The FDE as one function, with the proved rules in place of the refuted ones. The table has no
/// function if the FDE says something that a Rule cannot.
PlanTable auditFde(const FdeIndex::Entry &entry, const Image &image, Summaries &summaries,
                   Workspace &workspace);

/// The same for every FDE that is wrong. Fails if a ProgressWatch calls it off.
llvm::Expected<PlanTable> auditAllFdes(const FdeIndex &fdes, const Image &image,
                                       Summaries &summaries);

} // namespace clew
