#include "unwinders/module/analysis_lock.h"

#include <gtest/gtest.h>
#include <llvm/Support/FileSystem.h>

#include <filesystem>
#include <future>

namespace clew {
namespace {

using namespace std::chrono_literals;

class AnalysisLockTest : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("clew-test", folder));
    ASSERT_FALSE(llvm::sys::fs::setPermissions(folder, llvm::sys::fs::owner_all));
  }
  void TearDown() override { std::filesystem::remove_all(folder.c_str()); }

  llvm::SmallString<128> folder;
  const std::string key = std::string(32, 'a');
};

TEST_F(AnalysisLockTest, AWaiterSeesTheHoldersProgressAndGoesOnAfterIt) {
  std::atomic<unsigned> seen = 0;
  std::future<bool> waiter;
  {
    const AnalysisLock held(CacheFolder(folder), key);
    waiter = std::async(std::launch::async, [&] {
      const ProgressWatch watch([&](unsigned percent) { return (seen = percent) <= 100; }, 0ms);
      return AnalysisLock(CacheFolder(folder), key, 1h).isInterrupted;
    });
    ProgressWatch::current()(40);
    while (seen != 40)
      ASSERT_EQ(waiter.wait_for(1ms), std::future_status::timeout);
  }
  EXPECT_FALSE(waiter.get());
  EXPECT_TRUE(std::filesystem::is_empty(folder.c_str()));
}

TEST_F(AnalysisLockTest, AWaitCanBeCalledOff) {
  const AnalysisLock held(CacheFolder(folder), key);
  const ProgressWatch watch([](unsigned) { return false; }, 0ms);
  EXPECT_TRUE(AnalysisLock(CacheFolder(folder), key, 1h).isInterrupted);
}

TEST_F(AnalysisLockTest, ASilentHolderIsNotWaitedForAndKeepsItsLock) {
  const AnalysisLock held(CacheFolder(folder), key);
  EXPECT_FALSE(AnalysisLock(CacheFolder(folder), key, 10ms).isInterrupted);
  EXPECT_FALSE(std::filesystem::is_empty(folder.c_str()));
}

} // namespace
} // namespace clew
