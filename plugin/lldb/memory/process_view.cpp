#include "plugin/lldb/memory/process_view.h"

#include "disasm/cpus/registry.h"
#include "disasm/formats/elf/elf_reader.h"
#include "disasm/isa/microcontroller.h"
#include "plugin/lldb/memory/mapped_module.h"
#include "plugin/lldb/module_facts.h"

#include <lldb/API/SBMemoryRegionInfo.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBValue.h>
#include <llvm/Support/FileSystem.h>

namespace clew {
namespace {

/// Every frame of every step asks, so the file is read only when it has changed.
std::optional<CodeFormat> formatOfProgram(lldb::SBTarget target) {
  thread_local std::optional<FileStamp> lastRead;
  thread_local std::optional<CodeFormat> found;
  const std::string path = pathOf(target.GetExecutable());
  const std::optional<FileStamp> file = stampOf(path);
  if (!file)
    return std::nullopt;
  if (std::exchange(lastRead, file) != file) {
    found.reset();
    if (const std::optional<CodeFormat> format = codeFormatOf(path))
      found.emplace(*format);
  }
  return found;
}

} // namespace

std::optional<std::uint64_t> readRegister(lldb::SBFrame frame, const std::string &name) {
  lldb::SBError error;
  const std::uint64_t value = frame.FindRegister(name.c_str()).GetValueAsUnsigned(error);
  return error.Success() ? std::optional(value) : std::nullopt;
}

SystemRegisters systemRegistersOf(const lldb::SBThread &thread) {
  return [frame = lldb::SBThread(thread).GetFrameAtIndex(0)](llvm::StringRef name) {
    return readRegister(frame, name.str());
  };
}

std::size_t LldbProcess::read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const {
  lldb::SBError error;
  if (const std::size_t size =
          target.GetProcess().ReadMemory(address, bytes.data(), bytes.size(), error))
    return size;
  // A core has no code, but the module's file does.
  return isInCodeSection(address) ? target.ReadMemory(target.ResolveLoadAddress(address),
                                                      bytes.data(), bytes.size(), error)
                                  : 0;
}

bool LldbProcess::mayBeCode(Address address) const {
  // To tell a region, lldb-server reads the whole map of the process again after each stop.
  if (isInCodeSection(address))
    return true;
  lldb::SBMemoryRegionInfo region;
  return target.GetProcess().GetMemoryRegionInfo(address, region).Fail() || region.IsExecutable() ||
         !region.IsReadable();
}

bool LldbProcess::isKnownCode(Address address) const {
  return target.ResolveLoadAddress(address).GetModule().IsValid() || readPointer(address);
}

bool LldbProcess::isInCodeSection(Address address) const {
  lldb::SBAddress resolved = target.ResolveLoadAddress(address);
  return (resolved.GetSection().GetPermissions() & lldb::ePermissionsExecutable) != 0 &&
         nameOf(resolved.GetModule()) != memoryModuleName;
}

std::optional<LldbProcess> memoryOf(lldb::SBTarget target) {
  const llvm::Triple triple{llvm::StringRef(target.GetTriple())};
  const Architecture *abi = findArchitecture(triple);
  if (!abi || !hasLiveProcess(target))
    return std::nullopt;
  // LLDB's triple tells neither firmware from a program, nor MIPS16e from microMIPS.
  if (const std::optional<CodeFormat> own =
          abi->hasModeBit ? formatOfProgram(target) : std::nullopt;
      own && own->architecture.elfMachine == abi->elfMachine)
    return LldbProcess(*own, target);
  return LldbProcess({*abi, !triple.isLittleEndian()}, target);
}

FrameAddress addressOf(const lldb::SBFrame &frame) {
  lldb::SBThread thread = frame.GetThread();
  // Frames that are inlined into this one share its pc.
  std::uint32_t index = frame.GetFrameID();
  while (index != 0 && thread.GetFrameAtIndex(index - 1).IsInlined())
    --index;
  if (index == 0)
    return {frame.GetPC()};
  const std::optional<LldbProcess> memory = memoryOf(thread.GetProcess().GetTarget());
  const Address callee = thread.GetFrameAtIndex(index - 1).GetPC();
  // No trap's handler is in a process, and looking for one is slow.
  const bool isBare =
      !llvm::StringRef(thread.GetProcess().GetTarget().GetTriple()).contains("linux");
  return {frame.GetPC(), !memory || !(isTrampoline(*memory, callee) ||
                                      (isBare && isInTrapHandler(*memory, callee)))};
}

lldb::SBAddress ruleAddress(const lldb::SBFrame &frame) {
  lldb::SBTarget target = frame.GetThread().GetProcess().GetTarget();
  const std::optional<LldbProcess> memory = memoryOf(target);
  FrameAddress address = addressOf(frame);
  address.isReturnAddress =
      address.isReturnAddress && !(memory && isTrampoline(*memory, address.pc));
  return target.ResolveLoadAddress(address.inside());
}

FrameSite siteOf(const lldb::SBFrame &frame, const Memory &memory) {
  const Architecture &abi = memory.architecture;
  FrameSite site{addressOf(frame)};
  site.pc = abi.codeAddress(site.pc).address;
  site.mayBeCode = memory.mayBeCode(site.inside());
  site.readRegister = [frame, &abi](Register reg) {
    return readRegister(frame, abi.registers[reg].name);
  };
  // LLDB takes the mode bit off every pc. Only in the innermost frame can it be had elsewhere.
  constexpr std::uint64_t thumbBit = 0x20;
  if (abi.microcontroller)
    site.mode = Mode::Compressed;
  else if (abi.hasModeBit && frame.GetFrameID() == 0)
    if (const std::optional<std::uint64_t> status = readRegister(frame, "cpsr"))
      site.mode = (*status & thumbBit) != 0 ? Mode::Compressed : Mode::Standard;
  return site;
}

} // namespace clew
