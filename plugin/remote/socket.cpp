#include "plugin/remote/socket.h"

#include "disasm/support/text.h"

#include <llvm/Support/Errno.h>

#include <array>
#include <cstring>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <thread>
#include <unistd.h>

namespace clew::remote {
namespace {

using llvm::sys::RetryAfterSignal;

constexpr std::chrono::milliseconds retryInterval{100};

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = 0;

  Endpoint(const void *address, socklen_t size) : size(size) {
    std::memcpy(&storage, address, size);
  }
  const sockaddr *address() const { return reinterpret_cast<const sockaddr *>(&storage); }
};
using Endpoints = llvm::Expected<std::vector<Endpoint>>;

llvm::Error systemError() { return llvm::errorCodeToError(llvm::errnoAsErrorCode()); }

Endpoints resolvePath(llvm::StringRef path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    return makeError("the socket's path is too long");
  llvm::copy(path, address.sun_path);
  return std::vector{Endpoint(&address, offsetof(sockaddr_un, sun_path) + path.size())};
}

Endpoints resolveAbstractName(llvm::StringRef name) { return resolvePath('\0' + name.str()); }

Endpoints resolveHostAndPort(llvm::StringRef text) {
  auto [host, port] = text.rtrim('/').rsplit(':');
  if (std::uint16_t number = 0; port.getAsInteger(10, number))
    return makeError("expected HOST:PORT");
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo *found = nullptr;
  std::string name = host.empty() ? "localhost" : host.trim("[]").str();
  if (int status = getaddrinfo(name.c_str(), port.str().c_str(), &hints, &found))
    return makeError(gai_strerror(status));
  std::vector<Endpoint> endpoints;
  for (const addrinfo *entry = found; entry != nullptr; entry = entry->ai_next)
    endpoints.emplace_back(entry->ai_addr, entry->ai_addrlen);
  freeaddrinfo(found);
  return endpoints;
}

struct Scheme {
  llvm::StringRef prefix;
  Endpoints (*resolve)(llvm::StringRef);
};
constexpr llvm::StringRef abstractPrefix = "unix-abstract-connect://";
constexpr std::array schemes{
    Scheme{"connect://", resolveHostAndPort}, Scheme{"tcp-connect://", resolveHostAndPort},
    Scheme{"unix-connect://", resolvePath}, Scheme{abstractPrefix, resolveAbstractName}};

const Scheme *findScheme(llvm::StringRef url) {
  const auto *found =
      llvm::find_if(schemes, [&](const Scheme &scheme) { return url.starts_with(scheme.prefix); });
  return found == schemes.end() ? nullptr : found;
}

/// Bounds `connect` as well as `send`.
void limitStalls(int descriptor, std::chrono::microseconds limit = Socket::usualStallLimit) {
  const timeval time{limit.count() / std::micro::den, limit.count() % std::micro::den};
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time);
}

} // namespace

bool isSocketUrl(llvm::StringRef url) { return findScheme(url) != nullptr; }

Socket::~Socket() {
  if (descriptor >= 0)
    close(descriptor);
}

llvm::Expected<std::pair<Socket, Socket>> Socket::makePair(std::chrono::microseconds stallLimit) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return systemError();
  for (const int end : ends)
    limitStalls(end, stallLimit);
  return std::pair(Socket(ends[0]), Socket(ends[1]));
}

llvm::Expected<Socket> Socket::connectTo(llvm::StringRef url, std::chrono::milliseconds patience) {
  const Scheme *scheme = findScheme(url);
  if (scheme == nullptr)
    return makeError("not a socket's URL");
  Endpoints endpoints = scheme->resolve(url.drop_front(scheme->prefix.size()));
  if (!endpoints)
    return endpoints.takeError();

  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    int cause = 0;
    for (const Endpoint &endpoint : *endpoints) {
      Socket socket(::socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
      if (socket.descriptor < 0) {
        cause = cause != 0 ? cause : errno;
        continue;
      }
      limitStalls(socket.descriptor);
      if (connect(socket.descriptor, endpoint.address(), endpoint.size) == 0) {
        // Each exchange is a few small writes, which Nagle's algorithm would hold back.
        const int on = 1;
        setsockopt(socket.descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        return socket;
      }
      cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    }
    if (cause == EINTR || std::chrono::steady_clock::now() >= deadline)
      return llvm::errorCodeToError({cause, std::generic_category()});
    std::this_thread::sleep_for(retryInterval);
  }
}

llvm::Error Socket::send(llvm::StringRef bytes) const {
  while (!bytes.empty()) {
    ssize_t sent =
        RetryAfterSignal(-1, ::send, descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0)
      return errno == EAGAIN ? llvm::createStringError(std::errc::timed_out, "stopped reading")
                             : makeError("closed the connection");
    bytes = bytes.drop_front(sent);
  }
  return llvm::Error::success();
}

void Socket::hangUp(const Socket &cancel) const {
  shutdown(descriptor, SHUT_WR);
  while (waitForAny({&cancel, this}) == this && !receive().empty()) {
  }
}

std::string Socket::receive() const {
  std::array<char, 16 << 10> buffer;
  ssize_t size = RetryAfterSignal(-1, ::recv, descriptor, buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

const Socket *Socket::waitForAny(llvm::ArrayRef<const Socket *> sockets) {
  llvm::SmallVector<pollfd> polled;
  for (const Socket *socket : sockets)
    polled.push_back({.fd = socket->descriptor, .events = POLLIN});
  RetryAfterSignal(-1, ::poll, polled.data(), polled.size(), -1);
  for (auto [socket, result] : llvm::zip(sockets, polled))
    if (result.revents != 0)
      return socket;
  return nullptr;
}

llvm::Expected<PrivateListener> PrivateListener::create() {
  Socket socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // Given no name, the kernel picks an unused abstract one.
  sockaddr_un address{.sun_family = AF_UNIX};
  auto *generic = reinterpret_cast<sockaddr *>(&address);
  socklen_t size = sizeof address;
  if (socket.descriptor < 0 || bind(socket.descriptor, generic, sizeof address.sun_family) != 0 ||
      listen(socket.descriptor, SOMAXCONN) != 0 ||
      getsockname(socket.descriptor, generic, &size) != 0)
    return systemError();
  llvm::StringRef name(address.sun_path, size - offsetof(sockaddr_un, sun_path));
  return PrivateListener(std::move(socket), (abstractPrefix + name.drop_front()).str());
}

std::optional<Socket> PrivateListener::accept(const Socket &cancel) const {
  while (Socket::waitForAny({&cancel, &socket}) == &socket) {
    Socket caller(accept4(socket.descriptor, nullptr, nullptr, SOCK_CLOEXEC));
    if (caller.descriptor < 0 && errno != EAGAIN && errno != ECONNABORTED && errno != EINTR)
      break;
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(caller.descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.pid == getpid()) {
      limitStalls(caller.descriptor);
      return caller;
    }
  }
  return std::nullopt;
}

} // namespace clew::remote
