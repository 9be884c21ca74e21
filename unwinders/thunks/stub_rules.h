// The unwind rules inside a linker's stubs. These are no functions: they share code, are entered
// through slots, and may keep the return address in any register. So the rules are read off the
// same evaluation that shows them to be thunks.
#pragma once

#include "unwinders/plans/plan_table.h"
#include "unwinders/thunks/recognizer.h"

namespace clew {

/// Replaces the functions in each section of stubs that the compiler's CFI leaves out.
void addStubRules(ThunkRecognizer &recognizer, PlanTable &plans);

} // namespace clew
