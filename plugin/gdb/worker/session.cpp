#include "plugin/gdb/worker/session.h"

#include "disasm/text.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace clew::gdb {
namespace {

namespace fs = llvm::sys::fs;

/// Well within GDB's limit on nested commands.
constexpr std::uint64_t maxRounds = 64;
constexpr AddressRange everywhere{0, ~Address{0}};

std::vector<AddressRange> rangesOf(const ListedModule &module) {
  std::vector<AddressRange> ranges(module.sections.size());
  std::ranges::transform(module.sections, ranges.begin(), &ListedSection::range);
  return ranges;
}

} // namespace

Session::Session(std::string folder, Report report)
    : folder(std::move(folder)), report(std::move(report)), script(this->folder),
      state(State::load(this->folder)), records(state.modules[this->report.inferior]) {
  for (const ListedModule &listed : this->report.modules)
    if (fs::equivalent(llvm::sys::path::parent_path(listed.path), this->folder))
      loaded.insert(llvm::sys::path::filename(listed.path).str());
    else
      modules.emplace_back(listed, this->report, this->folder);
}

const ModuleRecord *Session::recordOf(const Module &module) const {
  const auto found = records.find(module.key());
  return found == records.end() ? nullptr : &found->second;
}

llvm::Error Session::follow(unsigned frames, std::uint64_t round) {
  std::vector<AddressRange> settled{everywhere};
  std::map<std::string, Address> wanted;
  if (state.isOn) {
    settled.clear();
    for (const Module &module : modules) {
      auto ranges = update(module);
      if (!ranges)
        return ranges.takeError();
      llvm::append_range(settled, *ranges);
      if (const ModuleRecord *record = recordOf(module);
          record && !record->companion.empty() && !(record->isMovable && report.process.empty()))
        wanted[record->companion] = record->bias;
    }
  }
  keepOnly(wanted);
  if (script.changesGdb() && round < maxRounds) {
    script.work("follow", frames, round + 1);
    return llvm::Error::success();
  }

  settled = merged(std::move(settled));
  if (llvm::Error error =
          replaceFile(folder + "/" + settledFile, {reinterpret_cast<const char *>(settled.data()),
                                                   settled.size() * sizeof(AddressRange)}))
    return error;
  return replaceFile(folder + "/" + layoutFile, report.glance.layout);
}

llvm::Expected<std::vector<AddressRange>> Session::update(const Module &module) {
  // A file that is rebuilt while a process runs it is still the old one in that process.
  if (const auto known = records.find(module.key()); known != records.end()) {
    ModuleRecord &record = known->second;
    const bool isSameRun = !report.process.empty() && record.process == report.process;
    record.process = report.process;
    if (module.remotePath() ? isSameRun && record.stamp == module.stamp()
                            : isSameRun || record.stamp == module.stamp())
      return rangesOf(module.listed);
    if (!isSameRun && module.remotePath())
      std::ignore = fs::remove(folder + "/" + module.copyName());
    records.erase(known);
  }

  const auto remember = [&](const std::string &failure) -> ModuleRecord & {
    return records[module.key()] = {report.process, module.stamp(), "", failure};
  };
  if (const auto remotePath = module.remotePath(); remotePath && !module.hasFile()) {
    if (!report.process.empty())
      script.fetch(*remotePath, module.copyName());
    remember("it could not be fetched from the target");
    return rangesOf(module.listed);
  }
  // A large module that mostly has CFI waits until a stack passes through the rest.
  if (auto survey = module.isLarge() ? module.survey() : std::nullopt;
      survey && survey->share > 0.5) {
    const auto isInGap = [&](std::size_t frame) {
      const Address place = report.glance.placeOf(frame);
      return module.listed.contains(place) &&
             llvm::none_of(survey->covered, [&](AddressRange code) { return code.contains(place); });
    };
    if (llvm::none_of(llvm::seq(report.glance.frames.size()), isInGap))
      return std::move(survey->covered);
  }

  // If the analysis is interrupted, the next stop must not start it again.
  ModuleRecord &record = remember("its analysis did not finish; 'clew on' tries again");
  if (llvm::Error error = state.save(folder))
    return error;
  record.failure = printable(llvm::toString(attach(module, record)));
  return rangesOf(module.listed);
}

llvm::Error Session::attach(const Module &module, ModuleRecord &record) {
  auto files = module.open();
  if (!files)
    return files.takeError();
  if (llvm::Error error = module.biasOf(files->elf()).moveInto(record.bias))
    return error;
  auto cached = cache.obtain(*files, Debugger::Gdb);
  if (!cached)
    return cached.takeError();
  // GDB's commands name a file by its real path, so it gets one that needs no quoting.
  const std::string name = module.key() + record.stamp + ".clew";
  if (!fs::exists(folder + "/" + name) && fs::create_hard_link(cached->path, folder + "/" + name))
    if (const std::error_code failure = fs::copy_file(cached->path, folder + "/" + name))
      return llvm::createFileError(folder, failure);
  record.companion = name;
  record.isMovable = files->elf().type != llvm::ELF::ET_EXEC;
  record.summary = cached->summary;
  return llvm::Error::success();
}

void Session::leave() {
  std::map<std::string, Address> wanted;
  for (const Module &module : modules)
    if (const ModuleRecord *record = recordOf(module);
        state.isOn && record && !record->isMovable && record->stamp == module.stamp())
      wanted[record->companion] = record->bias;
  keepOnly(wanted);
  // A remote target may give each of its processes the same number.
  for (ModuleRecord &record : llvm::make_second_range(records))
    record.process.clear();
  std::ignore = fs::remove(folder + "/" + layoutFile);
}

void Session::forgetFailures() {
  std::erase_if(records, [](const auto &entry) { return !entry.second.failure.empty(); });
}

void Session::keepOnly(const std::map<std::string, Address> &wanted) {
  for (const std::string &name : loaded)
    if (!wanted.contains(name))
      script.removeSymbolFile(name);
  for (const auto &[name, bias] : wanted)
    if (!loaded.contains(name))
      script.addSymbolFile(name, bias);
}

llvm::Error Session::finish() const {
  if (llvm::Error error = state.save(folder))
    return error;
  return script.write();
}

} // namespace clew::gdb
