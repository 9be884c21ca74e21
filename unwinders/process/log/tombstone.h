// Android's tombstones, in a file or in logcat. Their registers and stacks read like any log's.
#pragma once

#include "unwinders/process/log/words.h"
#include "unwinders/process/process.h"

namespace clew {

struct Tombstone {
  struct Thread {
    /// Without registers.
    StoppedThread facts;
    /// Lines, from 1. The last is not included.
    unsigned first = 0;
    unsigned end = 0;
    /// The module of its innermost frame, with the pc in its file for a bias. A tombstone in logcat
    /// has no other clue to where anything is.
    std::optional<LoadedModule> innermost;
  };

  std::string commandLine;
  std::vector<std::string> causes;
  std::vector<Thread> threads;
  std::vector<LoadedModule> modules;
};

/// Blanks the lines that it has read, and those that would mislead.
std::vector<Tombstone> readTombstones(Text &text);

} // namespace clew
