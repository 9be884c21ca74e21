// What `plugin load` opens. It needs neither LLDB nor LLVM, so any LLDB can open it. The plugin
// itself would bring a second copy of both into the wrong one before it could say a word.

#include <cstdio>
#include <dlfcn.h>
#include <filesystem>

// The mangled name of `bool lldb::PluginInitialize(lldb::SBDebugger)`. The C++ ABI passes that
// class by address, so it can be handed on unseen.
#define ENTRY_POINT "_ZN4lldb16PluginInitializeENS_10SBDebuggerE"

namespace clew {

[[gnu::visibility("default")]] bool initialize(void *debugger) asm(ENTRY_POINT);

namespace {

const char *runningLldb() {
  void *getVersionString = dlsym(RTLD_DEFAULT, "_ZN4lldb10SBDebugger16GetVersionStringEv");
  return getVersionString ? reinterpret_cast<const char *(*)()>(getVersionString)()
                          : "another LLDB";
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
  if (!dlopen(CLEW_LLDB_SONAME, RTLD_LAZY | RTLD_NOLOAD)) {
    std::fprintf(stderr,
                 "error: clew: this plugin was built for LLDB " CLEW_LLDB_VERSION
                 " (" CLEW_LLDB_SONAME "), but this is %s\n"
                 "Run that LLDB, or build Clew for this one with -DCLEW_LLVM_VERSION=N or "
                 "-DLLVM_DIR=DIR.\n",
                 runningLldb());
    return false;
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
