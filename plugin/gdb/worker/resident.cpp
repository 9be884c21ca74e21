#include "plugin/gdb/worker/resident.h"

#include "disasm/support/files.h"
#include "plugin/gdb/mi_records.h"
#include "plugin/gdb/worker/last_report.h"
#include "plugin/gdb/worker/session.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace clew::gdb {
namespace {

/// It exists while there is a LastReport that the resident has not read.
constexpr const char *newsFile = "/news";

/// All that a FIFO holds now.
std::string drain(int fifo) {
  std::string bytes;
  std::array<char, pageSize> piece{};
  for (ssize_t size = 0; (size = read(fifo, piece.data(), piece.size())) > 0;)
    bytes.append(piece.data(), size);
  return bytes;
}

std::vector<Address> numbersIn(llvm::StringRef bytes, unsigned width) {
  const llvm::DataExtractor data(bytes, llvm::sys::IsLittleEndianHost, width);
  std::vector<Address> numbers;
  for (std::uint64_t at = 0; data.isValidOffsetForAddress(at);)
    numbers.push_back(data.getAddress(&at));
  return numbers;
}

/// `_clew_ask_about` gives one as bytes, and `_clew_list_stacks` many as text.
std::vector<std::vector<Address>> stacksIn(llvm::StringRef bytes, unsigned width) {
  const std::string text = withoutMiRecords(bytes);
  if (!text.ends_with(partSeparator))
    return {numbersIn(bytes, width)};
  std::vector<std::vector<Address>> stacks;
  for (std::string_view rest = text; !rest.empty();)
    stacks.push_back(StopSummary::readFrames(takeUntil(rest, partSeparator)));
  return stacks;
}

class Resident {
public:
  explicit Resident(std::string folder) : folder(std::move(folder)) {}

  /// `hasRun`: whether the process has done so since the last question.
  bool needsWork(llvm::StringRef stacks, bool hasRun) {
    if (needsNothing(stacks, hasRun))
      return false;
    session.reset();
    return true;
  }

private:
  void prepare() {
    if (unlink((folder + newsFile).c_str()) == 0) {
      report = LastReport::load(folder);
      session.reset();
    }
    if (session || report.text.empty())
      return;
    session.emplace(folder, Report::parse(report.text), /*isFresh=*/true);
    session->recallChecks();
    const Module *any = session->anyModule() ? session->anyModule()->mapped() : nullptr;
    width = any ? any->image().architecture.pointerSize : 0;
    settled = valuesIn(contentsOrEmpty(folder + "/" + settledFile));
  }

  bool needsNothing(llvm::StringRef stacks, bool hasRun) {
    prepare();
    if (session && hasRun && !report.holdsFor(session->report.nativePid))
      report = {};
    return !report.text.empty() && width != 0 &&
           llvm::all_of(stacksIn(stacks, width), [&](const std::vector<Address> &stack) {
             return session->needsNothingFor(stack, settled);
           });
  }

  const std::string folder;
  LastReport report;
  std::optional<Session> session;
  unsigned width = 0;
  std::vector<AddressRange> settled;
};

/// In the current folder. GDB may give a question up, so each has files of its own.
class Answers {
public:
  void give(Address question, bool needsWork) {
    if (!needsWork)
      std::ignore = symlink("/dev", fineLink(question).c_str());
    const int previous = std::exchange(waiter, open(waitFifo(question).c_str(), O_RDWR));
    // GDB goes on from here, and may soon wait again.
    for (const Address next : {question + 1, question + 2})
      mkfifo(waitFifo(next).c_str(), S_IRUSR | S_IWUSR);
    close(previous);
    for (; oldest < question; ++oldest)
      for (const std::string &name : {waitFifo(oldest), fineLink(oldest)})
        unlink(name.c_str());
  }

private:
  static std::string fineLink(Address question) { return "fine-" + std::to_string(question); }

  int waiter = -1;
  Address oldest = 1;
};

} // namespace

llvm::Error leaveForResident(const std::string &folder, const Report &report) {
  if (report.nativePid == 0)
    return llvm::Error::success();
  if (llvm::Error error = LastReport::save(folder, report))
    return error;
  return replaceFile(folder + newsFile, "");
}

llvm::Error serveAsResident(const std::string &folder) {
  Resident resident(folder);
  if (chdir(folder.c_str()) != 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  // Open for writing too, these never read as closed.
  std::array fifos{pollfd{open(askFifo, O_RDWR | O_NONBLOCK), POLLIN},
                   pollfd{open(stackFifo, O_RDWR | O_NONBLOCK), POLLIN}};
  const auto &[asks, stack] = fifos;
  Answers answers;
  std::string stacks;
  // The stacks of many threads are more than a FIFO holds, but a wake-up for each frame is dear.
  constexpr int drainEveryMs = 20;
  while (asks.fd >= 0 &&
         poll(fifos.data(), stacks.empty() ? 2 : 1, stacks.empty() ? -1 : drainEveryMs) >= 0) {
    // Twice the number of the question, and one more if the process has run.
    Address question = 0;
    for (const Address word : numbersIn(drain(asks.fd), 4))
      question = std::max(question, word);
    stacks += drain(stack.fd);
    if (question != 0)
      answers.give(question / 2, resident.needsWork(std::exchange(stacks, {}), question % 2 != 0));
  }
  return llvm::errorCodeToError(llvm::errnoAsErrorCode());
}

} // namespace clew::gdb
