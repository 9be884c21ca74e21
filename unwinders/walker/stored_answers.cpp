#include "unwinders/walker/stored_answers.h"

#include "disasm/support/files.h"
#include "disasm/support/sandbox.h"
#include "unwinders/module/cache.h"

#include <sys/stat.h>

namespace clew {

StoredAnswers::StoredAnswers(llvm::StringRef question, llvm::ArrayRef<std::string> files) {
  // Hashing the files would take much of the time that is to be saved.
  Message identity = Message().add(analysisIdentity()).add(question);
  for (const std::string &path : files)
    if (struct stat file{}; stat(path.c_str(), &file) == 0) {
      identity.add(file.st_dev).add(file.st_ino).add(file.st_size);
      identity.add(file.st_ctim.tv_sec).add(file.st_ctim.tv_nsec);
    } else if (&path == files.begin()) {
      return;
    }
  key = Cache::keyOfContents(llvm::arrayRefFromStringRef(identity.contents()));
  const std::optional<CacheEntry> entry = Cache::shared().find(key);
  const auto file = entry ? llvm::expectedToOptional(readFile(entry->path)) : std::nullopt;
  Message stored(file ? (*file)->getBuffer().str() : "");
  for (std::uint64_t count = stored.takeNumber(); count != 0 && !stored.atEnd(); --count) {
    const Address address = stored.takeNumber();
    answers[address] = stored.takeText();
  }
}

StoredAnswers::~StoredAnswers() {
  if (key.empty() || !hasNews)
    return;
  Message stored = Message().add(answers.size());
  for (const auto &[address, answer] : answers)
    stored.add(address).add(answer);
  llvm::consumeError(Cache::shared()
                         .store(key, llvm::arrayRefFromStringRef(stored.contents()).vec(), {})
                         .takeError());
}

const std::string *StoredAnswers::find(Address address) const {
  const auto found = answers.find(address);
  return found == answers.end() ? nullptr : &found->second;
}

void StoredAnswers::add(Address address, const std::string &answer) {
  constexpr std::size_t maxAnswers = 4096;
  if (answers.size() < maxAnswers)
    hasNews |= answers.try_emplace(address, answer).second;
}

} // namespace clew
