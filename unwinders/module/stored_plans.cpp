#include "unwinders/module/stored_plans.h"

#include "unwinders/module/cache.h"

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
    if (!isShort && size != 0)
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
    auto &[functions, rules, compilerCovered, data, thunks, corrections, coverage] = value;
    transfer(archive, functions, rules, compilerCovered, data, thunks, corrections, coverage);
  } else if constexpr (std::is_same_v<Value, Thunk>) {
    auto &[range, mode, kind, name, isNamedByFile, target, slot, targetRegister, boundSlot, exit] =
        value;
    transfer(archive, range, mode, kind, name, isNamedByFile, target, slot, targetRegister,
             boundSlot, exit);
  } else if constexpr (std::is_same_v<Value, Rule>) {
    auto &[unknown, isSignalFrame, isSigned, cfa, returnAddress, saved, expressions] = value;
    transfer(archive, unknown, isSignalFrame, isSigned, cfa, returnAddress, saved, expressions);
  } else {
    archive.count(value);
    if constexpr (Plain<typename Value::value_type>)
      archive.bytes(value.data(), value.size() * sizeof(typename Value::value_type));
    else
      for (auto &element : value)
        transferOne(archive, element);
  }
}

template <class Archive, class... Values> void transfer(Archive &archive, Values &...values) {
  (transferOne(archive, values), ...);
}

std::unique_ptr<llvm::MemoryBuffer> openEntry(const std::string &key) {
  const std::optional<CacheEntry> entry = Cache::shared().find(key + "-plans");
  if (!entry)
    return nullptr;
  auto file = llvm::MemoryBuffer::getFile(entry->path);
  return file ? std::move(*file) : nullptr;
}

} // namespace

StoredFunctions::StoredFunctions(const std::string &key) : file(openEntry(key)) {
  // A PlanTable starts with its functions and its rules.
  Reader reader{file ? file->getBuffer() : ""};
  std::uint32_t count = 0;
  transfer(reader, count);
  for (Function function; !reader.isShort && index.size() < count;) {
    const llvm::StringRef bytes = reader.in;
    transfer(reader, function);
    index.emplace_back(function.range.end, bytes);
  }
  transfer(reader, part.rules);
  if (reader.isShort)
    file.reset();
}

const PlanTable *StoredFunctions::around(Address address) {
  if (!file)
    return nullptr;
  part.functions.clear();
  if (const auto found =
          std::ranges::upper_bound(index, address, {}, &decltype(index)::value_type::first);
      found != index.end()) {
    Reader reader{found->second};
    transfer(reader, part.functions.emplace_back());
  }
  return &part;
}

std::optional<PlanTable> findStoredPlans(const std::string &key) {
  const std::unique_ptr<llvm::MemoryBuffer> file = openEntry(key);
  Reader reader{file ? file->getBuffer() : ""};
  PlanTable plans;
  transfer(reader, plans);
  return reader.isShort ? std::nullopt : std::optional(std::move(plans));
}

void storePlans(const std::string &key, PlanTable &plans) {
  Writer writer;
  transfer(writer, plans);
  llvm::consumeError(Cache::shared().store(key + "-plans", std::move(writer.out), {}).takeError());
}

} // namespace clew
