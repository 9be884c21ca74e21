#include "plugin/cli/image_options.h"

#include "disasm/formats/flat/flat_image.h"
#include "disasm/formats/flat/records.h"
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

bool hasOwnHeaders(llvm::StringRef path) {
  const auto file = llvm::expectedToOptional(readFile(path, Access::Map));
  return file && hasHeaders((*file)->getBuffer());
}

/// Whether the file is for a microcontroller, and yet no vector table says where to start.
bool lacksVectors(const Bytes &elf) {
  const auto image = llvm::expectedToOptional(
      ImageFile::read(llvm::MemoryBuffer::getMemBufferCopy(llvm::toStringRef(elf))));
  return image && (*image)->architecture.microcontroller && !(*image)->entryPoint;
}

} // namespace

ImageOptions::ImageOptions(Command &command)
    : base("base", cl::desc("The address of an image's first byte"), cl::value_desc("ADDRESS"),
           cl::sub(command), cl::cat(category())),
      cpu("cpu", cl::desc("The CPU of an image that does not say, such as cortex-m"),
          cl::value_desc("NAME"), cl::sub(command), cl::cat(category())) {}

namespace {

llvm::Expected<NamedCpu> cpuCalled(llvm::StringRef name) {
  if (const std::optional<NamedCpu> named = findCpu(name))
    return *named;
  return makeError("unknown CPU '" + name + "'; --cpu takes " + cpuNames);
}

/// `base` and `cpu` are as the user typed them, or empty.
llvm::Expected<Bytes> wrap(llvm::StringRef path, llvm::StringRef contents, llvm::StringRef base,
                           llvm::StringRef cpu) {
  RecordedImage image;
  if (const llvm::StringRef kind = kindOfRecords(contents); !kind.empty()) {
    if (!base.empty())
      return makeError(kind + " file has its own addresses, so it takes no --base");
    if (llvm::Error error = readRecords(contents).moveInto(image))
      return error;
  } else if (base.empty() || cpu.empty()) {
    return makeError(base.empty() ? "a raw image needs --base, the address of its first byte, or "
                                    "FILE@ADDRESS after --image"
                                  : "a raw image needs --cpu: " + cpuNames.str());
  } else if (auto start = parseAddress(base)) {
    image.bytes[*start].assign(contents.begin(), contents.end());
  } else {
    return start.takeError();
  }
  if (cpu.empty())
    cpu = image.cpu;
  auto named = cpuCalled(cpu.empty() ? "cortex-m" : cpu);
  if (!named)
    return named.takeError();
  auto elf = wrapInElf(image.bytes, *named);
  if (!elf || !lacksVectors(*elf))
    return elf;
  if (cpu.empty())
    return makeError("it has no Cortex-M vector table; name its CPU with --cpu: " + cpuNames);
  warn(path.str() + ": no vector table leads into the image" +
       (base.empty() ? "" : "; is --base right?"));
  return elf;
}

/// An ELF file that says what `--cpu` does. Empty if `contents` will do as it is.
llvm::Expected<Bytes> retarget(llvm::StringRef contents, llvm::StringRef cpu) {
  if (cpu.empty())
    return Bytes();
  auto named = cpuCalled(cpu);
  if (!named)
    return named.takeError();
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

llvm::Expected<std::string> withHeaders(const std::string &path, llvm::StringRef base,
                                        llvm::StringRef cpu) {
  // What is wrong with any other file is for its reader to say.
  if (!llvm::sys::fs::is_regular_file(path))
    return path;
  const auto file = llvm::MemoryBuffer::getFile(path);
  const llvm::StringRef contents = file ? (*file)->getBuffer() : "";
  if (contents.empty() || (base.empty() && cpu.empty() && kindOfRecords(contents).empty()))
    return path;
  auto elf = hasHeaders(contents) ? retarget(contents, cpu) : wrap(path, contents, base, cpu);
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

/// What moves a file with headers to `base`.
llvm::Expected<Address> biasFor(const std::string &path, const ImageFile &image,
                                llvm::StringRef base) {
  if (base.empty() || !hasOwnHeaders(path))
    return 0;
  auto start = parseAddress(base);
  if (!start)
    return start.takeError();
  // A linker may let firmware's first segment reach back over the file's headers.
  return *start - (image.isPositionIndependent || image.isPe() ? image.elf.extent().start
                                                               : image.regions.front().start);
}

} // namespace

llvm::Expected<PlacedImage> placeImage(const std::string &path, llvm::StringRef base,
                                       llvm::StringRef cpu) {
  auto elf = withHeaders(path, base, cpu);
  auto image = elf ? openImage(*elf, path) : elf.takeError();
  auto bias = image ? biasFor(path, **image, base) : image.takeError();
  if (!bias)
    return bias.takeError();
  return PlacedImage{std::move(*image), path, *elf, *bias};
}

llvm::Expected<PlacedImage> ImageOptions::place(const std::string &path) const {
  return placeImage(path, base, cpu);
}

llvm::Expected<std::string> ImageOptions::withHeaders(const std::string &path) const {
  if (!base.empty() && hasOwnHeaders(path))
    return inFile(path,
                  makeError("it has its own addresses; --base moves it only for bt and explain"));
  return cli::withHeaders(path, base, cpu);
}

llvm::Expected<Module> ImageOptions::open(const std::string &path, Address *bias) const {
  auto elf = bias ? cli::withHeaders(path, base, cpu) : withHeaders(path);
  if (!elf)
    return elf.takeError();
  auto module = Module::open(*elf, {}, /*findsPdb=*/false);
  if (!module)
    return inFile(path, module.takeError());
  if (bias)
    if (llvm::Error error = biasFor(path, module->image(), base).moveInto(*bias))
      return error;
  return module;
}

} // namespace clew::cli
