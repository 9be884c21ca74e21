#include "plugin/gdb/worker/inquiry.h"

#include "disasm/support/text.h"
#include "plugin/gdb/mi_records.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/xxhash.h>

namespace clew::gdb {
namespace {

constexpr const char *answerFolder = "answers";

} // namespace

void Inquiry::forgetAnswers() const {
  std::ignore = llvm::sys::fs::remove_directories(folder + "/" + answerFolder);
}

llvm::StringRef Inquiry::answer(const std::string &name,
                                llvm::function_ref<void(llvm::StringRef)> ask) {
  const auto [known, isNew] = answers.try_emplace(name);
  if (!isNew)
    return known->second;
  const std::string file = std::string(answerFolder) + "/" + name;
  if (const auto contents = llvm::MemoryBuffer::getFile(folder + "/" + file)) {
    known->second = (*contents)->getBuffer();
  } else if (!llvm::sys::fs::create_directory(folder + "/" + answerFolder) &&
             !llvm::errorToBool(replaceFile(folder + "/" + file, ""))) {
    // The file stays empty if GDB has no answer.
    ask(file);
    hasAsked = true;
  }
  return known->second;
}

std::size_t GdbProcess::read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const {
  return inquiry.read(address, bytes);
}

/// GDB dumps all of a range or none of it, so memory is asked for a page at a time.
std::size_t Inquiry::read(Address address, llvm::MutableArrayRef<std::uint8_t> buffer) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const Address start = llvm::alignDown(address + done, pageSize);
    const llvm::StringRef page = answer(hex(start), [&](llvm::StringRef file) {
      script.dumpMemory({start, start + pageSize}, file);
    });
    // A page whose answer is pending passes for zeros, so that the rest is asked for in this round.
    if (page.size() != pageSize && !hasAsked)
      break;
    const std::size_t offset = address + done - start;
    const std::size_t size = std::min(pageSize - offset, buffer.size() - done);
    std::ranges::copy(page.substr(offset, size), &buffer[done]);
    done += size;
  }
  return done;
}

std::optional<Address> Inquiry::valueOf(llvm::StringRef variable) {
  llvm::StringRef text = outputOf({"frame apply level 0 -q _clew_output " + variable.str()});
  Address value = 0;
  if (!text.consume_front("0x") || text.consumeInteger(16, value))
    return std::nullopt;
  return value;
}

llvm::StringRef Inquiry::outputOf(llvm::ArrayRef<std::string> commands) {
  const std::string name = llvm::utohexstr(llvm::xxh3_64bits(llvm::join(commands, "\n")));
  const llvm::StringRef output =
      answer(name, [&](llvm::StringRef file) { script.capture(commands, file); });
  return answers.try_emplace(name + " as text", withoutMiRecords(output)).first->second;
}

} // namespace clew::gdb
