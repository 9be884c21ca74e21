#include "plugin/gdb/worker/state.h"

#include "plugin/gdb/worker/script.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>

namespace clew::gdb {
namespace {

namespace json = llvm::json;

constexpr const char *stateFile = "/state.json";

/// Calls `field` with the name and the place of each member.
template <class Record, class Visitor> void forEachField(Record &record, Visitor field) {
  field("process", record.process);
  field("stamp", record.stamp);
  field("checkedIn", record.checkedIn);
  field("mappedPath", record.mappedPath);
  field("mappedAt", record.mappedAt);
  field("isForeign", record.isForeign);
  field("companion", record.companion);
  field("stubMarks", record.stubMarks);
  field("isUrgent", record.isUrgent);
  field("lacksCfi", record.lacksCfi);
  field("isSmall", record.isSmall);
  field("hasDebugInfo", record.hasDebugInfo);
  field("failure", record.failure);
  field("bias", record.bias);
  field("start", record.code.start);
  field("end", record.code.end);
  field("isMovable", record.isMovable);
  field("compiler", record.summary.coverage.compiler);
  field("recovered", record.summary.coverage.recovered);
  field("unknown", record.summary.coverage.unknown);
  field("inferred", record.summary.coverage.inferred);
  field("corrected", record.summary.coverage.corrected);
  field("functions", record.summary.recoveredFunctions);
  field("isFirmware", record.isFirmware);
  field("handlers", record.detours.handlers);
  field("tasks", record.detours.tasks);
  field("taskExits", record.detours.taskExits);
}

} // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): LLVM's templates find it in the record's namespace.
bool fromJSON(const json::Value &value, ModuleRecord &record, json::Path path) {
  json::ObjectMapper mapper(value, path);
  bool isRead = static_cast<bool>(mapper);
  forEachField(record, [&](llvm::StringLiteral name, auto &member) {
    isRead = isRead && mapper.map(name, member);
  });
  return isRead;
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
    for (const auto &[key, record] : records) {
      json::Object fields;
      forEachField(record, [&](llvm::StringLiteral name, const auto &member) {
        fields[name] = json::Value(member);
      });
      all[key] = std::move(fields);
    }
    inferiors[inferior] = std::move(all);
  }
  const json::Value value = json::Object{{"isOn", isOn},
                                         {"isAskedFor", isAskedFor},
                                         {"hidden", hidden},
                                         {"modules", std::move(inferiors)}};
  return replaceFile(folder + stateFile, llvm::formatv("{0}", value).str());
}

} // namespace clew::gdb
