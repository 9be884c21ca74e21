#include "plugin/lldb/step/step_rules.h"

#include "unwinders/analysis/thunks/recognizer.h"
#include "unwinders/platforms/imports.h"

#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBExecutionContext.h>
#include <lldb/API/SBLineEntry.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBStringList.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

namespace clew {
namespace {

/// Each takes a value.
constexpr std::array<std::pair<char, llvm::StringLiteral>, 7> options{{
    {'a', "step-in-avoids-no-debug"},
    {'A', "step-out-avoids-no-debug"},
    {'c', "count"},
    {'e', "end-linenumber"},
    {'m', "run-mode"},
    {'r', "step-over-regexp"},
    {'t', "step-in-target"},
}};

std::string run(lldb::SBThread thread, const std::string &command) {
  lldb::SBCommandReturnObject result;
  lldb::SBExecutionContext context(thread);
  thread.GetProcess().GetTarget().GetDebugger().GetCommandInterpreter().HandleCommand(
      command.c_str(), context, result);
  return llvm::StringRef(result.GetOutput()).str();
}

constexpr const char *avoidedNamesSetting = "target.process.thread.step-avoid-regexp";

/// The lines of a setting's value.
std::vector<std::string> setting(lldb::SBDebugger debugger, const char *name) {
  lldb::SBStringList values =
      lldb::SBDebugger::GetInternalVariableValue(name, debugger.GetInstanceName());
  std::vector<std::string> lines(values.GetSize());
  for (std::uint32_t i = 0; i < lines.size(); ++i)
    lines[i] = llvm::StringRef(values.GetStringAtIndex(i)).trim().str();
  return lines;
}

std::string avoidedNamesOf(const lldb::SBDebugger &debugger) {
  return llvm::join(setting(debugger, avoidedNamesSetting), "");
}

bool isAvoidedLibrary(const lldb::SBDebugger &debugger, lldb::SBAddress callee) {
  const llvm::StringRef file = callee.GetModule().GetFileSpec().GetFilename();
  return llvm::any_of(setting(debugger, "target.process.thread.step-avoid-libraries"),
                      [&](llvm::StringRef line) {
                        return llvm::sys::path::filename(line.split("]: ").second) == file;
                      });
}

llvm::StringRef nameOf(lldb::SBAddress callee) {
  const char *functionName = callee.GetFunction().GetName();
  return functionName ? functionName : callee.GetSymbol().GetName();
}

} // namespace

StepRules StepRules::parse(llvm::ArrayRef<llvm::StringRef> arguments) {
  StepRules rules{.isCertain = true};
  for (; !arguments.empty(); arguments = arguments.drop_front()) {
    llvm::StringRef word = arguments.front();
    llvm::StringRef value;
    char letter = 0;
    if (word.consume_front("--")) {
      std::tie(word, value) = word.split('=');
      for (const auto &[shortName, longName] : options)
        if (!word.empty() && longName.starts_with(word))
          letter = shortName;
    } else if (word.consume_front("-") && !word.empty()) {
      letter = word.front();
      value = word.drop_front();
    } else {
      llvm::to_integer(word, rules.threadIndex);
    }
    if (letter != 0 && value.empty() && arguments.size() > 1) {
      arguments = arguments.drop_front();
      value = arguments.front();
    }
    if (letter == 'a')
      rules.avoidsNoDebug = !llvm::is_contained({"false", "off", "no", "0"}, value.trim().lower());
    else if (letter == 'r')
      rules.avoidedNames = value.str();
    else if (letter == 't')
      rules.calleeName = value.str();
    else if (letter == 'e' && !llvm::to_integer(value, rules.endLine))
      rules.endLine = UINT32_MAX; // "block"
  }
  return rules;
}

bool StepRules::stopsIn(const lldb::SBThread &thread, lldb::SBAddress callee) const {
  const lldb::SBDebugger debugger = lldb::SBThread(thread).GetProcess().GetTarget().GetDebugger();
  if (!callee.GetLineEntry().IsValid() &&
      avoidsNoDebug.value_or(llvm::is_contained(
          setting(debugger, "target.process.thread.step-in-avoid-nodebug"), "true")))
    return false;
  const llvm::StringRef name = nameOf(callee);
  if (!name.contains(calleeName) || isAvoidedLibrary(debugger, callee))
    return false;
  const std::string avoided = avoidedNames.value_or(avoidedNamesOf(debugger));
  return avoided.empty() || !llvm::Regex(avoided).match(name.split('(').first);
}

bool StepRules::leavesToLldb(lldb::SBAddress callee) const {
  return !isExplicit() &&
         isCLibrary(llvm::StringRef(callee.GetModule().GetFileSpec().GetFilename()));
}

void AvoidedFunctions::add(const lldb::SBAddress &function) {
  const llvm::StringRef name = nameOf(function).split('(').first;
  if (name.empty())
    return;
  if (ownValue.empty())
    ownValue = usersValue = avoidedNamesOf(debugger);
  ownValue += (ownValue.empty() ? "^" : "|^") + llvm::Regex::escape(name) + "($|\\()";
  lldb::SBDebugger::SetInternalVariable(avoidedNamesSetting, ownValue.c_str(),
                                        debugger.GetInstanceName());
}

void AvoidedFunctions::clear() {
  // LLDB takes no empty expression, but this one matches no name either.
  if (!ownValue.empty() && std::exchange(ownValue, "") == avoidedNamesOf(debugger))
    lldb::SBDebugger::SetInternalVariable(avoidedNamesSetting,
                                          usersValue.empty() ? "^$" : usersValue.c_str(),
                                          debugger.GetInstanceName());
}

PendingPlans pendingPlans(const lldb::SBThread &thread) {
  const std::string plans = run(thread, "thread plan list " + std::to_string(thread.GetIndexID()));
  PendingPlans found;
  for (llvm::StringRef line : llvm::split(plans, '\n')) {
    line = line.ltrim();
    if (line.starts_with("Completed") || line.starts_with("Discarded"))
      break;
    unsigned index = 0;
    if (!line.consume_front("Element ") || line.consumeInteger(10, index))
      continue;
    found.any = index != 0;
    if (line.starts_with(": Stepping in"))
      found.stepIn = index;
    else if (!line.starts_with(": Run to address"))
      found.stepIn.reset();
  }
  return found;
}

void uncoverStepIn(const lldb::SBThread &thread) {
  if (const std::optional<unsigned> index = pendingPlans(thread).stepIn)
    run(thread, "thread plan discard " + std::to_string(*index + 1));
}

void discardStepIn(const lldb::SBThread &thread) {
  if (const std::optional<unsigned> index = pendingPlans(thread).stepIn)
    run(thread, "thread plan discard " + std::to_string(*index));
}

} // namespace clew
