// `clew embed`: gives a program or library the tables that libclew-trace, or any other unwinder,
// reads.

#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "plugin/cli/needed_libraries.h"
#include "plugin/cli/output_file.h"
#include "unwinders/writers/standard/standard_tables.h"
#include "unwinders/writers/trace/elf_embed.h"
#include "unwinders/writers/trace/table_writer.h"

#include <llvm/Support/FileSystem.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

llvm::Error run();

Command command("embed", "Add unwind tables to a program or library", run);
cl::opt<std::string> program(cl::Positional, cl::Required, cl::desc("PROGRAM"), cl::sub(command),
                             cl::cat(category()));
cl::opt<std::string> output("o", cl::Required, cl::desc("The file to write; it may be PROGRAM"),
                            cl::value_desc("OUT"), cl::sub(command), cl::cat(category()));

enum class Format : std::uint8_t { Table, Standard };
cl::opt<Format> format("format", cl::desc("What to add"), cl::init(Format::Table),
                       cl::values(clEnumValN(Format::Table, "table",
                                             "the table that libclew-trace reads (the default)"),
                                  clEnumValN(Format::Standard, "standard",
                                             ".eh_frame and its index, and on ARM .ARM.exidx")),
                       cl::sub(command), cl::cat(category()));
cl::opt<bool> addsNames("names", cl::desc("With --format standard: give a stripped file symbols"),
                        cl::sub(command), cl::cat(category()));
cl::opt<std::string> sysroot(
    "sysroot",
    cl::desc(
        "Also carry tables for the libraries that it needs, from this copy of the target's files"),
    cl::value_desc("DIR"), cl::sub(command), cl::cat(category()));

llvm::Expected<Bytes> withTable() {
  auto files = Module::open(program);
  if (!files)
    return files.takeError();
  // The image's own copy may have section headers that were made up.
  auto file = readFile(program);
  if (!file)
    return file.takeError();
  const llvm::StringRef contents = (*file)->getBuffer();
  if (format == Format::Standard)
    return withStandardTables(*files, contents, {.addsNames = addsNames});
  if (!embeddedTables(contents).empty()) {
    warn(program + " has a table already, which is kept");
    return Bytes(contents.bytes_begin(), contents.bytes_end());
  }
  auto table = writeTable(*files);
  if (!table)
    return table.takeError();
  auto tables = tablesOfLibraries(files->image(), program, sysroot);
  if (!tables)
    return tables.takeError();
  llvm::append_range(*tables, *table);
  return embedTable(contents, *tables);
}

llvm::Error run() {
  if (format == Format::Standard ? !sysroot.empty() : addsNames)
    return makeError("--names goes with --format standard, and --sysroot without it");
  if (!sysroot.empty() && !fs::is_directory(sysroot))
    return inFile(sysroot, makeError("not a directory"));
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
