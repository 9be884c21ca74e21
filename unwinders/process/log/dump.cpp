#include "unwinders/process/log/dump.h"

#include "disasm/support/text.h"

#include <llvm/Support/FormatVariadic.h>

namespace clew {

Dump::Dump(std::unique_ptr<ImageFile> program, const std::string &name, const std::string &path)
    : Process(*program), program(std::move(program)) {
  AddressRange code{~Address{0}, 0};
  for (const Region &region : this->program->regions)
    if (region.isCode)
      code = {std::min(code.start, region.start), region.range().end};
  modules.push_back({.name = name,
                     .state = LoadedModule::State::Found,
                     .path = path,
                     .buildId = this->program->buildId,
                     .range = code,
                     .isProgram = true});
}

void Dump::addFile(Address start, std::string bytes) { files.push_back({start, std::move(bytes)}); }

void Dump::addRow(const DumpRow &row) {
  for (const auto [offset, value] : llvm::enumerate(llvm::arrayRefFromStringRef(row.bytes))) {
    LoggedByte &byte =
        logged.try_emplace(row.start + offset, LoggedByte{value, row.line}).first->second;
    if (byte.value != value)
      byte.rivalLine = row.line;
  }
}

std::vector<AddressRange> Dump::ranges() const {
  std::vector<AddressRange> all;
  for (const Address address : llvm::make_first_range(logged))
    if (!all.empty() && all.back().end == address)
      ++all.back().end;
    else
      all.push_back({address, address + 1});
  for (const DumpRow &file : files)
    all.push_back({file.start, file.start + file.bytes.size()});
  return merged(std::move(all));
}

std::optional<std::uint8_t> Dump::byteInFile(Address address) const {
  for (const DumpRow &file : llvm::reverse(files))
    if (address - file.start < file.bytes.size())
      return file.bytes[address - file.start];
  return std::nullopt;
}

std::optional<std::uint8_t> Dump::byteAt(Address address) const {
  if (const std::optional<std::uint8_t> byte = byteInFile(address))
    return byte;
  if (const Region *region = program->regionAt(address);
      region && (region->isCode || region->isConstant))
    return region->bytes[address - region->start];
  const auto found = logged.find(address);
  if (found == logged.end() || found->second.rivalLine != 0)
    return std::nullopt;
  return found->second.value;
}

std::size_t Dump::read(Address address, llvm::MutableArrayRef<std::uint8_t> bytes) const {
  for (const auto [offset, byte] : llvm::enumerate(bytes)) {
    const std::optional<std::uint8_t> value = byteAt(address + offset);
    if (!value)
      return offset;
    byte = *value;
  }
  return bytes.size();
}

bool Dump::mayBeCode(Address address) const {
  return program->isCode(address) ||
         (!moduleAt(address) && !program->regionAt(address) && byteInFile(address));
}

std::string Dump::whyUnreadable(Address address) const {
  for (auto byte = logged.lower_bound(address);
       byte != logged.end() && byte->first - address < architecture.pointerSize; ++byte)
    if (byte->second.rivalLine != 0)
      return llvm::formatv("is ambiguous: lines {0} and {1} of the log disagree on it",
                           byte->second.line, byte->second.rivalLine);
  const std::vector<AddressRange> all = ranges();
  if (all.empty())
    return "is needed, and there is no dump of the stack; print one, or give it with --memory";
  const auto next = std::ranges::upper_bound(all, address, {}, &AddressRange::start);
  constexpr Address largestFrame = 1 << 16;
  if (next == all.begin() || address >= std::prev(next)->end + largestFrame)
    return "is not in the dump" +
           (next == all.end() ? "" : ", which starts at " + hex(next->start));
  if (next != all.end() && next->start - address < largestFrame)
    return "is not in the dump, which has a gap from " + hex(std::prev(next)->end) + " to " +
           hex(next->start);
  return "is not in the dump, which is too short: it ends at " + hex(std::prev(next)->end);
}

} // namespace clew
