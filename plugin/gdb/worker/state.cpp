#include "plugin/gdb/worker/state.h"

#include "plugin/gdb/worker/script.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>

namespace clew::gdb {
namespace {

namespace json = llvm::json;

constexpr const char *stateFile = "/state.json";

/// A record is stored as an array of these, which is several times quicker than an object.
template <class Record> auto fieldsOf(Record &record) {
  auto &coverage = record.summary.coverage;
  return std::tie(
      record.process, record.stamp, record.checkedIn, record.mappedPath, record.mappedAt,
      record.isForeign, record.companion, record.stubMarks, record.isUrgent, record.lacksCfi,
      record.isSmall, record.hasDebugInfo, record.isInBackground, record.failure, record.bias,
      record.code.start, record.code.end, record.isMovable, coverage.compiler, coverage.recovered,
      coverage.unknown, coverage.inferred, coverage.corrected, record.summary.recoveredFunctions,
      record.isFirmware, record.detours.handlers, record.detours.tasks, record.detours.taskExits);
}

} // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): LLVM's templates find it in the record's namespace.
bool fromJSON(const json::Value &value, ModuleRecord &record, json::Path path) {
  const json::Array *array = value.getAsArray();
  return std::apply(
      [&](auto &...fields) {
        std::size_t index = 0;
        return array && array->size() == sizeof...(fields) &&
               (fromJSON((*array)[index++], fields, path) && ...);
      },
      fieldsOf(record));
}

State State::load(llvm::StringRef folder) {
  const auto file = llvm::MemoryBuffer::getFile(folder + stateFile);
  const auto value = llvm::expectedToOptional(json::parse(file ? (*file)->getBuffer() : ""));
  if (!value)
    return {};
  State state;
  json::Path::Root root;
  json::ObjectMapper mapper(*value, root);
  return mapper && mapper.map("isOn", state.isOn) && mapper.map("isAskedFor", state.isAskedFor) &&
                 mapper.map("hidden", state.hidden) && mapper.map("modules", state.modules)
             ? state
             : State();
}

llvm::Error State::save(llvm::StringRef folder) const {
  json::Object inferiors;
  for (const auto &[inferior, records] : modules) {
    json::Object all;
    for (const auto &[key, record] : records)
      all[key] =
          std::apply([](const auto &...fields) { return json::Array{json::Value(fields)...}; },
                     fieldsOf(record));
    inferiors[inferior] = std::move(all);
  }
  const json::Value value = json::Object{{"isOn", isOn},
                                         {"isAskedFor", isAskedFor},
                                         {"hidden", hidden},
                                         {"modules", std::move(inferiors)}};
  return replaceFile(folder + stateFile, llvm::formatv("{0}", value).str());
}

} // namespace clew::gdb
