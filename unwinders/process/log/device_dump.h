// The binary dumps of microcontrollers, as files or printed in a log: Zephyr's, CrashCatcher's and
// ESP-IDF's.
#pragma once

#include "unwinders/process/log/dump.h"
#include "unwinders/process/log/logged_registers.h"

namespace clew {

struct EncodedDump {
  /// Where it starts in its log, from 1.
  unsigned line = 0;
  std::string bytes;
};

/// Whether a file starts as one does.
bool isDeviceDump(llvm::StringRef bytes);
/// Takes those that are printed in hexadecimal or base64 out of a log.
std::vector<EncodedDump> takeDeviceDumps(Text &text);

struct DumpedThread {
  /// Without registers.
  StoppedThread facts;
  NamedValues values;
};

/// Adds its memory to `dump`, and returns its threads, the one that crashed first.
llvm::Expected<std::vector<DumpedThread>> readDeviceDump(llvm::StringRef bytes, Dump &dump);

// One for each producer.
llvm::Expected<std::vector<DumpedThread>> readZephyrDump(llvm::StringRef bytes, Dump &dump);
llvm::Expected<std::vector<DumpedThread>> readEspDump(llvm::StringRef bytes, Dump &dump);

/// Gives each of `names`, which spaces separate, the next word of `bytes`, as far as those go.
void nameWords(llvm::StringRef names, llvm::StringRef bytes, unsigned wordSize,
               NamedValues &values);

} // namespace clew
