// Keeps what was slow to find out about some addresses of a file. Most stacks end in the same few
// frames, and unpacking the C library's debug file, or checking their FDEs, takes several times as
// long as all the rest of a backtrace.
#pragma once

#include "disasm/support/address.h"

#include <llvm/ADT/ArrayRef.h>

#include <map>
#include <string>

namespace clew {

class StoredAnswers {
public:
  /// The answers depend on `files` alone. If the first is not on disk, nothing is stored.
  StoredAnswers(llvm::StringRef question, llvm::ArrayRef<std::string> files);
  StoredAnswers(const StoredAnswers &) = delete;
  StoredAnswers &operator=(const StoredAnswers &) = delete;
  ~StoredAnswers();

  /// Null if it is not known.
  const std::string *find(Address address) const;
  void add(Address address, const std::string &answer);

private:
  std::string key;
  std::map<Address, std::string> answers;
  bool hasNews = false;
};

} // namespace clew
