#include "plugin/lldb/memory/process_view.h"

#include "disasm/image/elf_reader.h"
#include "disasm/microcontroller.h"
#include "plugin/lldb/module_facts.h"

#include <lldb/API/SBMemoryRegionInfo.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBValue.h>
#include <llvm/Support/FileSystem.h>

namespace clew {
namespace {

/// Every frame of every step asks, so the file is read only when it has changed.
const Architecture *firmwareArchitectureOf(lldb::SBTarget target) {
  namespace fs = llvm::sys::fs;
  thread_local std::tuple<fs::UniqueID, llvm::sys::TimePoint<>, std::uint64_t> lastRead{};
  thread_local const Architecture *found = nullptr;
  const std::string path = pathOf(target.GetExecutable());
  fs::file_status status;
  if (fs::status(path, status))
    return nullptr;
  const std::tuple file(status.getUniqueID(), status.getLastModificationTime(), status.getSize());
  if (std::exchange(lastRead, file) != file)
    found = architectureIfFirmware(path);
  return found;
}

} // namespace

std::optional<std::uint64_t> readRegister(lldb::SBFrame frame, const std::string &name) {
  lldb::SBError error;
  const std::uint64_t value = frame.FindRegister(name.c_str()).GetValueAsUnsigned(error);
  return error.Success() ? std::optional(value) : std::nullopt;
}

std::optional<TargetMemory> memoryOf(lldb::SBTarget target) {
  const llvm::Triple triple{llvm::StringRef(target.GetTriple())};
  const Architecture *abi = findArchitecture(triple);
  if (!abi || !hasLiveProcess(target))
    return std::nullopt;
  // LLDB's triple for firmware is that of any other ARM program.
  if (abi->hasModeBit)
    if (const Architecture *own = firmwareArchitectureOf(target))
      abi = own;
  const auto read = [process = target.GetProcess()](
                        Address address, llvm::MutableArrayRef<std::uint8_t> buffer) mutable {
    lldb::SBError error;
    return process.ReadMemory(address, buffer.data(), buffer.size(), error);
  };
  TargetMemory memory{*abi, !triple.isLittleEndian(), read};
  memory.mayBeCode = std::bind_front(mayBeCode, target.GetProcess());
  return memory;
}

bool hasExactPc(const lldb::SBFrame &frame) {
  lldb::SBThread thread = frame.GetThread();
  // Frames that are inlined into this one share its pc.
  std::uint32_t index = frame.GetFrameID();
  while (index != 0 && thread.GetFrameAtIndex(index - 1).IsInlined())
    --index;
  if (index == 0)
    return true;
  const std::optional<TargetMemory> memory = memoryOf(thread.GetProcess().GetTarget());
  return memory && isTrampoline(*memory, thread.GetFrameAtIndex(index - 1).GetPC());
}

lldb::SBAddress ruleAddress(const lldb::SBFrame &frame) {
  lldb::SBTarget target = frame.GetThread().GetProcess().GetTarget();
  const std::optional<TargetMemory> memory = memoryOf(target);
  const Address pc = frame.GetPC();
  const bool isExact = hasExactPc(frame) || (memory && isTrampoline(*memory, pc));
  return target.ResolveLoadAddress(isExact ? pc : pc - 1);
}

FrameSite siteOf(const lldb::SBFrame &frame, const Architecture &abi) {
  FrameSite site{.pc = abi.codeAddress(frame.GetPC()).address,
                 .isReturnAddress = !hasExactPc(frame)};
  site.mayBeCode = mayBeCode(frame.GetThread().GetProcess(), site.pc - site.isReturnAddress);
  site.readRegister = [frame, &abi](Register reg) {
    return readRegister(frame, abi.registers[reg].name);
  };
  // LLDB takes the mode bit off every pc. Only in the innermost frame can it be had elsewhere.
  constexpr std::uint64_t thumbBit = 0x20;
  if (microcontrollerOf(abi))
    site.mode = Mode::Compressed;
  else if (abi.hasModeBit && frame.GetFrameID() == 0)
    if (const std::optional<std::uint64_t> status = readRegister(frame, "cpsr"))
      site.mode = (*status & thumbBit) != 0 ? Mode::Compressed : Mode::Standard;
  return site;
}

std::optional<Address> valueAt(const Location &place, Address cfa, const TargetMemory &memory,
                               const FrameSite &site) {
  if (place.kind == Location::Kind::Lost)
    return std::nullopt;
  const std::optional<Address> base =
      place.kind == Location::Kind::AtCfa ? cfa : site.readRegister(place.base);
  if (!base || place.kind == Location::Kind::InRegister)
    return base;
  return memory.readPointer(*base + place.offset);
}

bool mayBeCode(lldb::SBProcess process, Address address) {
  lldb::SBMemoryRegionInfo region;
  return process.GetMemoryRegionInfo(address, region).Fail() || region.IsExecutable() ||
         !region.IsReadable();
}

} // namespace clew
