// The threads of one analysis. Each keeps its workspace from phase to phase.
#pragma once

#include "disasm/support/progress.h"
#include "unwinders/analysis/solver/workspace.h"

#include <llvm/Support/ThreadPool.h>

#include <deque>

namespace clew {

class Workers {
public:
  /// Gets the index of a worker and that of an item. The thread that asks is worker zero.
  using Work = llvm::function_ref<void(std::size_t, std::size_t)>;

  /// Zero threads is one for each core.
  Workers(const Image &image, unsigned threads, Progress &progress);

  std::size_t size() const { return workspaces.size(); }
  Workspace &workspaceOf(std::size_t worker) { return workspaces[worker]; }

  /// Wakes a thread for every `itemsPerThread`. Leaves the rest undone once the user interrupts.
  void forEach(std::size_t count, std::size_t itemsPerThread, Work work);
  /// Leaves `task` to another thread, if there is one. The next forEach waits for it.
  void meanwhile(std::function<void()> task);

private:
  Progress &progress;
  llvm::DefaultThreadPool pool;
  std::deque<Workspace> workspaces;
};

} // namespace clew
