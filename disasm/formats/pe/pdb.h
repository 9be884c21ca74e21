// The little that Clew takes from a PDB: where functions are, and source lines. No plan needs one.
#pragma once

#include "disasm/formats/image_file.h"
#include "disasm/support/sandbox.h"

namespace clew {

class Pdb {
public:
  /// Fails unless it is the PDB of `image`.
  static llvm::Expected<std::unique_ptr<Pdb>> open(llvm::StringRef path, const ImageFile &image);
  explicit Pdb(const Sandbox::Server &reader) : sandbox(reader) {}

  /// Those with a size come first.
  std::vector<Symbol> functions(llvm::BumpPtrAllocator &names) const;
  /// The file and the line, which is zero if it is not known.
  std::pair<std::string, unsigned> lineAt(Address address) const;
  /// Once its reader has crashed, the PDB says no more.
  bool hasCrashed() const { return sandbox.hasFailed(); }

private:
  mutable Sandbox sandbox;
};

/// The PDB of `image`, in one of `folders` or where the linker wrote it. Empty if no file has its
/// name. Fails if none of those that do can be used.
llvm::Expected<std::string> findPdb(const ImageFile &image, llvm::ArrayRef<std::string> folders);

} // namespace clew
