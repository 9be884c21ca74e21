// Code that only passes a call on. Linkers and compilers make it, and nobody wants to stop in it.
#pragma once

#include "disasm/isa/architecture.h"

namespace clew {

struct Thunk {
  enum class Kind : std::uint8_t {
    /// An entry of an incremental linker's table.
    Jump,
    /// A jump through a slot that the loader binds: in a PLT, and anywhere else.
    Plt,
    Import,
    /// A jump through a slot that gets what a resolver function returns.
    Ifunc,
    /// The way from an unbound slot into the loader, which binds it and goes on to the callee.
    Lazy,
    /// Reaches further than a branch can, or changes the instruction set.
    Veneer,
    /// Tells a position-independent callee its own address.
    La25,
    Retpoline,
    ThisAdjusting,
  };

  AddressRange range;
  Mode mode = Mode::Standard;
  Kind kind = Kind::Jump;
  /// The file's own name for it, else one made from its callee's.
  std::string name;
  bool isNamedByFile = false;

  /// Where it goes next. Exactly one of these three is set; a Lazy thunk's slot is the loader's.
  std::optional<CodeAddress> target;
  std::optional<Address> slot;
  Register targetRegister = noRegister;

  /// For a Lazy thunk that serves one slot only, that slot.
  std::optional<Address> boundSlot;
  /// The instruction that leaves it, which may be in code that several thunks share.
  CodeAddress exit;

  CodeAddress start() const { return {range.start, mode}; }
};

/// As `clew thunks` prints it.
inline llvm::StringRef nameOf(Thunk::Kind kind) {
  constexpr std::array names{"jump",   "plt",  "import",    "ifunc",         "lazy",
                             "veneer", "la25", "retpoline", "this-adjusting"};
  return names[static_cast<unsigned>(kind)];
}

} // namespace clew
