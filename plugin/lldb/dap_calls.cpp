#include "plugin/lldb/dap_calls.h"

#include "disasm/formats/image_file.h"
#include "unwinders/process/mapped_files.h"

#include <lldb/API/SBError.h>
#include <lldb/API/SBFrame.h>
#include <lldb/API/SBListener.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBThread.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <sys/mman.h>
#include <unistd.h>

namespace clew {
namespace {

/// Never destroyed, since the imports lead here for as long as the program runs.
const DapHandlers *dapHandlers = nullptr;

// The C++ ABI calls a method as it does a function whose first parameter is the object.
lldb::SBProcess connectRemote(lldb::SBTarget *target, lldb::SBListener &listener, const char *url,
                              const char *plugin, lldb::SBError &error) {
  return url && dapHandlers->connect(*target, url, error)
             ? target->GetProcess()
             : target->ConnectRemote(listener, url, plugin, error);
}

lldb::SBProcess loadCore(lldb::SBTarget *target, const char *path, lldb::SBError &error) {
  return path && dapHandlers->loadCore(*target, path, error) ? target->GetProcess()
                                                             : target->LoadCore(path, error);
}

lldb::SBFrame frameAtIndex(lldb::SBThread *thread, std::uint32_t index) {
  return dapHandlers->hidesFrame(*thread, index) ? lldb::SBFrame() : thread->GetFrameAtIndex(index);
}

void rebind(const ImageFile &host, Address bias, llvm::StringRef symbol, void *function) {
  const Address page = getpagesize();
  const ElfSegment *sealed = host.elf.findSegment(llvm::ELF::PT_GNU_RELRO);
  for (const auto &[address, slot] : host.pointerSlots) {
    if (slot.symbol != symbol)
      continue;
    // NOLINTBEGIN(performance-no-int-to-ptr)
    void *const start = reinterpret_cast<void *>(llvm::alignDown(address + bias, page));
    // The loader protects only the whole pages of that segment.
    const bool isSealed = sealed && sealed->range().contains(address) &&
                          address < llvm::alignDown(sealed->range().end, page);
    if (mprotect(start, page, PROT_READ | PROT_WRITE) != 0)
      continue;
    *reinterpret_cast<void **>(address + bias) = function;
    // NOLINTEND(performance-no-int-to-ptr)
    if (isSealed)
      mprotect(start, page, PROT_READ);
  }
}

} // namespace

void interceptDapCalls(DapHandlers handlers) {
  const std::string program = llvm::sys::fs::getMainExecutable("", nullptr);
  if (dapHandlers || !llvm::sys::path::filename(program).starts_with("lldb-dap"))
    return;
  const std::vector<MappedFile> files = readMappedFiles(getpid());
  const auto mapped = std::ranges::find(files, program, &MappedFile::name);
  const auto host = mapped == files.end()
                        ? std::nullopt
                        : llvm::expectedToOptional(ImageFile::open(mapped->path, Access::Map));
  if (!host)
    return;
  const Address bias = mapped->range.start - (*host)->elf.extent().start;
  dapHandlers = new DapHandlers(std::move(handlers));
  rebind(**host, bias, "_ZN4lldb8SBTarget13ConnectRemoteERNS_10SBListenerEPKcS4_RNS_7SBErrorE",
         reinterpret_cast<void *>(&connectRemote));
  rebind(**host, bias, "_ZN4lldb8SBTarget8LoadCoreEPKcRNS_7SBErrorE",
         reinterpret_cast<void *>(&loadCore));
  if (dapHandlers->hidesFrame)
    rebind(**host, bias, "_ZN4lldb8SBThread15GetFrameAtIndexEj",
           reinterpret_cast<void *>(&frameAtIndex));
}

} // namespace clew
