#include "plugin/lldb/symbol_files.h"

#include "disasm/support/text.h"
#include "plugin/lldb/address_breakpoints.h"
#include "plugin/lldb/command_hooks.h"
#include "plugin/lldb/module_facts.h"

#include <lldb/API/SBModuleSpec.h>

#include <atomic>

namespace clew {
namespace {

lldb::SBModule loadAfresh(lldb::SBModule module, const std::string &file,
                          const std::string &symbolFile) {
  lldb::SBModuleSpec spec;
  spec.SetFileSpec(lldb::SBFileSpec(file.c_str(), /*resolve=*/false));
  // Sections may tell LLDB more of the system than it knew without them.
  if (file == pathOf(module.GetFileSpec()) && !symbolFile.empty())
    spec.SetTriple(module.GetTriple());
  if (!symbolFile.empty())
    spec.SetSymbolFileSpec(lldb::SBFileSpec(symbolFile.c_str(), /*resolve=*/false));
  // LLDB hands back any module that it has for the file, unless the platform's path differs.
  static std::atomic<unsigned> reloads = 0;
  const std::string unused = "/clew/reload/" + std::to_string(++reloads);
  spec.SetPlatformFileSpec(lldb::SBFileSpec(unused.c_str(), /*resolve=*/false));
  lldb::SBModule fresh(spec);
  fresh.SetPlatformFileSpec(module.GetPlatformFileSpec());
  if (lldb::SBFileSpec installed = module.GetRemoteInstallFileSpec(); installed.IsValid())
    fresh.SetRemoteInstallFileSpec(installed);
  return fresh;
}

} // namespace

bool addSymbolFile(const lldb::SBTarget &target, const lldb::SBModule &module,
                   const std::string &path) {
  runUnhooked(target.GetDebugger(), "target symbols add " + quoted(path), target);
  return separateSymbolFile(module) == path;
}

llvm::Expected<lldb::SBModule> reloadModule(lldb::SBTarget target, const lldb::SBModule &module,
                                            const std::string &file, const std::string &symbolFile,
                                            const std::string &primer) {
  lldb::SBModule fresh = loadAfresh(module, file, primer.empty() ? symbolFile : primer);
  if (!fresh.IsValid() || fresh == module)
    return makeError("LLDB could not load it again");
  if (!primer.empty()) {
    // In the user's target, breakpoints would be resolved meanwhile, with no lines.
    lldb::SBDebugger aside = lldb::SBDebugger::Create(/*source_init_files=*/false);
    lldb::SBTarget holder = aside.CreateTargetWithFileAndTargetTriple("", fresh.GetTriple());
    fresh.GetNumSymbols();
    holder.AddModule(fresh);
    addSymbolFile(holder, fresh, symbolFile);
    holder.RemoveModule(fresh);
    lldb::SBDebugger::Destroy(aside);
  }
  // The symbol file must be read before anything makes LLDB look for unwind tables.
  if (separateSymbolFile(fresh) != symbolFile && !symbolFile.empty())
    return makeError("LLDB did not accept " + printable(symbolFile));

  // LLDB takes the first module for a position-independent program, and can only append.
  std::vector<lldb::SBModule> moved = modulesOf(target);
  if (moved.empty() || moved.front() != module)
    moved = {module};
  std::vector<std::optional<Address>> biases;
  biases.reserve(moved.size());
  for (const lldb::SBModule &old : moved) {
    biases.push_back(loadBias(target, old));
    target.RemoveModule(old);
  }
  moved.front() = fresh;
  for (auto [added, bias] : llvm::zip(moved, biases)) {
    target.AddModule(added);
    if (bias)
      target.SetModuleLoadAddress(added, *bias);
  }
  moveAddressBreakpoints(target, module, fresh);
  return fresh;
}

} // namespace clew
