// Stream sockets that are safe inside someone's debugger: no SIGPIPE, no wait that another thread
// cannot end, and no listener that another process can use. LLVM's raw_socket_stream has no TCP,
// and makes a failed write fatal.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

#include <chrono>
#include <string>
#include <utility>

namespace clew::remote {

/// Whether connectTo knows this URL's scheme.
bool isSocketUrl(llvm::StringRef url);

class Socket {
public:
  static constexpr std::chrono::seconds usualStallLimit{10};

  explicit Socket(int descriptor = -1) : descriptor(descriptor) {}
  Socket(Socket &&other) noexcept : descriptor(std::exchange(other.descriptor, -1)) {}
  Socket &operator=(Socket &&other) noexcept {
    std::swap(descriptor, other.descriptor);
    return *this;
  }
  ~Socket();

  static llvm::Expected<std::pair<Socket, Socket>>
  makePair(std::chrono::microseconds stallLimit = usualStallLimit);

  /// Takes LLDB's URLs: `connect://HOST:PORT`, `tcp-connect://HOST:PORT`, `unix-connect://PATH` and
  /// `unix-abstract-connect://NAME`. Keeps trying for `patience`, as the stub may still be
  /// starting.
  static llvm::Expected<Socket> connectTo(llvm::StringRef url, std::chrono::milliseconds patience);

  /// Fails if the peer has gone or, with the code `timed_out`, takes nothing for the stall limit.
  llvm::Error send(llvm::StringRef bytes) const;
  /// Waits for some bytes. Returns none once the peer has gone.
  std::string receive() const;
  /// Ends the peer's input, and drops what it sends until it has gone or `cancel` becomes readable.
  void hangUp(const Socket &cancel) const;

  /// Waits until one of `sockets` has bytes, a caller or a closed peer, and returns the first such.
  /// Null if the system cannot wait.
  static const Socket *waitForAny(llvm::ArrayRef<const Socket *> sockets);

private:
  friend class PrivateListener;
  int descriptor;
};

/// A listener that admits only this process. It is in the abstract namespace, so there is no file
/// to protect or to leave behind.
class PrivateListener {
public:
  static llvm::Expected<PrivateListener> create();

  const std::string &url() const { return address; }
  /// Waits for this process to connect. Gives up when `cancel` becomes readable.
  std::optional<Socket> accept(const Socket &cancel) const;

private:
  PrivateListener(Socket socket, std::string address)
      : socket(std::move(socket)), address(std::move(address)) {}

  Socket socket;
  std::string address;
};

} // namespace clew::remote
