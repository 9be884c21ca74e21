// `clew perf`: gives the modules of a recording twins with tables, in a folder for `perf --symfs`.

#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "plugin/cli/output_file.h"
#include "unwinders/process/debug_files.h"
#include "unwinders/process/module_search.h"
#include "unwinders/process/perf_recording.h"
#include "unwinders/writers/standard/standard_tables.h"

#include <llvm/Support/Path.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

llvm::Error run();

Command command("perf", "Prepare the modules of a recording, so that perf finds whole stacks", run);
cl::opt<std::string> recording(cl::Positional, cl::desc("[perf.data]"), cl::init("perf.data"),
                               cl::sub(command), cl::cat(category()));
cl::opt<std::string> output("o", cl::Required, cl::desc("The folder to write"),
                            cl::value_desc("DIR"), cl::sub(command), cl::cat(category()));
cl::opt<std::string> sysroot("sysroot",
                             cl::desc("A copy of the files of the device that recorded it"),
                             cl::value_desc("DIR"), cl::sub(command), cl::cat(category()));

/// So that only Clew's own folder is ever written over.
constexpr const char *marker = "/.clew-perf";

std::string quotedForShell(llvm::StringRef word) {
  const auto isPlain = [](char byte) {
    return llvm::isAlnum(byte) || llvm::StringRef("/._-+").contains(byte);
  };
  return llvm::all_of(word, isPlain) ? word.str()
                                     : "'" + llvm::join(llvm::split(word, '\''), "'\\''") + "'";
}

/// The file that was recorded, or else perf's own copy of it.
llvm::Expected<std::string> findRecorded(const std::string &name, const Bytes &id) {
  std::vector<std::string> candidates = candidatePaths(name, id, {sysroot}, recording);
  if (llvm::SmallString<128> home; id.size() > 1 && llvm::sys::path::home_directory(home))
    candidates.push_back(
        (home + "/.debug/" + name + "/" + llvm::toHex(id, /*LowerCase=*/true) + "/elf").str());
  std::string cause = sysroot.empty() ? "it was not found; try --sysroot" : "it was not found";
  for (const std::string &candidate : candidates)
    if (const auto file = llvm::expectedToOptional(ElfFile::open(candidate))) {
      Bytes own = file->buildId();
      // perf fills a short ID up with zeros.
      own.resize(id.size());
      if (own == id)
        return candidate;
      cause = candidate + " is another build";
    }
  return makeError(cause);
}

llvm::Error prepare(const std::string &name, const Bytes &id) {
  llvm::SmallString<256> inside(name);
  llvm::sys::path::remove_dots(inside, /*remove_dot_dot=*/true);
  auto path = findRecorded(name, id);
  auto files = path ? Module::open(*path) : path.takeError();
  if (!files)
    return files.takeError();
  const std::string debugPath =
      findDebugFile({.name = name, .path = *path, .buildId = files->image().buildId}, {sysroot});
  const std::string twin = output + inside.str().str();
  if (const std::error_code failure = fs::create_directories(folderOf(twin)))
    return llvm::errorCodeToError(failure);
  const llvm::StringRef original = files->image().file->getBuffer();
  // perf looks for everything below the folder.
  if (llvm::SmallString<256> real;
      !debugPath.empty() && id.size() > 1 && !fs::real_path(debugPath, real)) {
    const std::string digits = llvm::toHex(files->image().buildId, /*LowerCase=*/true);
    const std::string link = output + "/usr/lib/debug/.build-id/" + digits.substr(0, 2) + "/" +
                             digits.substr(2) + ".debug";
    std::ignore = fs::create_directories(folderOf(link));
    std::ignore = fs::create_link(real, link);
  }
  auto contents =
      withStandardTables(*files, original, {.addsNames = debugPath.empty(), .isTwin = true});
  if (!contents)
    return llvm::joinErrors(contents.takeError(), writeFile(twin, original));
  return writeFile(twin, llvm::toStringRef(*contents));
}

llvm::Error run() {
  const std::string data = fs::is_directory(recording) ? recording + "/data" : recording.getValue();
  auto file = readFile(data, Access::Map);
  auto modules = file ? readRecordedModules((*file)->getBuffer()) : file.takeError();
  if (!modules)
    return inFile(recording, modules.takeError());
  if (modules->empty())
    return inFile(recording, makeError("it lists no program or library"));
  if (std::error_code failure; !fs::exists(output + marker) &&
                               fs::directory_iterator(output, failure) != fs::directory_iterator())
    return inFile(output, makeError("it holds other files; give a new or an empty folder"));
  if (const std::error_code failure = fs::create_directories(output))
    return inFile(output, llvm::errorCodeToError(failure));
  if (llvm::Error error = writeFile(output + marker, ""))
    return error;
  for (const auto &[name, id] : *modules)
    if (llvm::Error error = prepare(name, id))
      warn("no tables for " + name + ": " + llvm::toString(std::move(error)));
  for (const char *tool : {"report", "script"})
    llvm::outs() << "perf " << tool << " -i " << printable(quotedForShell(recording)) << " --symfs "
                 << printable(quotedForShell(output)) << "\n";
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
