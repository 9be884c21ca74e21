// `clew recover`: writes the companion of a binary to a file.

#include "disasm/text.h"
#include "plugin/cli/command.h"
#include "unwinders/output/companion.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("recover", "Write a symbol file with the unwind plans that a binary lacks", run);
cl::opt<std::string> binary(cl::Positional, cl::Required, cl::desc("BINARY"), cl::sub(command),
                            cl::cat(category()));
cl::opt<std::string> output("o", cl::Required, cl::desc("The file to write"),
                            cl::value_desc("FILE"), cl::sub(command), cl::cat(category()));
cl::opt<std::string> debugFile("debug-file",
                               cl::desc("The binary's separate debug file, to be carried over"),
                               cl::value_desc("FILE"), cl::sub(command), cl::cat(category()));

llvm::Error run() {
  if (llvm::sys::fs::equivalent(output, binary) || llvm::sys::fs::equivalent(output, debugFile))
    return inFile(output, makeError("the output would replace an input"));
  auto files = ModuleFiles::open(binary, debugFile);
  if (!files)
    return inFile(binary, files.takeError());
  auto companion = writeCompanion(*files, files->recoverPlans());
  if (!companion)
    return inFile(binary, companion.takeError());
  return llvm::writeToOutput(output, [&](llvm::raw_ostream &out) {
    out << llvm::toStringRef(*companion);
    return llvm::Error::success();
  });
}

} // namespace
} // namespace clew::cli
