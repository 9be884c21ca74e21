// Keeps what large DWARF said of some addresses. Most stacks end in the same few frames of the C
// library, and unpacking its debug file takes several times as long as all the rest of a backtrace.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/ArrayRef.h>

#include <map>
#include <string>

namespace clew {

class StoredLines {
public:
  /// `files` hold the DWARF. If they are small, or in no file, nothing is stored.
  explicit StoredLines(llvm::ArrayRef<std::string> files);
  StoredLines(const StoredLines &) = delete;
  StoredLines &operator=(const StoredLines &) = delete;
  ~StoredLines();

  /// Null if it is not known.
  const std::string *find(Address address) const;
  void add(Address address, const std::string &answer);

private:
  std::string key;
  std::map<Address, std::string> answers;
  bool hasNews = false;
};

} // namespace clew
