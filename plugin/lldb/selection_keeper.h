// Changing a module makes LLDB unwind anew, and forget which frame was selected.
#pragma once

#include <lldb/API/SBFrame.h>
#include <lldb/API/SBThread.h>

namespace clew {

class SelectionKeeper {
public:
  explicit SelectionKeeper(const lldb::SBThread &thread)
      : thread(thread), index(this->thread.GetSelectedFrame().GetFrameID()) {}
  SelectionKeeper(const SelectionKeeper &) = delete;
  SelectionKeeper &operator=(const SelectionKeeper &) = delete;
  ~SelectionKeeper() {
    if (thread.IsValid() && thread.GetSelectedFrame().GetFrameID() != index)
      thread.SetSelectedFrame(index);
  }

private:
  lldb::SBThread thread;
  std::uint32_t index;
};

} // namespace clew
