// `clew embed`: gives a program or library the table that libclew-trace unwinds it by.

#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "plugin/cli/output_file.h"
#include "unwinders/writers/trace/elf_embed.h"
#include "unwinders/writers/trace/table_writer.h"

#include <llvm/Support/FileSystem.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

llvm::Error run();

Command command("embed", "Add the table that libclew-trace needs to a program or library", run);
cl::opt<std::string> program(cl::Positional, cl::Required, cl::desc("PROGRAM"), cl::sub(command),
                             cl::cat(category()));
cl::opt<std::string> output("o", cl::Required, cl::desc("The file to write; it may be PROGRAM"),
                            cl::value_desc("OUT"), cl::sub(command), cl::cat(category()));

llvm::Expected<Bytes> withTable() {
  auto files = Module::open(program);
  if (!files)
    return files.takeError();
  // The image's own copy may have section headers that were made up.
  auto file = readFile(program);
  if (!file)
    return file.takeError();
  const llvm::StringRef contents = (*file)->getBuffer();
  if (hasEmbeddedTable(contents)) {
    warn(program + " has a table already, which is kept");
    return Bytes(contents.bytes_begin(), contents.bytes_end());
  }
  auto table = writeTable(*files);
  if (!table)
    return table.takeError();
  return embedTable(contents, *table);
}

llvm::Error run() {
  auto contents = withTable();
  if (!contents)
    return inFile(program, contents.takeError());
  // In place, `libname.so` stays a link to the file that it names.
  llvm::SmallString<256> path(output);
  const bool isInPlace = fs::equivalent(program, output);
  if (isInPlace)
    if (const std::error_code failure = fs::real_path(output, path))
      return inFile(output, llvm::errorCodeToError(failure));
  const llvm::ErrorOr<fs::perms> permissions = fs::getPermissions(program);
  if (!permissions)
    return inFile(program, llvm::errorCodeToError(permissions.getError()));
  // A new file may have another owner, so it does not inherit set-user-ID.
  return writeFile(path, llvm::toStringRef(*contents),
                   {.permissions = isInPlace ? *permissions : *permissions & fs::all_all,
                    .ignoresUmask = true,
                    .keepsAttributes = isInPlace});
}

} // namespace
} // namespace clew::cli
