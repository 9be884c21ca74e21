// Finds the functions of an image and analyses them, from the surest evidence to the weakest.
//
// Work goes in waves. Within a wave the map is only read, so its items run in parallel; their
// results are then added in order. The outcome is therefore the same for any number of threads.
#pragma once

#include "unwinders/analysis/functions/gap_reader.h"
#include "unwinders/analysis/functions/workers.h"
#include "unwinders/analysis/recover.h"

namespace clew {

class Discovery {
public:
  Discovery(const Image &image, const RecoveryOptions &options, CodeMap &map, Workers &workers,
            Progress &progress);

  /// Returns `main`, if it was found and the file does not name it.
  std::optional<CodeAddress> run();

private:
  /// These two return the starts that the file gives, sorted.
  std::vector<Address> markStartsAndPointers();
  std::vector<Address> markWhatTheFileSays();
  void addStart(CodeAddress start);
  void addTailCallee(CodeAddress callee);
  void add(Body body, BodyId function = CodeMap::unclaimed);
  void followCalls();
  void followPointers();
  /// Those that hold more than padding.
  std::vector<AddressRange> findGaps();
  void appendGaps(AddressRange range, std::vector<AddressRange> &gaps) const;
  void sweepGaps(Standard standard);
  void addReadings(std::vector<Reading> &readings);
  /// Returns whether it took anything back.
  bool reviseGuessedTables();
  void countAsDone(const Body &body);
  void forEach(std::size_t count, llvm::function_ref<void(Analyst &, std::size_t)> work);

  const Image &image;
  const RecoveryOptions &options;
  CodeMap &map;
  Workers &workers;
  Progress &progress;
  /// The code that is to be analysed.
  const AddressRange scope;
  /// Starts that wait for their analysis.
  std::vector<CodeAddress> pending;
  /// What the bodies so far lead to, and has not been looked at yet.
  std::vector<CodeAddress> callees;
  std::vector<CodeAddress> tailCallees;
  std::vector<CodeAddress> pointers;
  std::vector<AddressRange> latestGaps;
  std::optional<std::size_t> retractionsSeen;
  Summaries summaries;
  std::deque<Analyst> analysts;
};

} // namespace clew
