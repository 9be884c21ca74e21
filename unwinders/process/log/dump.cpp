#include "unwinders/process/log/dump.h"

#include "disasm/support/text.h"
#include "unwinders/process/debug_files.h"

#include <llvm/Support/FormatVariadic.h>

namespace clew {

Dump::Dump(const PlacedImage &program, const SearchPaths &paths) : Process(*program.image) {
  this->paths = paths;
  addImage(program);
}

void Dump::addImage(const PlacedImage &placed) {
  LoadedModule module{.name = placed.name,
                      .state = LoadedModule::State::Found,
                      .path = placed.path,
                      .buildId = placed.image->buildId,
                      .range = {~Address{0}, 0},
                      .bias = wrapped(placed.bias),
                      .isProgram = modules.empty()};
  for (const Region &region : placed.image->regions)
    if (region.isCode) {
      const Address start = wrapped(region.start + placed.bias);
      module.range = {std::min(module.range.start, start), start + region.bytes.size()};
      module.pieces.push_back({start, module.range.end});
    }
  module.debugPath = findDebugFile(module, paths);
  modules.push_back(std::move(module));
  images.push_back(placed.image);
}

void Dump::addModule(LoadedModule module, std::shared_ptr<const ImageFile> image) {
  if (image && module.path == modules.front().path)
    return moveProgram(module.bias);
  modules.push_back(std::move(module));
  images.push_back(std::move(image));
}

void Dump::moveProgram(Address bias) {
  LoadedModule &program = modules.front();
  const Address distance = bias - std::exchange(program.bias, wrapped(bias));
  const auto move = [&](AddressRange &range) {
    const Address start = wrapped(range.start + distance);
    range = {start, start + range.size()};
  };
  move(program.range);
  std::ranges::for_each(program.pieces, move);
}

std::pair<const Region *, Address> Dump::regionAt(Address address) const {
  for (const auto [module, image] : llvm::zip(modules, images))
    if (const Region *region = image ? image->regionAt(wrapped(address - module.bias)) : nullptr)
      return {region, module.bias};
  return {};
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
  if (const auto [region, bias] = regionAt(address);
      region && (region->isCode || region->isConstant))
    return region->bytes[wrapped(address - bias) - region->start];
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
  if (const Region *region = regionAt(address).first)
    return region->isCode;
  const LoadedModule *module = moduleAt(address);
  return module ? module->state != LoadedModule::State::Found : byteInFile(address).has_value();
}

std::optional<std::pair<llvm::StringRef, std::string>> Dump::excuseFor(Address returnAddress,
                                                                       bool isFirst) const {
  const CodeAddress code = architecture.codeAddress(returnAddress);
  const std::string lead = "the return address " + hex(returnAddress);
  if (const Region *region = regionAt(code.address).first) {
    if (!isFirst || !region->isCode)
      return std::nullopt;
    return std::pair("other-build", lead + " does not follow a call, and no other was found right; "
                                           "is the log from another build?");
  }
  // An overrun leaves text, or one byte over and over.
  const std::string bytes(reinterpret_cast<const char *>(&returnAddress), 4);
  const bool isFiller = llvm::all_of(bytes, llvm::isPrint) || llvm::all_equal(bytes);
  // A chip's ROM and flash lie near each other, or at the bottom.
  constexpr Address near = 1 << 28;
  const bool isNearCode =
      returnAddress < near ||
      llvm::any_of(
          modules,
          [&](const LoadedModule &module) {
            return rangeAround(module.range.start, near, near).contains(returnAddress);
          });
  if (isFiller || !isNearCode || byteAt(code.address) ||
      code.address % architecture.alignmentOf(code.mode) != 0 ||
      (architecture.microcontroller && code.mode != Mode::Compressed))
    return std::nullopt;
  return std::pair("missing-image",
                   lead +
                       " is in no image that was given; add a boot loader or a ROM with --image");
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
