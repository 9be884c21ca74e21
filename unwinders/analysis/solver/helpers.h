// The routines that compilers call from prologues and epilogues, which keep to no ABI. They are
// told by what they do, since they have no names in a stripped file.
#pragma once

#include "disasm/image/decoder.h"
#include "unwinders/analysis/machine/machine.h"
#include "unwinders/analysis/solver/surroundings.h"

namespace clew {

/// Runs a callee that has no branches on `state`, which must have the return address in place.
/// Returns its last instruction, which goes to `target`; null if it is no such callee.
const Instruction *runStraightThrough(CodeAddress callee, Decoder &decoder, Machine &machine,
                                      State &state, Value &target);

/// Where code that starts at `start` finds its return address, if not in the link register.
Register unusualLinkOf(CodeAddress start, const Image &image, Decoder &decoder);

/// The summary of a callee that touches a large frame page by page, such as `__chkstk`.
std::optional<Summary> asStackProbe(CodeAddress callee, Decoder &decoder, const Image &image);

/// The stack pointer after a call to one that also makes the room. Nothing for any other callee.
std::optional<Value> stackAfterProbe(const Summary &summary, const Machine &machine,
                                     const State &state);

/// For a call of the very next instruction, at `at`: whether that only wants the program counter.
/// It may as well be a function that was laid out after its caller, and never returns.
///
///        call 1f                  bl app
///     1: pop %ebx           app:  push {r7, lr}
bool readsReturnAddress(CodeAddress at, Decoder &decoder, const Architecture &abi);

} // namespace clew
