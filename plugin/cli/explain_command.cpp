// clew explain BINARY ADDRESS
#include "plugin/cli/image_options.h"
#include "unwinders/explain.h"
#include "unwinders/plans/compiler_tables.h"
#include "unwinders/recover.h"
#include "unwinders/thunks/listing.h"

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

llvm::Error run() {
  auto address = parseAddress(place);
  if (!address)
    return address.takeError();
  auto image = imageOptions.open(binary);
  if (!image)
    return image.takeError();
  RecoveryOptions options;
  if (!ignoreCfi)
    options.compilerCovered = readCompilerCoverage(*(*image)->object);
  auto plans = recoverPlans(**image, options);
  auto text = plans ? explain(**image, *plans, *address) : plans.takeError();
  if (!text)
    return inFile(binary, text.takeError());
  llvm::outs() << *text << describeChain(**image, *plans, *address);
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
