#include "plugin/lldb/step/loaded_code.h"

#include "disasm/support/text.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBValue.h>

namespace clew {

llvm::Expected<std::shared_ptr<Module>> LoadedCode::open(const lldb::SBTarget &target,
                                                         const lldb::SBModule &module) {
  for (const auto &[known, code] : modules)
    if (known == module && code)
      return code;
  auto files = session.recordOf(target, module).openFiles();
  auto code = files ? std::make_shared<Module>(std::move(*files)) : nullptr;
  modules.emplace_back(module, code);
  if (!files)
    return makeError(nameOf(module) + ": " + llvm::toString(files.takeError()));
  return code;
}

std::optional<Place> LoadedCode::find(lldb::SBTarget target, CodeAddress address) {
  lldb::SBAddress resolved = target.ResolveLoadAddress(address.address);
  const lldb::SBModule module = resolved.GetModule();
  const auto isUnreadable = [&](const auto &entry) {
    return entry.first == module && !entry.second;
  };
  if (!module.IsValid() || !module.IsFileBacked() || llvm::any_of(modules, isUnreadable))
    return std::nullopt;
  const auto code = llvm::expectedToOptional(open(target, module));
  if (!code)
    return std::nullopt;
  const Address inFile = resolved.GetFileAddress();
  return Place{*code, {inFile, address.mode}, address.address - inFile};
}

std::optional<Place> LoadedCode::currentPlace(lldb::SBThread thread) {
  std::optional<Place> place =
      find(thread.GetProcess().GetTarget(), {thread.GetFrameAtIndex(0).GetPC()});
  if (place)
    place->inFile.mode = place->code->modeAt(place->inFile.address);
  return place;
}

LiveState liveStateOf(lldb::SBThread thread, const Architecture &abi) {
  static constexpr auto unlessFailed = [](Address value, const lldb::SBError &error) {
    return error.Fail() ? std::nullopt : std::optional(value);
  };
  const auto readRegister = [thread, &abi](Register reg) mutable {
    const RegisterInfo &info = abi.registers[reg];
    lldb::SBFrame frame = thread.GetFrameAtIndex(0);
    lldb::SBValue value = frame.FindRegister(info.name.c_str());
    if (!value.IsValid())
      value = frame.FindRegister(("r" + std::to_string(info.dwarfNumber)).c_str());
    lldb::SBError error;
    const Address number = value.GetValueAsUnsigned(error);
    return unlessFailed(number, error);
  };
  const auto readMemory = [thread](Address address, unsigned size) mutable {
    lldb::SBError error;
    const Address number = thread.GetProcess().ReadUnsignedFromMemory(address, size, error);
    return unlessFailed(number, error);
  };
  return {readRegister, readMemory};
}

std::optional<CodeAddress> nextAddress(const lldb::SBThread &thread, const Place &place) {
  const Instruction *instruction = place.instruction();
  return instruction ? destinationOf(place.abi(), *instruction, place.loaded(),
                                     liveStateOf(thread, place.abi()))
                     : std::nullopt;
}

} // namespace clew
