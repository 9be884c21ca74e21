// LLVM's readers of debug information crash or hang on many kinds of damage, and Clew's host must
// not. So they run in a child process, which gets a copy of the host's memory and none of its
// files.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <sys/types.h>

namespace clew {

/// Numbers and strings, taken in the order in which they were added. Past the end they are empty.
class Message {
public:
  Message() = default;
  explicit Message(std::string bytes) : bytes(std::move(bytes)) {}

  Message &add(std::uint64_t number);
  Message &add(llvm::StringRef text);
  std::uint64_t takeNumber();
  llvm::StringRef takeText();
  bool atEnd() const { return taken >= bytes.size(); }
  const std::string &contents() const { return bytes; }

private:
  std::string bytes;
  std::uint64_t taken = 0;
};

class Sandbox {
public:
  /// It runs in the child, so only its answers reach the host. What it keeps lasts between them.
  using Server = std::function<void(Message &question, Message &answer)>;

  explicit Sandbox(const Server &server,
                   std::chrono::milliseconds patience = std::chrono::minutes(1));
  Sandbox(const Sandbox &) = delete;
  Sandbox &operator=(const Sandbox &) = delete;
  ~Sandbox();

  /// Nothing once the child has crashed or run out of time, or if it could not be started.
  std::optional<Message> ask(const Message &question = {});
  bool hasFailed() const { return socket < 0; }

private:
  [[noreturn]] static void serve(int socket, const Server &server);
  void stop();

  std::mutex mutex;
  pid_t child = -1;
  int socket = -1;
};

} // namespace clew
