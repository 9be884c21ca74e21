// Questions for GDB, such as what is in some memory. The worker cannot wait for an answer, so the
// script has GDB put each one into a file, and the worker starts again.
#pragma once

#include "plugin/gdb/worker/script.h"
#include "unwinders/process/process.h"

#include <map>

namespace clew::gdb {

class Inquiry;

/// It lists no threads or modules: GDB's report has those.
class GdbProcess : public Process {
public:
  GdbProcess(const CodeFormat &format, Inquiry &inquiry) : Process(format), inquiry(inquiry) {}
  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const override;

private:
  Inquiry &inquiry;
};

class Inquiry {
public:
  Inquiry(std::string folder, Script &script) : folder(std::move(folder)), script(script) {}

  /// Answers hold for one stop.
  void forgetAnswers() const;
  /// Whether something was asked for the first time, so that what was returned means nothing.
  bool isPending() const { return hasAsked; }

  /// The memory of the target, whose CPU is that of `program`.
  GdbProcess memoryLike(const Image &program) { return {program, *this}; }
  std::size_t read(Address address, llvm::MutableArrayRef<std::uint8_t> buffer);
  /// What `commands` print. One that fails prints nothing.
  llvm::StringRef outputOf(llvm::ArrayRef<std::string> commands);
  /// Of a register in the innermost frame, or of a convenience variable.
  std::optional<Address> valueOf(llvm::StringRef variable);

private:
  /// Calls `ask` with the file's name, unless that was done in an earlier round.
  llvm::StringRef answer(const std::string &name, llvm::function_ref<void(llvm::StringRef)> ask);

  std::string folder;
  Script &script;
  std::map<std::string, std::string> answers;
  bool hasAsked = false;
};

} // namespace clew::gdb
