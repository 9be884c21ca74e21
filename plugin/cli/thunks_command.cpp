// clew thunks BINARY
#include "plugin/cli/image_options.h"
#include "unwinders/analysis/thunks/listing.h"

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("thunks", "List the stubs that only pass a call on, and where each leads", run);
ImageOptions imageOptions(command);
cl::opt<std::string> binary(cl::Positional, cl::Required, cl::desc("BINARY"), cl::sub(command),
                            cl::cat(category()));
cl::opt<bool> json("json", cl::desc("Print a JSON array"), cl::sub(command), cl::cat(category()));

llvm::Error run() {
  auto module = imageOptions.open(binary);
  if (!module)
    return module.takeError();
  auto plans = module->plans();
  if (!plans)
    return inFile(binary, plans.takeError());
  const std::vector<ListedThunk> thunks = listThunks(module->image(), *plans);
  llvm::outs() << (json ? thunksAsJson(thunks) : thunksAsText(thunks));
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
