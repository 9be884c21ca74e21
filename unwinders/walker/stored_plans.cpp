#include "unwinders/walker/stored_plans.h"

#include <cstring>

namespace clew {
namespace {

// Values are stored as they are in memory: an entry's key and checksum tie it to this build.
template <class Value>
concept Plain = std::is_trivially_copyable_v<Value>;

struct Writer {
  void bytes(const void *data, std::size_t size) {
    const auto *first = static_cast<const std::uint8_t *>(data);
    out.insert(out.end(), first, first + size);
  }
  void count(const auto &list) {
    const std::uint32_t size = list.size();
    bytes(&size, sizeof size);
  }

  Bytes out;
};

struct Reader {
  void bytes(void *data, std::size_t size) {
    isShort |= size > in.size();
    if (!isShort)
      std::memcpy(data, in.bytes_begin(), size);
    in = in.substr(size);
  }
  void count(auto &list) {
    std::uint32_t size = 0;
    bytes(&size, sizeof size);
    list.resize(std::min<std::size_t>(size, in.size()));
  }

  llvm::StringRef in;
  bool isShort = false;
};

template <class Archive, class... Values> void transfer(Archive &archive, Values &...values);

/// The bindings name every field, so that adding one to a type without storing it does not compile.
template <class Archive, class Value> void transferOne(Archive &archive, Value &value) {
  if constexpr (Plain<Value>) {
    archive.bytes(&value, sizeof value);
  } else if constexpr (std::is_same_v<Value, Function>) {
    auto &[range, mode, name, isNamedByFile, rows, spares] = value;
    transfer(archive, range, mode, name, isNamedByFile, rows, spares);
  } else if constexpr (std::is_same_v<Value, PlanTable>) {
    auto &[functions, rules, compilerCovered, data, thunks, coverage] = value;
    transfer(archive, functions, rules, compilerCovered, data, thunks, coverage);
  } else if constexpr (std::is_same_v<Value, Thunk>) {
    auto &[range, mode, kind, name, isNamedByFile, target, slot, targetRegister, boundSlot, exit] =
        value;
    transfer(archive, range, mode, kind, name, isNamedByFile, target, slot, targetRegister,
             boundSlot, exit);
  } else if constexpr (std::is_same_v<Value, Rule>) {
    auto &[unknown, isSignalFrame, isSigned, cfa, returnAddress, saved, computedCfa] = value;
    transfer(archive, unknown, isSignalFrame, isSigned, cfa, returnAddress, saved, computedCfa);
  } else {
    archive.count(value);
    for (auto &element : value)
      transferOne(archive, element);
  }
}

template <class Archive, class... Values> void transfer(Archive &archive, Values &...values) {
  (transferOne(archive, values), ...);
}

} // namespace

llvm::Expected<PlanTable> obtainPlans(const ModuleFiles &files, CompanionCache &cache) {
  const std::string key = CompanionCache::keyOf(files) + "-plans";
  PlanTable plans;
  if (const std::optional<CachedCompanion> entry = cache.find(key))
    if (const auto file = llvm::MemoryBuffer::getFile(entry->path)) {
      Reader reader{(*file)->getBuffer()};
      transfer(reader, plans);
      if (!reader.isShort)
        return plans;
    }
  if (llvm::Error error = files.recoverPlans().moveInto(plans))
    return error;
  Writer writer;
  transfer(writer, plans);
  // Without a cache, the next backtrace is only slower.
  llvm::consumeError(
      cache.store(key, std::move(writer.out), {plans.coverage, plans.functions.size()})
          .takeError());
  return plans;
}

} // namespace clew
