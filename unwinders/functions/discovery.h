// Finds the functions of an image and analyses them, from the surest evidence to the weakest.
//
// Work goes in waves. Within a wave the map is only read, so its items run in parallel; their
// results are then added in order. The outcome is therefore the same for any number of threads.
#pragma once

#include "unwinders/functions/gap_reader.h"
#include "unwinders/recover.h"

#include <llvm/Support/ThreadPool.h>

namespace clew {

class Discovery {
public:
  Discovery(const Image &image, const RecoveryOptions &options, CodeMap &map);

  /// Returns `main`, if it was found and the file does not name it.
  std::optional<CodeAddress> run();

private:
  std::vector<Address> markWhatTheFileSays();
  void markPointersInData();
  void addStart(CodeAddress start);
  void addTailCallee(CodeAddress callee);
  void add(Body body, BodyId function = CodeMap::unclaimed);
  void followCalls();
  void followPointers();
  void sweepGaps(Standard standard);
  void addReadings(std::vector<Reading> &readings);
  void reviseGuessedTables();
  void forEach(std::size_t count, llvm::function_ref<void(Analyst &, std::size_t)> work);

  const Image &image;
  const RecoveryOptions &options;
  CodeMap &map;
  /// Starts that wait for their analysis.
  std::vector<CodeAddress> pending;
  /// What the bodies so far lead to, and has not been looked at yet.
  std::vector<CodeAddress> callees;
  std::vector<CodeAddress> tailCallees;
  std::vector<CodeAddress> pointers;
  Summaries summaries;
  llvm::DefaultThreadPool pool;
  std::deque<Analyst> analysts;
};

} // namespace clew
