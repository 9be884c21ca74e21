#pragma once

#include <string>

namespace clew {

/// A symbol as its language writes it: C++, D or Rust, in either of its manglings.
std::string readableName(const std::string &symbol);

} // namespace clew
