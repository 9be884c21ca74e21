#include "disasm/support/progress.h"
#include "unwinders/module/cache.h"
#include "unwinders/module/cache_folder.h"
#include "unwinders/module/module.h"
#include "unwinders/module/stored_plans.h"

#include <gtest/gtest.h>
#include <llvm/Support/FileSystem.h>

#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sys/stat.h>
#include <thread>

namespace clew {
namespace {

namespace fs = std::filesystem;

class CompanionCacheTest : public testing::Test {
protected:
  void SetUp() override {
    llvm::SmallString<128> path;
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("clew-test", path));
    root = path.str().str();
    directory = root / "nested/cache";
  }
  void TearDown() override { fs::remove_all(root); }

  static std::string store(Cache &cache, llvm::StringRef key) {
    const PlanSummary summary{.coverage = {.recovered = 20}, .recoveredFunctions = 3};
    return llvm::cantFail(cache.store(key, Bytes(100, 'x'), summary)).path;
  }

  static std::string keyOf(char digit) { return std::string(32, digit) + "-plans"; }
  static void lastUsed(const std::string &path, std::time_t hoursAgo) {
    const timespec then{.tv_sec = std::time(nullptr) - (hoursAgo * 3600)};
    ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), std::array{then, then}.data(), 0), 0);
  }
  /// The first digit of each key, most recently used first.
  std::string kept() const {
    std::string digits;
    for (const CacheFile &file : llvm::cantFail(CacheFolder(directory.native()).list()))
      digits += fs::path(file.path).filename().native().front();
    return digits;
  }

  fs::path root;
  fs::path directory;
};

TEST_F(CompanionCacheTest, AnotherSessionFindsWhatWasStored) {
  Cache writer(directory);
  const std::string path = store(writer, "key");
  const Cache reader(directory);
  const CacheEntry found = reader.find("key").value_or(CacheEntry{});
  EXPECT_EQ(found.path, path);
  EXPECT_EQ(found.summary.coverage.recovered, 20U);
  EXPECT_EQ(found.summary.recoveredFunctions, 3U);
  EXPECT_FALSE(reader.find("other"));
}

TEST_F(CompanionCacheTest, KeepsNothingOfAnAnalysisThatFailed) {
  // No other test uses the shared cache, which reads this once.
  ASSERT_EQ(setenv("CLEW_CACHE_DIR", directory.c_str(), 1), 0); // NOLINT(concurrency-mt-unsafe)
  const Module module = llvm::cantFail(Module::open("/proc/self/exe"));
  {
    const ProgressWatch watch([](unsigned /*percent*/) { return false; }, {});
    EXPECT_TRUE(llvm::errorToBool(module.plans().takeError()));
  }
  EXPECT_FALSE(findStoredPlans(module.key()));
  EXPECT_FALSE(llvm::cantFail(module.plans()).compilerCovered.empty());
  EXPECT_TRUE(findStoredPlans(module.key()));

  // What is stored reads the same one function at a time.
  const PlanTable &plans = llvm::cantFail(module.plans());
  StoredFunctions stored(module.key());
  ASSERT_FALSE(plans.functions.empty());
  for (const Function &function : plans.functions)
    for (const Address address : {function.range.start - 1, function.range.start,
                                  function.range.end - 1, function.range.end}) {
      const PlanTable *part = stored.around(address);
      ASSERT_TRUE(part);
      const Row *row = plans.rowAt(address);
      ASSERT_EQ(part->rowAt(address) != nullptr, row != nullptr);
      EXPECT_TRUE(!row || part->rules[part->rowAt(address)->rule] == plans.rules[row->rule]);
    }
  EXPECT_FALSE(StoredFunctions("another").around(0));
}

TEST_F(CompanionCacheTest, IsPrivate) {
  Cache cache(directory);
  const std::string path = store(cache, "key");
  EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(cache.find("key"));
}

TEST_F(CompanionCacheTest, FolderThatOthersCanWriteIsNeitherReadNorWritten) {
  Cache cache(directory);
  store(cache, "key");
  fs::permissions(directory, fs::perms::group_write, fs::perm_options::add);
  EXPECT_FALSE(cache.find("key"));
  EXPECT_NE(fs::path(store(cache, "key")).parent_path(), directory);
}

