#include "disasm/support/unpack.h"

#include "disasm/support/text.h"

#include <llvm/ADT/ScopeExit.h>

#include <archive.h>
#include <sys/mman.h>
#include <unistd.h>

namespace clew {

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> unpack(llvm::StringRef packed,
                                                           SizeLimit limitOf) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_filter_lz4,
                             archive_read_support_format_raw, archive_read_support_format_empty})
    support(reader.get());
  const auto failure = [&] {
    return makeError("damaged compressed data: " +
                     llvm::StringRef(archive_error_string(reader.get())));
  };
  if (archive_read_open_memory(reader.get(), packed.data(), packed.size()) != ARCHIVE_OK)
    return failure();
  if (archive_filter_count(reader.get()) == 1)
    return nullptr;
  if (archive_entry *entry = nullptr; archive_read_next_header(reader.get(), &entry) < ARCHIVE_OK)
    return failure();

  const int file = memfd_create("unpacked", MFD_CLOEXEC);
  const llvm::scope_exit closer([&] { close(file); });
  std::uint64_t size = 0;
  std::uint64_t limit = 0;
  for (std::string piece(1 << 16, '\0'); size <= limit;) {
    const la_ssize_t count = archive_read_data(reader.get(), piece.data(), piece.size());
    if (count < 0 && size == 0)
      return failure();
    if (count <= 0)
      break;
    const llvm::StringRef bytes(piece.data(), count);
    if (size == 0)
      if (llvm::Error error = limitOf(bytes).moveInto(limit))
        return error;
    const bool isZero = bytes[0] == 0 && bytes.drop_front() == bytes.drop_back();
    if (!isZero && pwrite(file, bytes.data(), count, static_cast<off_t>(size)) != count)
      return llvm::errorCodeToError(llvm::errnoAsErrorCode());
    size = std::min(size + count, limit + 1);
  }
  if (ftruncate(file, static_cast<off_t>(size)) != 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  return llvm::errorOrToExpected(
      llvm::MemoryBuffer::getOpenFile(file, "", size, /*RequiresNullTerminator=*/false));
}

} // namespace clew
