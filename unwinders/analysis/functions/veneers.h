// A linker that works round an erratum moves one instruction of a function elsewhere. That runs in
// the function's frame, though it has a symbol of its own and no CFI:
//
//        b veneer                  veneer:  ldr x0, [x0, #8]
//     1: ldp x29, x30, [sp], #32            b 1b
#pragma once

#include "unwinders/analysis/recover.h"

namespace clew {

class Decoder;

/// The jump that leads to the code in `range`, if that is such a piece.
std::optional<Address> originOfVeneer(AddressRange range, Mode mode, Decoder &decoder,
                                      const Architecture &abi);

/// Gives each such piece the rule of the jump to it.
void adoptVeneers(const Image &image, const RecoveryOptions &options, Decoder &decoder,
                  PlanTable &table);

} // namespace clew