TEST_F(CompanionCacheTest, WhatIsNoFileIsNoEntry) {
  Cache cache(directory);
  const std::string path = store(cache, "key");
  fs::rename(path, root / "moved");
  fs::create_symlink(root / "moved", path);
  EXPECT_FALSE(cache.find("key"));
  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), S_IRWXU), 0);
  EXPECT_FALSE(cache.find("key"));
  fs::remove(path);
  fs::create_directory(path);
  store(cache, "key");
  EXPECT_TRUE(cache.find("key"));
}

TEST_F(CompanionCacheTest, UserWithNoHomeGetsAnEntryForTheSession) {
  Cache cache("");
  EXPECT_NE(fs::path(store(cache, "key")).parent_path(), "/");
  EXPECT_TRUE(cache.find("key"));
}

TEST_F(CompanionCacheTest, PruningKeepsWhatWasUsedLast) {
  Cache cache(directory);
  const CacheFolder folder(directory.native());
  for (const char age : {'1', '2', '3', '4'})
    lastUsed(store(cache, keyOf(age)), age - '0');
  const auto modified = fs::last_write_time(folder.pathOf(keyOf('4')));
  EXPECT_TRUE(cache.find(keyOf('4')));
  EXPECT_EQ(fs::last_write_time(folder.pathOf(keyOf('4'))), modified);

  folder.pruneAround(keyOf('1'), {.entries = 3});
  EXPECT_EQ(kept(), "412");
  folder.pruneAround(keyOf('1'), {.bytes = 2 * fs::file_size(folder.pathOf(keyOf('1')))});
  EXPECT_EQ(kept(), "41");
  folder.pruneAround(keyOf('1'), {.bytes = 1});
  EXPECT_EQ(kept(), "1");
}

TEST_F(CompanionCacheTest, OnlyAbandonedPartialFilesArePruned) {
  Cache cache(directory);
  const std::string inProgress = store(cache, keyOf('1')) + ".1";
  const std::string abandoned = inProgress + "2";
  std::ofstream(inProgress) << "half";
  std::ofstream(abandoned) << "half";
  lastUsed(abandoned, 2);
  store(cache, keyOf('2'));
  EXPECT_TRUE(fs::exists(inProgress));
  EXPECT_FALSE(fs::exists(abandoned));
}

TEST_F(CompanionCacheTest, AnyDamageIsNoticed) {
  Cache cache(directory);
  const std::uintmax_t size = fs::file_size(store(cache, "key"));
  for (std::uintmax_t offset = 0; offset < size; ++offset) {
    fs::resize_file(store(cache, "key"), offset);
    EXPECT_FALSE(cache.find("key")) << "cut at " << offset;
    {
      std::fstream file(store(cache, "key"));
      const auto position = static_cast<std::streamoff>(offset);
      const int byte = file.seekg(position).get();
      file.seekp(position).put(static_cast<char>(byte ^ 1));
    }
    EXPECT_FALSE(cache.find("key")) << "changed at " << offset;
  }
}

TEST_F(CompanionCacheTest, EntryUnderAnotherNameIsNotUsed) {
  Cache cache(directory);
  fs::rename(store(cache, "first"), store(cache, "second"));
  EXPECT_FALSE(cache.find("second"));
}

TEST_F(CompanionCacheTest, UnwritableDirectoryGivesAnEntryForTheSession) {
  std::ofstream(root / "file") << "not a directory";
  std::string path;
  {
    Cache cache(root / "file/cache");
    path = store(cache, "key");
    EXPECT_TRUE(cache.find("key"));
    EXPECT_TRUE(fs::exists(path));
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(CompanionCacheTest, ReaderNeverSeesHalfAnEntry) {
  Cache reader(directory);
  store(reader, "key");
  const auto rewrite = [&] {
    Cache writer(directory);
    for (int i = 0; i < 200; ++i)
      store(writer, "key");
  };
  {
    const std::jthread first(rewrite);
    const std::jthread second(rewrite);
    for (int i = 0; i < 400; ++i)
      ASSERT_TRUE(reader.find("key"));
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(directory), {}), 1);
}

} // namespace
} // namespace clew
