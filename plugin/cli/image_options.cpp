#include "plugin/cli/image_options.h"

#include "disasm/formats/flat/flat_image.h"
#include "disasm/isa/microcontroller.h"
#include "disasm/support/text.h"
#include "unwinders/module/cache.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Support/FileSystem.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

bool hasHeaders(llvm::StringRef contents) {
  return contents.starts_with("\177ELF") ||
         llvm::identify_magic(contents) == llvm::file_magic::pecoff_executable;
}

/// Whether the file is for a microcontroller, and yet no vector table says where to start.
bool lacksVectors(const Bytes &elf) {
  const auto image = llvm::expectedToOptional(
      ImageFile::read(llvm::MemoryBuffer::getMemBufferCopy(llvm::toStringRef(elf))));
  return image && (*image)->architecture.microcontroller && !(*image)->entryPoint;
}

} // namespace

ImageOptions::ImageOptions(Command &command)
    : base("base", cl::desc("The address of a raw image's first byte"), cl::value_desc("ADDRESS"),
           cl::sub(command), cl::cat(category())),
      cpu("cpu", cl::desc("The CPU of an image that does not say, such as cortex-m"),
          cl::value_desc("NAME"), cl::sub(command), cl::cat(category())) {}

llvm::Expected<Bytes> ImageOptions::wrap(llvm::StringRef path, llvm::StringRef contents) const {
  const std::optional<NamedCpu> named = findCpu(cpu.empty() ? "cortex-m" : cpu.getValue());
  if (!named)
    return makeError("unknown CPU '" + cpu + "'; --cpu takes " + cpuNames);
  FlatImage image;
  if (isIntelHex(contents)) {
    if (!base.empty())
      return makeError("an Intel HEX file has its own addresses, so it takes no --base");
    if (llvm::Error error = readIntelHex(contents).moveInto(image))
      return error;
  } else if (base.empty() || cpu.empty()) {
    return makeError(base.empty() ? "a raw image needs --base, the address of its first byte"
                                  : "a raw image needs --cpu: " + cpuNames.str());
  } else if (auto start = parseAddress(base)) {
    image[*start].assign(contents.begin(), contents.end());
  } else {
    return start.takeError();
  }
  auto elf = wrapInElf(image, *named);
  if (!elf || !lacksVectors(*elf))
    return elf;
  if (cpu.empty())
    return makeError("it has no Cortex-M vector table; name its CPU with --cpu: " + cpuNames);
  warn(path.str() + ": no vector table leads into the image" +
       (base.empty() ? "" : "; is --base right?"));
  return elf;
}

llvm::Expected<Bytes> ImageOptions::retarget(llvm::StringRef contents) const {
  if (!base.empty())
    return makeError("it has its own addresses; --base is for raw images");
  const std::optional<NamedCpu> named = findCpu(cpu);
  if (!named)
    return makeError("unknown CPU '" + cpu + "'; --cpu takes " + cpuNames);
  auto image = ImageFile::read(llvm::MemoryBuffer::getMemBufferCopy(contents));
  if (!image)
    return image.takeError();
  const Architecture &own = (*image)->architecture;
  if (own.elfMachine != named->architecture->elfMachine ||
      own.pointerSize != named->architecture->pointerSize)
    return makeError("it is for " + own.name + ", and not for " + named->architecture->name);
  if (&own == named->architecture || named->attributes.empty())
    return Bytes();
  ElfFile elf = (*image)->elf;
  for (ElfSection &section : elf.sections)
    if (section.type == llvm::ELF::SHT_ARM_ATTRIBUTES)
      section = {};
  elf.sections.push_back(ElfSection::holding(".ARM.attributes", llvm::ELF::SHT_ARM_ATTRIBUTES,
                                             {named->attributes.begin(), named->attributes.end()}));
  return elf.write();
}

llvm::Expected<std::string> ImageOptions::withHeaders(const std::string &path) {
  // What is wrong with any other file is for its reader to say.
  if (!llvm::sys::fs::is_regular_file(path))
    return path;
  const auto file = llvm::MemoryBuffer::getFile(path);
  const llvm::StringRef contents = file ? (*file)->getBuffer() : "";
  if (contents.empty() || (!isGiven() && !isIntelHex(contents)))
    return path;
  auto elf = hasHeaders(contents) ? retarget(contents) : wrap(path, contents);
  if (elf && elf->empty())
    return path;
  if (!elf)
    return inFile(path, elf.takeError());
  const std::string key = Cache::keyOfContents(*elf) + "-image";
  auto stored = Cache::shared().store(key, std::move(*elf), {});
  if (!stored)
    return inFile(path, stored.takeError());
  return stored->path;
}

llvm::Expected<Module> ImageOptions::open(const std::string &path) {
  auto elf = withHeaders(path);
  if (!elf)
    return elf.takeError();
  auto module = Module::open(*elf, {}, /*findsPdb=*/false);
  if (!module)
    return inFile(path, module.takeError());
  return module;
}

} // namespace clew::cli
