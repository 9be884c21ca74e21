// Loads a plugin as LLDB does, and claims to be a version of it that Clew was not built for.
#include <cstdio>
#include <dlfcn.h>

namespace lldb {
struct SBDebugger {
  static const char *GetVersionString();
};
const char *SBDebugger::GetVersionString() { return "lldb version 3.1.4"; }
} // namespace lldb

int main(int, char **argv) {
  void *entry = dlsym(dlopen(argv[1], RTLD_NOW), "_ZN4lldb16PluginInitializeENS_10SBDebuggerE");
  lldb::SBDebugger debugger;
  std::puts(reinterpret_cast<bool (*)(void *)>(entry)(&debugger) ? "loaded" : "refused");
}
