// What `plugin load` opens. It uses nothing of LLDB's, so any LLDB can open it, and be told that it
// is too old for the plugin itself.

#include <charconv>
#include <cstdio>
#include <dlfcn.h>
#include <filesystem>

// The mangled name of `bool lldb::PluginInitialize(lldb::SBDebugger)`. The C++ ABI passes that
// class by address, so it can be handed on unseen.
#define ENTRY_POINT "_ZN4lldb16PluginInitializeENS_10SBDebuggerE"

namespace clew {

[[gnu::visibility("default")]] bool initialize(void *debugger) asm(ENTRY_POINT);

namespace {

constexpr unsigned oldestLldb = 19;

/// An editor may have opened LLDB privately. `caller` is an address in it.
void exposeLldb(void *caller) {
  if (Dl_info host{}; dladdr(caller, &host) != 0)
    dlopen(host.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

std::string runningLldb() {
  void *getVersionString = dlsym(RTLD_DEFAULT, "_ZN4lldb10SBDebugger16GetVersionStringEv");
  const std::string text = getVersionString
                               ? reinterpret_cast<const char *(*)()>(getVersionString)()
                               : "another debugger";
  return text.substr(0, text.find('\n'));
}

/// Follows links, since people link to a plugin from LLDB's own plugin folder.
std::filesystem::path pluginPath() {
  Dl_info self{};
  dladdr(reinterpret_cast<void *>(&pluginPath), &self);
  std::error_code unreadable;
  return std::filesystem::canonical(self.dli_fname, unreadable).parent_path() / CLEW_PLUGIN;
}

} // namespace

bool initialize(void *debugger) {
  exposeLldb(__builtin_return_address(0));
  constexpr std::string_view beforeNumber = "lldb version ";
  const std::string host = runningLldb();
  if (unsigned major = 0;
      !host.starts_with(beforeNumber) ||
      std::from_chars(&host[beforeNumber.size()], &host[host.size()], major).ec != std::errc() ||
      major < oldestLldb) {
    std::fprintf(stderr, "warning: clew: not loaded: it needs LLDB %u or later, and this is %s\n",
                 oldestLldb, host.c_str());
    // LLDB would add an error of its own to a refusal.
    return true;
  }
  void *plugin = dlopen(pluginPath().c_str(), RTLD_LAZY);
  void *entryPoint = plugin ? dlsym(plugin, ENTRY_POINT) : nullptr;
  if (!entryPoint) {
    std::fprintf(stderr, "error: clew: %s\n", dlerror());
    return false;
  }
  return reinterpret_cast<decltype(&initialize)>(entryPoint)(debugger);
}

} // namespace clew
