# Run at build time. Writes OUTPUT, which defines analysisIdentity() as a hash of the sources under
# ROOT that decide what is in a companion, and of the LIBRARIES that they decode with.
file(GLOB_RECURSE sources
  "${ROOT}/disasm/*.h" "${ROOT}/disasm/*.cpp"
  "${ROOT}/unwinders/*.h" "${ROOT}/unwinders/*.cpp" "${ROOT}/unwinders/*.inc")
set(hashes "${LIBRARIES}")
foreach(source IN LISTS sources)
  file(SHA256 "${source}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA256 identity "${hashes}")
file(WRITE "${OUTPUT}" "#include <llvm/ADT/StringRef.h>

namespace clew {
llvm::StringRef analysisIdentity() { return \"${identity}\"; }
} // namespace clew
")
