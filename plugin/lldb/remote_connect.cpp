#include "plugin/lldb/remote_connect.h"

#include "disasm/support/files.h"
#include "disasm/support/text.h"
#include "plugin/lldb/module_facts.h"
#include "plugin/remote/core_stub.h"
#include "plugin/remote/register_description.h"
#include "plugin/remote/relay.h"
#include "unwinders/process/dump_file.h"

#include <lldb/API/SBFile.h>
#include <lldb/API/SBProcess.h>
#include <llvm/Object/Minidump.h>
#include <llvm/TargetParser/Triple.h>

namespace clew {
namespace {

/// As long as LLDB itself waits for a stub to start.
constexpr std::chrono::seconds patience{5};

/// Removes the option that names a core, in any of its spellings, and returns the core's path.
std::string takeCoreOption(std::vector<llvm::StringRef> &words) {
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    auto [name, value] = word->split('=');
    const bool isLong = name.size() > 2 && llvm::StringRef("--core").starts_with(name);
    if (!isLong && !word->starts_with("-c"))
      continue;
    if (!isLong)
      value = word->drop_front(2);
    auto end = word + 1;
    if (value.empty() && end != words.end())
      value = *end++;
    words.erase(word, end);
    return pathOf(lldb::SBFileSpec(value.str().c_str(), /*resolve=*/true));
  }
  return "";
}

bool isMinidumpThatLldbRefuses(const std::string &path) {
  // Breakpad's numbers for MIPS32, MIPS64, RV32 and RV64.
  constexpr std::array<unsigned, 4> cpus{1, 0x8004, 0x8005, 0x8006};
  const auto file = llvm::expectedToOptional(readFile(path, Access::Map));
  const auto dump =
      file ? llvm::expectedToOptional(llvm::object::MinidumpFile::create(**file)) : std::nullopt;
  if (!dump)
    return false;
  auto system = (*dump)->getSystemInfo();
  return !llvm::errorToBool(system.takeError()) &&
         llvm::is_contained(cpus, static_cast<unsigned>(system->ProcessorArch.value()));
}

auto servedTripleOf(const std::string &path) {
  const auto outline = llvm::expectedToOptional(ElfFile::open(path));
  return outline ? remote::tripleIfServed(*outline) : std::nullopt;
}

} // namespace

bool RemoteConnector::mustServe(const std::string &path) {
  return servedTripleOf(path) || isMinidumpThatLldbRefuses(path);
}

llvm::Error RemoteConnector::serve(const std::string &path) {
  const auto triple = servedTripleOf(path);
  return triple ? connectToCore(path, *triple) : connectToMinidump(path);
}

bool RemoteConnector::connect(llvm::ArrayRef<llvm::StringRef> arguments) {
  std::erase_if(bridges, [](const auto &bridge) { return bridge->hasEnded(); });

  lldb::SBTarget target = debugger.GetSelectedTarget();
  std::optional<std::string> description;
  if (remote::lldbLacksRegisters(target.GetTriple()))
    description = remote::describeRegisters(target.GetTriple());
  if (const llvm::Triple triple{llvm::StringRef(target.GetTriple())};
      triple.isOSWindows() && triple.isX86())
    description.emplace();
  const auto *url = llvm::find_if(arguments, remote::isSocketUrl);
  // LLDB refuses a second process, and trying would use up the stub's one connection.
  const lldb::StateType state = target.GetProcess().GetState();
  const bool isBusy =
      state != lldb::eStateInvalid && state != lldb::eStateExited && state != lldb::eStateDetached;
  if (!description || url == arguments.end() || isBusy)
    return false;

  // A hook cannot make its command fail, so an unreachable stub is left for LLDB to report.
  auto giveUp = [&](llvm::Error error) {
    printWarning(debugger, "cannot bridge to the stub: " + llvm::toString(std::move(error)));
    return false;
  };
  llvm::Expected<remote::Socket> stub = remote::Socket::connectTo(*url, patience);
  if (!stub)
    return giveUp(stub.takeError());
  auto bridge =
      remote::PrivateServer::start(remote::relayTo(std::move(*stub), std::move(*description)));
  if (!bridge)
    return giveUp(bridge.takeError());

  std::string command = "process connect";
  for (const llvm::StringRef &argument : arguments)
    command += " " + clew::quoted(&argument == url ? llvm::StringRef((*bridge)->url()) : argument);
  lldb::SBCommandReturnObject result = runUnhooked(debugger, command);
  if (result.Succeeded())
    bridges.push_back(std::move(*bridge));
  else if (const std::string cause = (*bridge)->failure(); !cause.empty())
    result.SetError(cause.c_str());
  show(debugger, result);
  return true;
}

