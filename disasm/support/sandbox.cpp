#include "disasm/support/sandbox.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Errno.h>

#include <csignal>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace clew {
namespace {

constexpr std::uint64_t maxMessageBytes = std::uint64_t{8} << 30;

template <class Byte, class Call>
bool transferAll(Call call, int socket, Byte *bytes, std::size_t size) {
  for (ssize_t count = 0; size != 0; bytes += count, size -= count) {
    count = llvm::sys::RetryAfterSignal(-1, call, socket, bytes, size, MSG_NOSIGNAL);
    if (count <= 0)
      return false;
  }
  return true;
}

bool sendMessage(int socket, const std::string &bytes) {
  const std::uint64_t size = bytes.size();
  return transferAll(send, socket, reinterpret_cast<const char *>(&size), sizeof size) &&
         transferAll(send, socket, bytes.data(), size);
}

std::optional<Message> receiveMessage(int socket) {
  std::uint64_t size = 0;
  if (!transferAll(recv, socket, reinterpret_cast<char *>(&size), sizeof size) ||
      size > maxMessageBytes)
    return std::nullopt;
  std::string bytes(size, '\0');
  if (!transferAll(recv, socket, bytes.data(), size))
    return std::nullopt;
  return Message(std::move(bytes));
}

} // namespace

Message &Message::add(std::uint64_t number) {
  bytes.append(reinterpret_cast<const char *>(&number), sizeof number);
  return *this;
}

Message &Message::add(llvm::StringRef text) {
  add(text.size());
  bytes += text;
  return *this;
}

std::uint64_t Message::takeNumber() {
  std::uint64_t number = 0;
  llvm::copy(llvm::StringRef(bytes).substr(taken, sizeof number),
             reinterpret_cast<char *>(&number));
  taken += sizeof number;
  return number;
}

llvm::StringRef Message::takeText() {
  const std::uint64_t size = takeNumber();
  const llvm::StringRef text = llvm::StringRef(bytes).substr(taken, size);
  taken += text.size();
  return text;
}

Sandbox::Sandbox(const Server &server, std::chrono::milliseconds patience) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return;
  child = fork();
  if (child == 0)
    serve(ends[1], server);
  close(ends[1]);
  socket = ends[0];
  const timeval limit{patience.count() / 1000, patience.count() % 1000 * 1000};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

Sandbox::~Sandbox() { stop(); }

void Sandbox::serve(int socket, const Server &server) {
  // The host's handlers would print a crash report, and Ctrl-C is for the host alone.
  for (int number = 1; number < NSIG; ++number)
    std::signal(number, SIG_DFL);
  setpgid(0, 0);
  prctl(PR_SET_DUMPABLE, 0);
  dup2(socket, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  // An exception must not unwind into the copy of the host's own frames.
  [&]() noexcept {
    while (std::optional<Message> question = receiveMessage(STDIN_FILENO)) {
      Message answer;
      server(*question, answer);
      sendMessage(STDIN_FILENO, answer.contents());
    }
  }();
  _exit(0);
}

void Sandbox::stop() {
  if (socket >= 0)
    close(std::exchange(socket, -1));
  // If the host has reaped the child, its number may be another's by now.
  if (child > 0 && waitpid(child, nullptr, WNOHANG) == 0) {
    kill(child, SIGKILL);
    llvm::sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);
  }
  child = -1;
}

std::optional<Message> Sandbox::ask(const Message &question) {
  const std::scoped_lock lock(mutex);
  std::optional<Message> answer;
  if (socket >= 0 && sendMessage(socket, question.contents()))
    answer = receiveMessage(socket);
  if (!answer)
    stop();
  return answer;
}

} // namespace clew
