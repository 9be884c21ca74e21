// The program that clew.gdb runs when there is work to do. It reads GDB's report on its standard
// input, and writes the commands for GDB into the session's folder.
#include "disasm/support/progress.h"
#include "disasm/support/text.h"
#include "plugin/gdb/descriptors.h"
#include "plugin/gdb/mi_records.h"
#include "plugin/gdb/worker/commands.h"
#include "plugin/gdb/worker/last_report.h"
#include "plugin/gdb/worker/resident.h"

namespace clew::gdb {
namespace {

/// Returns whether there is a script.
llvm::Expected<bool> run(llvm::ArrayRef<const char *> arguments) {
  if (arguments.size() == 1)
    return serveAsResident(arguments[0]);
  Request request;
  if (arguments.size() != 4 || !llvm::to_integer(arguments[2], request.frames) ||
      !llvm::to_integer(arguments[3], request.number))
    return makeError("this program is for clew.gdb to run");
  request.name = arguments[1];
  const auto input = llvm::MemoryBuffer::getSTDIN();
  if (!input)
    return llvm::errorCodeToError(input.getError());
  const std::string text = withoutMiRecords((*input)->getBuffer());
  // With no report, GDB asks whether the last one will do.
  std::optional<LastReport> last;
  if (llvm::StringRef(text).trim().empty())
    last = LastReport::load(arguments[0]);
  Session session(arguments[0], Report::parse(last ? last->text : text), request.isFirstRound());
  if (last && (!last->holdsFor(session.report.nativePid) || !session.canStepUnseen() ||
               !canReadScript(processOf(session.folder))))
    return false;
  if (mustPutOff(session, request))
    return false;
  if (llvm::Error error = serve(session, request)) {
    if (!request.isFromUser())
      return error;
    session.script.print("error: " + printable(llvm::toString(std::move(error))) + "\n");
  }
  if (llvm::Error error = session.finish())
    return error;
  return true;
}

} // namespace
} // namespace clew::gdb

int main(int argc, char **argv) {
  const clew::ProgressWatch watch(clew::ProgressWatch::drawOnTerminal);
  auto hasScript = clew::gdb::run({argv + 1, argv + argc});
  if (hasScript)
    return *hasScript ? 0 : clew::gdb::noScript;
  const std::string cause = clew::printable(llvm::toString(hasScript.takeError()));
  clew::gdb::warnOnce(argc > 1 ? argv[1] : "", clew::gdb::causeIn(cause),
                      "leaving GDB without new plans: " + cause);
  return clew::gdb::noScript;
}