bool RemoteConnector::openCore(llvm::ArrayRef<llvm::StringRef> arguments,
                               llvm::function_ref<void(const lldb::SBTarget &)> prepare) {
  std::vector<llvm::StringRef> rest = arguments;
  const std::string path = takeCoreOption(rest);
  if (!mustServe(path))
    return false;

  lldb::SBCommandReturnObject result;
  if (rest.empty()) {
    result.SetError("name the program too: target create PROGRAM --core CORE");
  } else {
    result = runUnhooked(debugger,
                         "target create " + llvm::join(llvm::map_range(rest, clew::quoted), " "));
  }
  show(debugger, result);
  if (!result.Succeeded())
    return true;
  prepare(debugger.GetSelectedTarget());
  if (llvm::Error error = serve(path)) {
    result.Clear();
    result.SetError(printable(llvm::toString(std::move(error))).c_str());
    show(debugger, result);
  }
  return true;
}

llvm::Error RemoteConnector::connectToCore(const std::string &path, llvm::StringRef triple) {
  // LLDB finds the libraries itself, by its own settings.
  auto file = readFile(path, Access::Map);
  auto core = file ? CoreFile::open(std::move(*file), path,
                                    pathOf(debugger.GetSelectedTarget().GetExecutable()), {})
                   : file.takeError();
  if (!core)
    return core.takeError();
  return connectTo(remote::serveCore(std::move(*core), triple));
}

llvm::Error RemoteConnector::connectToMinidump(const std::string &path) {
  lldb::SBTarget target = debugger.GetSelectedTarget();
  auto file = readDumpFile(path);
  auto dump = file ? openDump(std::move(*file), path, pathOf(target.GetExecutable()), {})
                   : file.takeError();
  if (!dump)
    return dump.takeError();
  // It has no list of the loader's for LLDB to read.
  const std::vector<LoadedModule> modules = (*dump)->modules;
  if (llvm::Error error = connectTo(remote::serveMinidump(std::move(*dump), target.GetTriple())))
    return error;
  // The cache reads whole lines, and a dumped stack may start within one.
  runUnhooked(debugger, "settings set target.process.disable-memory-cache true", target);
  for (const LoadedModule &loaded : modules) {
    lldb::SBModule module = target.GetModuleAtIndex(0);
    if (!loaded.isProgram)
      module = target.AddModule(
          (loaded.state == LoadedModule::State::Found ? loaded.path : loaded.name).c_str(), nullptr,
          llvm::toHex(loaded.buildId).c_str());
    if (module.IsValid())
      target.SetModuleLoadAddress(module, loaded.bias);
  }
  return llvm::Error::success();
}

llvm::Error RemoteConnector::connectTo(remote::PrivateServer::Session session) {
  auto stub = remote::PrivateServer::start(std::move(session));
  if (!stub)
    return stub.takeError();
  show(debugger, runUnhooked(debugger, "process connect --plugin gdb-remote " +
                                           clew::quoted((*stub)->url())));
  bridges.push_back(std::move(*stub));
  return llvm::Error::success();
}

} // namespace clew
