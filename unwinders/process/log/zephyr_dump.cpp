// Zephyr's core dump: a header, and then blocks that each start with a letter and a version.
#include "disasm/isa/microcontroller.h"
#include "disasm/support/text.h"
#include "unwinders/process/log/device_dump.h"

#include <set>

namespace clew {
namespace {

constexpr unsigned maxZephyrThreads = 1024;
constexpr std::size_t maxThreadName = 32;

enum Target : std::uint8_t { CortexM = 3, RiscV = 4 };

/// Indices into the table of offsets that Zephyr keeps for debuggers.
enum Field : std::uint8_t {
  Current = 1,
  First = 2,
  Next = 4,
  SavedStack = 8,
  Name = 9,
  Arch = 10,
  Token = 13
};

llvm::StringRef namesOfRegisters(unsigned target, std::size_t count) {
  if (target == CortexM)
    return "r0 r1 r2 r3 r12 lr pc xpsr sp r4 r5 r6 r7 r8 r9 r10 r11";
  if (count >= 33)
    return "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 "
           "s11 t3 t4 t5 t6 pc";
  return count >= 18 ? "ra tp t0 t1 t2 a0 a1 a2 a3 a4 a5 a6 a7 t3 t4 t5 t6 pc sp"
                     : "ra tp t0 t1 t2 a0 a1 a2 a3 a4 a5 pc sp";
}

class ThreadList {
public:
  explicit ThreadList(const Dump &dump) : dump(dump), word(dump.architecture.pointerSize) {}

  const ElfSymbol *symbol(llvm::StringRef name) const {
    const std::vector<ElfSymbol> &symbols = dump.image().elf.symbols;
    const auto found = std::ranges::find(symbols, name, &ElfSymbol::name);
    return found == symbols.end() ? nullptr : &*found;
  }

  /// Names the one that crashed, and adds those that were switched out.
  void complete(std::vector<DumpedThread> &threads) const {
    const ElfSymbol *kernel = symbol("_kernel");
    if (!kernel)
      return;
    const Address current = pointerIn(kernel->value, Current);
    threads[0].facts = current != 0 ? factsOf(current) : threads[0].facts;
    std::set<Address> seen;
    for (Address thread = pointerIn(kernel->value, First);
         thread != 0 && seen.size() < maxZephyrThreads && seen.insert(thread).second;
         thread = pointerIn(thread, Next))
      if (NamedValues values = thread == current ? NamedValues() : registersOf(thread);
          values.contains("pc"))
        threads.push_back({factsOf(thread), std::move(values)});
  }

private:
  std::optional<Address> offsetOf(Field field) const {
    const ElfSymbol *table = symbol("_kernel_thread_info_offsets");
    const Address at = Address{field} * word;
    const auto offset = table && at < table->size
                            ? dump.image().readInteger(table->value + at, word)
                            : std::nullopt;
    return offset == dump.wrapped(~Address{0}) ? std::nullopt : offset;
  }
  Address pointerIn(Address record, Field field) const {
    const std::optional<Address> offset = offsetOf(field);
    return offset ? dump.readPointer(record + *offset).value_or(0) : 0;
  }
  StoppedThread factsOf(Address thread) const {
    const std::string name =
        offsetOf(Name) ? dump.readBytes(thread + *offsetOf(Name), maxThreadName) : "";
    return {.id = thread, .name = name.substr(0, name.find('\0'))};
  }

  NamedValues registersOf(Address thread) const {
    NamedValues values;
    const Address saved = thread + offsetOf(SavedStack).value_or(0);
    const auto read = [&](llvm::StringRef names, Address at) {
      nameWords(names, dump.readBytes(at, (names.count(' ') + 1) * word), word, values);
    };
    if (!dump.architecture.microcontroller) {
      read("sp pc s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11", saved);
      return values;
    }
    // PendSV keeps these in the thread, and the CPU has pushed the rest.
    read("r4 r5 r6 r7 r8 r9 r10 r11 psp", saved - (Address{8} * word));
    read("r0 r1 r2 r3 r12 lr pc xpsr", values["psp"]);
    constexpr Address highBits = 0xffffff00;
    values[logged::token] =
        highBits |
        (offsetOf(Token)
             ? dump.readInteger(thread + offsetOf(Arch).value_or(0) + *offsetOf(Token), 1)
             : std::nullopt)
            .value_or(0xfd);
    return values;
  }

  const Dump &dump;
  const unsigned word;
};

} // namespace

llvm::Expected<std::vector<DumpedThread>> readZephyrDump(llvm::StringRef bytes, Dump &dump) {
  static constexpr std::array reasons{"a CPU exception", "a spurious interrupt", "a stack overflow",
                                      "a kernel oops", "a kernel panic"};
  const Architecture &abi = dump.architecture;
  const llvm::DataExtractor data(bytes, /*IsLittleEndian=*/true, abi.pointerSize);
  std::uint64_t at = 4;
  const unsigned target = data.getU16(&at);
  if (target != (abi.microcontroller ? CortexM : RiscV) ||
      (target == RiscV && abi.elfMachine != llvm::ELF::EM_RISCV))
    return makeError("the Zephyr dump is of another CPU than the program, or of one that is "
                     "neither Cortex-M nor RISC-V");
  at = 8;
  if (const std::uint32_t reason = data.getU32(&at); reason < reasons.size())
    dump.causes.emplace_back(reasons[reason]);

  const ThreadList list(dump);
  std::vector<DumpedThread> threads{{{.id = 1}}};
  while (data.isValidOffsetForDataOfSize(at, 5)) {
    const char kind = static_cast<char>(data.getU8(&at));
    data.getU16(&at);
    if (!llvm::StringRef("AMT").contains(kind)) {
      // A checksum, or the registers of other CPUs, come last.
      if (kind != 'C' && kind != 'F')
        return makeError("the Zephyr dump is damaged at byte " + llvm::Twine(at - 3) +
                         "; was a line lost?");
      break;
    }
    const Address start = kind == 'M' ? data.getAddress(&at) : 0;
    const std::uint64_t size =
        kind == 'M' ? static_cast<std::uint32_t>(data.getAddress(&at) - start) : data.getU16(&at);
    const llvm::StringRef block = bytes.substr(at, size);
    at += size;
    if (kind == 'A')
      nameWords(namesOfRegisters(target, size / abi.pointerSize), block, abi.pointerSize,
                threads[0].values);
    else if (kind == 'M')
      dump.addFile(start, block.str());
    else if (const ElfSymbol *kernel = list.symbol("_kernel"))
      dump.addFile(kernel->value, block.str());
  }
  if (at > bytes.size())
    dump.warnings.emplace_back("the Zephyr dump is cut short");
  list.complete(threads);
  return threads;
}

} // namespace clew
