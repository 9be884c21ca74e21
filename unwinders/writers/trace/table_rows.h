// One rule for each address of a module, from the analysis and the compiler's CFI together.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

namespace clew {

/// It holds up to the next row.
struct TableRow {
  Address start = 0;
  /// Null where there is none.
  const Rule *rule = nullptr;
};

/// Analyses the image as if it had no CFI. A row's note counts the registers that hold what another
/// had on entry.
llvm::Expected<PlanTable> recoverForTable(const Image &image);

/// `recovered` must be from recoverForTable. Its rules come first, because many
/// compilers describe a frame only as it is during calls. The compiler's fill its gaps, and win
/// where the two disagree about a call. The result is sorted, ends with a row that has no rule, and
/// points into both tables.
std::vector<TableRow> chooseRows(const Image &image, const PlanTable &recovered,
                                 const PlanTable &compiler, bool keepsSignalFrames = false);

} // namespace clew
