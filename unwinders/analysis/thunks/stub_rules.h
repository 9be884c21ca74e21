// The unwind rules inside a linker's stubs. These are no functions: they share code, are entered
// through slots, and may keep the return address in any register. So the rules are read off the
// same evaluation that shows them to be thunks.
#pragma once

#include "unwinders/analysis/thunks/recognizer.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// Replaces the functions in each section of stubs that the compiler's CFI leaves out.
void addStubRules(ThunkRecognizer &recognizer, PlanTable &plans);

} // namespace clew
