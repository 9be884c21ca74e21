// The bridge between a debugger and a stub that may not describe its registers. A stub like QEMU's
// takes only one connection, so it cannot be asked beforehand: the relay sits in between, passes
// everything on, and supplies a description only once the stub has turned out to have none.
#pragma once

#include "plugin/remote/private_server.h"

namespace clew::remote {

/// A session that relays to `stub`. `description` is the `target.xml` to fall back on. With none,
/// the stub is a Windows program's, and the relay is there for trap_breakpoints.h.
PrivateServer::Session relayTo(Socket stub, std::string description);

} // namespace clew::remote
