#include "plugin/gdb/worker/resident.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "plugin/gdb/worker/session.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace clew::gdb {
namespace {

/// The code that a process has mapped, a line for each piece.
std::string mappedCodeOf(std::uint64_t pid) {
  const auto maps = llvm::MemoryBuffer::getFileAsStream("/proc/" + llvm::Twine(pid) + "/maps");
  std::string code;
  for (const llvm::StringRef row : llvm::split(maps ? (*maps)->getBuffer() : "", '\n'))
    if (row.split(' ').second.take_front(4).contains('x') && row.contains('/'))
      code += row;
  return code;
}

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

class Resident {
public:
  explicit Resident(std::string folder) : folder(std::move(folder)) {}

  /// `hasRun`: whether the process has done so since the last question.
  bool needsWork(llvm::StringRef stack, bool hasRun) {
    if (needsNothing(stack, hasRun))
      return false;
    session.reset();
    return true;
  }

private:
  std::string take(llvm::StringRef name, bool removes = true) const {
    const std::string path = folder + "/" + name.str();
    const auto file = llvm::MemoryBuffer::getFileAsStream(path);
    if (file && removes)
      unlink(path.c_str());
    return file ? (*file)->getBuffer().str() : "";
  }

  bool needsNothing(llvm::StringRef stack, bool hasRun) {
    if (std::string latest = take("report"); !latest.empty()) {
      report = std::move(latest);
      mappedCode = take("mapped");
      session.reset();
    }
    if (report.empty())
      return false;
    if (!session) {
      session.emplace(folder, Report::parse(report), /*isFresh=*/true);
      session->recallChecks();
      const Module *any = session->anyModule() ? session->anyModule()->mapped() : nullptr;
      width = any ? any->image().architecture.pointerSize : 0;
      settled = valuesIn(take(settledFile, /*removes=*/false));
    }
    if (hasRun && mappedCodeOf(session->report.nativePid) != mappedCode) {
      report.clear();
      return false;
    }
    return width != 0 && session->needsNothingFor(numbersIn(stack, width), settled);
  }

  const std::string folder;
  std::string report;
  std::string mappedCode;
  std::optional<Session> session;
  unsigned width = 0;
  std::vector<AddressRange> settled;
};

} // namespace

llvm::Error leaveForResident(const std::string &folder, const Report &report) {
  if (report.nativePid == 0)
    return llvm::Error::success();
  if (llvm::Error error = replaceFile(folder + "/mapped", mappedCodeOf(report.nativePid)))
    return error;
  return replaceFile(folder + "/report", report.text);
}

llvm::Error serveAsResident(const std::string &folder) {
  Resident resident(folder);
  const auto opened = [&](const char *name, int flags) {
    return open((folder + "/" + name).c_str(), flags, S_IRUSR | S_IWUSR);
  };
  // Open for writing too, these never read as closed.
  pollfd asks{opened(askFifo, O_RDWR | O_NONBLOCK), POLLIN};
  const int stack = opened(stackFifo, O_RDWR | O_NONBLOCK);
  const int answer = opened(answerFile, O_WRONLY | O_CREAT);
  while (asks.fd >= 0 && poll(&asks, 1, -1) > 0) {
    // Twice the number of the question, and one more if the process has run.
    Address question = 0;
    for (const Address word : numbersIn(drain(asks.fd), 4))
      question = std::max(question, word);
    const std::string text =
        answerOf(resident.needsWork(drain(stack), question % 2 != 0), hex(question / 2));
    // The numbers only grow, so each answer covers the last.
    if (pwrite(answer, text.data(), text.size(), 0) != std::ssize(text))
      break;
    const int waits = opened(waitFifo, O_RDONLY);
    drain(waits);
    if (close(waits) != 0)
      break;
  }
  return llvm::errorCodeToError(llvm::errnoAsErrorCode());
}

} // namespace clew::gdb
