// LLDB opens a process's modules by their paths. In a container, or after an upgrade, those lead to
// other files or to none. This gives it the files that a process on this machine really has.
#pragma once

#include "plugin/lldb/scratch_folder.h"
#include "unwinders/process/mapped_files.h"

#include <lldb/API/SBModule.h>
#include <lldb/API/SBTarget.h>

#include <set>

namespace clew {

class ProcessFiles {
public:
  explicit ProcessFiles(ScratchFolder &scratch) : scratch(scratch) {}

  /// Looks once at each mapping. `beforeChange` is called before any module is touched.
  void synchronize(lldb::SBTarget target, llvm::function_ref<void()> beforeChange);
  /// For a module whose file has changed since LLDB read it. Returns whether it was replaced.
  bool replaceRebuilt(const lldb::SBTarget &target, const lldb::SBModule &module);
  /// Before another process: it will open the paths again.
  void undo(lldb::SBTarget target);

private:
  struct Change {
    lldb::SBTarget target;
    /// Invalid if LLDB had none there.
    lldb::SBModule original;
    /// The file that took its place, or empty.
    std::string path;
  };

  llvm::Error adopt(lldb::SBTarget target, const MappedFile &file, const lldb::SBModule &original);

  ScratchFolder &scratch;
  std::vector<Change> changes;
  /// The unique ID of a process, and how many modules LLDB had.
  std::pair<std::uint32_t, std::uint32_t> lastSeen;
  std::set<std::pair<Address, std::string>> seen;
};

} // namespace clew
