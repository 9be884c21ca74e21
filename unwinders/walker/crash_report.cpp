#include "unwinders/walker/crash_report.h"

#include "disasm/formats/image_file.h"
#include "unwinders/process/debug_files.h"
#include "unwinders/process/module_search.h"
#include "unwinders/walker/report.h"
#include "unwinders/writers/trace/table_writer.h"

namespace clew {
namespace {

using State = LoadedModule::State;

/// A process of which only the modules are known.
class RecordedProcess : public Process {
public:
  using Process::Process;

  std::size_t read(Address /*address*/,
                   llvm::MutableArrayRef<std::uint8_t> /*bytes*/) const override {
    return 0;
  }
  bool mayBeCode(Address /*address*/) const override { return true; }
};

bool hasIdentity(const ElfFile &file, const ClewIdentity &identity) {
  return llvm::any_of(file.segments, [&](const ElfSegment &segment) {
    const llvm::StringRef bytes =
        segment.bytes.substr(identity.address - segment.address, identity.size);
    // A separate debug file has no code to compare.
    return segment.isCode() && (segment.bytes.empty() ||
                                identityHash(llvm::arrayRefFromStringRef(bytes)) == identity.hash);
  });
}

/// How `file` differs from the module. Empty if nothing shows that it does.
std::string difference(const ElfFile &file, const CrashRecord::Module &module) {
  const LoadedModule &loaded = module.loaded;
  if (!loaded.buildId.empty()) {
    // The record has only the start of a very long one.
    constexpr std::size_t longest = 64;
    const std::vector<std::uint8_t> id = file.buildId();
    if (llvm::ArrayRef(id).take_front(longest) == llvm::ArrayRef(loaded.buildId))
      return "";
    return (id.empty() ? "it lacks the build ID "
                       : "its build ID is " + llvm::toHex(id, true) + ", not ") +
           llvm::toHex(loaded.buildId, true);
  }
  if (module.identity.size != 0)
    return hasIdentity(file, module.identity) ? "" : "its code is different";
  const auto endsWithCode = [&](const ElfSegment &segment) {
    return segment.isCode() && segment.range().end + loaded.bias == loaded.range.end;
  };
  return llvm::any_of(file.segments, endsWithCode) ? "" : "it is laid out differently";
}

class Reporter {
public:
  Reporter(const ImageFile &program, ElfFile outline, llvm::StringRef path,
           const SearchPaths &paths)
      : program(program), outline(std::move(outline)), path(path), paths(paths) {}

  /// Empty if the record may be this program's.
  std::string mismatch(const CrashRecord &record) const {
    for (const CrashRecord::Module &module : record.modules)
      if (module.loaded.isProgram)
        return difference(outline, module);
    return "";
  }

  void print(const CrashRecord &record, bool asJson) const {
    RecordedProcess process(program);
    process.threads = {record.thread};
    for (const CrashRecord::Module &module : record.modules)
      process.modules.push_back(locate(module, process.warnings));
    process.paths = paths;
    const ReportOptions options{.asJson = asJson, .recorded = &record.stack};
    if (record.faultAddress)
      process.causes.push_back("a fault at address " + hex(*record.faultAddress));
    printBacktraces(process, options, llvm::outs());
  }

private:
  LoadedModule locate(const CrashRecord::Module &module, std::vector<std::string> &warnings) const {
    LoadedModule result = module.loaded;
    if (result.name.empty())
      result.name = result.isProgram ? path.str() : "[unnamed]";
    std::string complaint = "cannot find " + result.name;
    for (const std::string &candidate :
         result.isProgram ? std::vector{path.str()}
                          : candidatePaths(result.name, result.buildId, paths, path)) {
      const auto file = llvm::expectedToOptional(ElfFile::open(candidate));
      if (!file)
        continue;
      const std::string how =
          file->isForSameCpu(outline) ? difference(*file, module) : "it is for another CPU";
      if (how.empty()) {
        result.state = State::Found;
        result.path = candidate;
        result.debugPath = findDebugFile(result, paths);
        return result;
      }
      if (std::exchange(result.state, State::Mismatched) == State::Missing) {
        result.path = candidate;
        complaint = (llvm::Twine(candidate) + " does not match the record: " + how).str();
      }
    }
    warnings.push_back(complaint + (paths.sysroot.empty() ? "; try --sysroot" : ""));
    return result;
  }

  const ImageFile &program;
  const ElfFile outline;
  const llvm::StringRef path;
  const SearchPaths &paths;
};

} // namespace

llvm::Error printCrashRecords(llvm::ArrayRef<CrashRecord> records, llvm::StringRef programPath,
                              const SearchPaths &paths, bool asJson) {
  auto outline = ElfFile::open(programPath);
  auto image = outline ? ImageFile::open(programPath) : outline.takeError();
  if (!image)
    return makeError(programPath + ": " + llvm::toString(image.takeError()));
  const Reporter reporter(**image, std::move(*outline), programPath, paths);
  const auto matches = [&](const CrashRecord &record) { return reporter.mismatch(record).empty(); };
  if (llvm::none_of(records, matches))
    return makeError(programPath +
                     " does not match the record: " + reporter.mismatch(records.back()));
  bool isFirst = true;
  for (const auto [index, record] : llvm::enumerate(records)) {
    if (!matches(record)) {
      warn("record " + std::to_string(index + 1) + " is of another program or build");
      continue;
    }
    llvm::outs() << (std::exchange(isFirst, false) || asJson ? "" : "\n");
    reporter.print(record, asJson);
  }
  return llvm::Error::success();
}

} // namespace clew
