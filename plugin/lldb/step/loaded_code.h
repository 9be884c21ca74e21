// The code of a target's modules, by the addresses it has in the process.
#pragma once

#include "plugin/lldb/session.h"
#include "unwinders/analysis/thunks/transfers.h"
#include "unwinders/module/module.h"

#include <lldb/API/SBThread.h>

namespace clew {

/// An instruction in the process.
struct Place {
  std::shared_ptr<Module> code;
  CodeAddress inFile;
  Address bias = 0;

  CodeAddress loaded() const { return {inFile.address + bias, inFile.mode}; }
  /// Another place in the same module.
  Place at(CodeAddress other) const { return {code, other, bias}; }
  const Architecture &abi() const { return code->image().architecture; }
  Decoder &decoder() const { return code->recognizer().decoder(); }
  const Instruction *instruction() const { return decoder().decode(inFile); }
  std::optional<Thunk> thunk() const { return code->recognizer().at(inFile); }
};

/// Callers hold the target's lock.
class LoadedCode {
public:
  explicit LoadedCode(Session &session) : session(session) {}

  llvm::Expected<std::shared_ptr<Module>> open(const lldb::SBTarget &target,
                                               const lldb::SBModule &module);
  /// Nothing outside the modules whose files Clew can read.
  std::optional<Place> find(lldb::SBTarget target, CodeAddress address);
  std::optional<Place> currentPlace(lldb::SBThread thread);
  /// Before a new run, whose files may be new too.
  void forget() { modules.clear(); }

private:
  Session &session;
  /// Null for a file that cannot be read.
  std::vector<std::pair<lldb::SBModule, std::shared_ptr<Module>>> modules;
};

LiveState liveStateOf(lldb::SBThread thread, const Architecture &abi);

/// Where the instruction that `thread` is stopped at, `place`, is about to go.
std::optional<CodeAddress> nextAddress(const lldb::SBThread &thread, const Place &place);

} // namespace clew
