// clew explain BINARY ADDRESS
#include "plugin/cli/image_options.h"
#include "unwinders/module/explain.h"

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("explain", "Show the rule at an address, and the instructions it follows from",
                run);
ImageOptions imageOptions(command);
cl::opt<std::string> binary(cl::Positional, cl::Required, cl::desc("BINARY"), cl::sub(command),
                            cl::cat(category()));
cl::opt<std::string> place(cl::Positional, cl::Required, cl::desc("ADDRESS"), cl::sub(command),
                           cl::cat(category()));
cl::opt<bool> ignoreCfi("ignore-cfi",
                        cl::desc("Recover plans even where the binary has CFI, as verify does"),
                        cl::sub(command), cl::cat(category()));
cl::opt<bool> traces("trace", cl::desc("Show which assumptions are tried, and why each is dropped"),
                     cl::sub(command), cl::cat(category()));

llvm::Error run() {
  auto address = parseAddress(place);
  if (!address)
    return address.takeError();
  Address bias = 0;
  auto module = imageOptions.open(binary, &bias);
  if (!module)
    return module.takeError();
  auto text =
      explain(*module, *address - bias, {.bias = bias, .traces = traces, .ignoresCfi = ignoreCfi});
  if (!text)
    return inFile(binary, text.takeError());
  llvm::outs() << *text;
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
