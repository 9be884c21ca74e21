#include "unwinders/cache/companion_cache.h"

#include <gtest/gtest.h>
#include <llvm/Support/FileSystem.h>

#include <filesystem>
#include <fstream>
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

  static std::string store(CompanionCache &cache, llvm::StringRef key) {
    const PlanSummary summary{.coverage = {.recovered = 20}, .recoveredFunctions = 3};
    return llvm::cantFail(cache.store(key, Bytes(100, 'x'), summary)).path;
  }

  fs::path root;
  fs::path directory;
};

TEST_F(CompanionCacheTest, AnotherSessionFindsWhatWasStored) {
  CompanionCache writer(directory);
  const std::string path = store(writer, "key");
  const CompanionCache reader(directory);
  const CachedCompanion found = reader.find("key").value_or(CachedCompanion{});
  EXPECT_EQ(found.path, path);
  EXPECT_EQ(found.summary.coverage.recovered, 20U);
  EXPECT_EQ(found.summary.recoveredFunctions, 3U);
  EXPECT_FALSE(reader.find("other"));
}

TEST_F(CompanionCacheTest, IsPrivate) {
  CompanionCache cache(directory);
  const std::string path = store(cache, "key");
  EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(cache.find("key"));
}

TEST_F(CompanionCacheTest, AnyDamageIsNoticed) {
  CompanionCache cache(directory);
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
  CompanionCache cache(directory);
  fs::rename(store(cache, "first"), store(cache, "second"));
  EXPECT_FALSE(cache.find("second"));
}

TEST_F(CompanionCacheTest, UnwritableDirectoryGivesAnEntryForTheSession) {
  std::ofstream(root / "file") << "not a directory";
  std::string path;
  {
    CompanionCache cache(root / "file/cache");
    path = store(cache, "key");
    EXPECT_TRUE(cache.find("key"));
    EXPECT_TRUE(fs::exists(path));
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(CompanionCacheTest, ReaderNeverSeesHalfAnEntry) {
  CompanionCache reader(directory);
  store(reader, "key");
  const auto rewrite = [&] {
    CompanionCache writer(directory);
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
