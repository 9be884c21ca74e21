// `clew recover`: writes the plans of a binary to a file, for tools that know nothing of Clew.

#include "disasm/formats/flat/flat_image.h"
#include "disasm/support/text.h"
#include "plugin/cli/image_options.h"
#include "plugin/cli/output_file.h"
#include "unwinders/writers/breakpad.h"
#include "unwinders/writers/companion.h"
#include "unwinders/writers/trace/table_writer.h"

#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

enum class Format : std::uint8_t { Elf, Breakpad, Table };

llvm::Error run();

Command command("recover", "Write a symbol file with the unwind plans that a binary lacks", run);
cl::opt<std::string> binary(cl::Positional, cl::Required, cl::desc("BINARY"), cl::sub(command),
                            cl::cat(category()));
cl::opt<std::string> output("o", cl::desc("The file to write"), cl::value_desc("FILE"),
                            cl::sub(command), cl::cat(category()));
cl::opt<std::string> debugDirectory("debug-dir",
                                    cl::desc("Write into this folder's .build-id tree"),
                                    cl::value_desc("DIR"), cl::sub(command), cl::cat(category()));
cl::opt<Format>
    format("format", cl::desc("What to write"), cl::init(Format::Elf),
           cl::values(clEnumValN(Format::Elf, "elf", "An ELF debug file (the default)"),
                      clEnumValN(Format::Breakpad, "breakpad",
                                 "A Breakpad symbol file; without -o, it is printed"),
                      clEnumValN(Format::Table, "table", "A side table for libclew-trace")),
           cl::sub(command), cl::cat(category()));
cl::opt<std::string> debugFile("debug-file",
                               cl::desc("The binary's separate debug file, to be carried over"),
                               cl::value_desc("FILE"), cl::sub(command), cl::cat(category()));
ImageOptions imageOptions(command);

llvm::Error writeIntoTree(llvm::ArrayRef<std::uint8_t> id, llvm::StringRef companion) {
  const std::string folder = debugDirectory + "/.build-id/" + llvm::toHex(id.take_front(), true);
  const std::string path = folder + "/" + llvm::toHex(id.drop_front(), true) + ".debug";
  // The tree may hold the only copy of a real debug file.
  if (const auto existing = llvm::MemoryBuffer::getFile(path);
      fs::exists(path) && (!existing || (*existing)->getBuffer() != companion))
    return inFile(path, makeError("it exists already; move it away, and if it has debug "
                                  "information, name it with --debug-file"));
  if (const std::error_code failure = fs::create_directories(folder))
    return inFile(folder, llvm::errorCodeToError(failure));
  return writeFile(path, companion);
}

llvm::Error run() {
  if (!debugDirectory.empty() && (format == Format::Breakpad || !output.empty()))
    return makeError("--debug-dir goes with neither -o nor --format breakpad");
  if (format == Format::Table && output.empty())
    return makeError("say where to write the table, with -o");
  if (format == Format::Elf && output.empty() && debugDirectory.empty())
    return makeError("say where to write, with -o or --debug-dir");
  if (fs::equivalent(output, binary) || fs::equivalent(output, debugFile))
    return inFile(output, makeError("the output would replace an input"));
  auto path = imageOptions.withHeaders(binary);
  if (!path)
    return path.takeError();
  auto files = Module::open(*path, debugFile);
  if (!files)
    return inFile(binary, files.takeError());

  if (format == Format::Table) {
    auto table = writeTable(*files);
    return table ? writeFile(output, llvm::toStringRef(*table)) : inFile(binary, table.takeError());
  }
  if (format == Format::Breakpad) {
    std::string text;
    llvm::raw_string_ostream out(text);
    if (llvm::Error error = writeBreakpad(*files, llvm::sys::path::filename(binary), out))
      return inFile(binary, std::move(error));
    return writeFile(output.empty() ? "-" : output.getValue(), text);
  }
  if (output.empty() && files->image().buildId.size() < 2)
    return inFile(binary, makeError("it has no build ID to be found by; use -o"));
  // Going through a whole file system would push the debuggers' modules out of the cache.
  auto plans = std::make_unique<PlanTable>();
  if (llvm::Error error = files->recoverPlans().moveInto(*plans))
    return inFile(binary, std::move(error));
  auto wrong = files->wrongFdes();
  if (!wrong)
    return inFile(binary, wrong.takeError());
  plans->replaceFdes(*wrong);
  plans->dropOpenDepths();
  auto companion = writeCompanion(*files, *plans);
  // The process is about to end, which is quicker than freeing them.
  llvm::BuryPointer(std::move(plans));
  if (companion && *path != binary)
    companion = withContents(*companion, files->elf());
  if (!companion)
    return inFile(binary, companion.takeError());
  return output.empty() ? writeIntoTree(files->image().buildId, llvm::toStringRef(*companion))
                        : writeFile(output, llvm::toStringRef(*companion));
}

} // namespace
} // namespace clew::cli
