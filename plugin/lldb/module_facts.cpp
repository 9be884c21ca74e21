#include "plugin/lldb/module_facts.h"

#include "disasm/support/text.h"

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBProcess.h>

#include <array>
#include <climits>

namespace clew {
namespace {

void addSizes(lldb::SBSection section, SectionSizes &sizes) {
  sizes.hasThreadLocals |= llvm::StringRef(section.GetName()).starts_with("PT_TLS");
  sizes.isPe |= llvm::StringRef(section.GetName()) == "PECOFF header";
  const std::size_t children = section.GetNumSubSections();
  for (std::size_t i = 0; i < children; ++i)
    addSizes(section.GetSubSectionAtIndex(i), sizes);
  if (children == 0 && (section.GetPermissions() & lldb::ePermissionsExecutable) != 0)
    sizes.code += section.GetByteSize();
  else if (section.GetSectionType() == lldb::eSectionTypeEHFrame ||
           llvm::StringRef(section.GetName()) == ".pdata")
    sizes.ehFrame += section.GetFileByteSize();
  else if (section.GetSectionType() == lldb::eSectionTypeDWARFDebugFrame)
    sizes.debugFrame += section.GetFileByteSize();
  else if (section.GetSectionType() == lldb::eSectionTypeELFSymbolTable)
    sizes.symbolTable += section.GetFileByteSize();
  else if (section.GetSectionType() == lldb::eSectionTypeDWARFDebugInfo)
    sizes.hasDebugInfo = true;
  else if (llvm::StringRef(section.GetName()) == ".rodata")
    sizes.constants += section.GetFileByteSize();
}

} // namespace

std::string pathOf(const lldb::SBFileSpec &file) {
  std::array<char, PATH_MAX> path{};
  file.GetPath(path.data(), path.size());
  return path.data();
}

std::optional<FileStamp> stampOf(const std::string &path) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status))
    return std::nullopt;
  return FileStamp(status.getUniqueID(), status.getLastModificationTime(), status.getSize());
}

std::string nameOf(const lldb::SBModule &module) {
  return printable(llvm::StringRef(module.GetFileSpec().GetFilename()));
}

std::string separateSymbolFile(const lldb::SBModule &module) {
  const std::string path = pathOf(module.GetSymbolFileSpec());
  return path == pathOf(module.GetFileSpec()) ? "" : path;
}

std::vector<lldb::SBModule> modulesOf(const lldb::SBTarget &target) {
  std::vector<lldb::SBModule> modules(target.GetNumModules());
  for (std::size_t i = 0; i < modules.size(); ++i)
    modules[i] = lldb::SBTarget(target).GetModuleAtIndex(i);
  std::erase_if(modules, [](const lldb::SBModule &module) {
    return llvm::StringRef(module.GetFileSpec().GetFilename()) == memoryModuleName;
  });
  return modules;
}

std::optional<Address> loadBias(lldb::SBTarget target, lldb::SBModule module) {
  for (std::size_t i = 0; i < module.GetNumSections(); ++i) {
    lldb::SBSection section = module.GetSectionAtIndex(i);
    if (const Address loaded = section.GetLoadAddress(target); loaded != LLDB_INVALID_ADDRESS)
      return loaded - section.GetFileAddress();
  }
  return std::nullopt;
}

bool hasLiveProcess(lldb::SBTarget target) {
  const lldb::StateType state = target.GetProcess().GetState();
  return state != lldb::eStateInvalid && state != lldb::eStateUnloaded &&
         state != lldb::eStateExited && state != lldb::eStateDetached;
}

bool isRunning(lldb::SBTarget target) {
  return lldb::SBDebugger::StateIsRunningState(target.GetProcess().GetState());
}

SectionSizes sectionSizes(lldb::SBModule module) {
  SectionSizes sizes;
  for (std::size_t i = 0, count = module.GetNumSections(); i < count; ++i)
    addSizes(module.GetSectionAtIndex(i), sizes);
  return sizes;
}

} // namespace clew
