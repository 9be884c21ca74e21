// All that the rest of Clew knows of a CPU: its ABI, and how to make a lifter for it.
#pragma once

#include "disasm/isa/code_address.h"
#include "disasm/isa/signal_frame.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

#include <bit>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace clew {

class Lifter;
struct Architecture;
struct CodeFormat;
struct Microcontroller;

/// An index into Architecture::registers, or one of the pseudo-registers of instruction.h.
using Register = std::uint8_t;
inline constexpr Register noRegister = 0xff;

class RegisterSet {
public:
  static constexpr unsigned capacity = 64;

  struct Iterator {
    std::uint64_t rest;
    Register operator*() const { return static_cast<Register>(std::countr_zero(rest)); }
    void operator++() { rest &= rest - 1; }
    bool operator==(const Iterator &) const = default;
  };

  constexpr RegisterSet() = default;
  constexpr RegisterSet(std::initializer_list<Register> registers) {
    for (Register reg : registers)
      insert(reg);
  }
  static constexpr RegisterSet range(Register first, Register last) {
    return fromBits((~0ULL << first) & (~0ULL >> (capacity - 1 - last)));
  }

  constexpr void insert(Register reg) { bits |= bit(reg); }
  constexpr bool contains(Register reg) const { return (bits & bit(reg)) != 0; }
  template <class Predicate> bool any(Predicate accept) const {
    for (const Register reg : *this)
      if (accept(reg))
        return true;
    return false;
  }
  constexpr bool empty() const { return bits == 0; }
  constexpr RegisterSet operator|(RegisterSet other) const { return fromBits(bits | other.bits); }
  constexpr RegisterSet operator&(RegisterSet other) const { return fromBits(bits & other.bits); }
  constexpr RegisterSet operator-(RegisterSet other) const { return fromBits(bits & ~other.bits); }
  bool operator==(const RegisterSet &) const = default;
  Iterator begin() const { return {bits}; }
  static Iterator end() { return {0}; }

private:
  static constexpr std::uint64_t bit(Register reg) { return reg < capacity ? 1ULL << reg : 0; }
  static constexpr RegisterSet fromBits(std::uint64_t bits) {
    RegisterSet set;
    set.bits = bits;
    return set;
  }

  std::uint64_t bits = 0;
};

struct RegisterInfo {
  std::string name;
  std::uint16_t dwarfNumber;
  std::uint8_t size;
  /// If its two halves have DWARF numbers too, that of the one at the lower address.
  std::optional<std::uint16_t> dwarfHalves;
};

/// The Linux system calls that do not simply go on to the next instruction.
struct SystemCalls {
  Register number = noRegister;
  Register result = noRegister;
  std::vector<std::int64_t> exits;
  /// These return twice. The child is on a new stack, unless the second argument is zero.
  std::vector<std::int64_t> clones;
  Register secondArgument = noRegister;
};

/// Where a Linux core keeps a thread's registers, as indices of words in `pr_reg`.
struct CoreRegisters {
  /// For each of the first Architecture::registers.
  std::vector<unsigned> general;
  unsigned programCounter = 0;
  /// The bit of word `status` that is set in compressed code, if the pc does not tell.
  unsigned status = 0;
  std::uint64_t compressedFlag = 0;

  static std::vector<unsigned> consecutive(unsigned first, unsigned count);
};

/// How Breakpad's symbol files spell things.
struct BreakpadNames {
  llvm::StringRef cpu;
  llvm::StringRef registerPrefix;
  llvm::StringRef linkRegister;
  /// The return address that its walker makes a pc of zero of.
  unsigned endOfStack = 0;
  /// Another ABI, whose names it uses for the same numbers.
  const Architecture *namesLike = nullptr;
};

/// A thread's record in a minidump.
struct DumpContext {
  /// The numbers that writers have for the CPU.
  std::vector<std::uint16_t> codes;
  SignalFrame slots;
  /// Where CoreRegisters::compressedFlag is.
  std::int32_t status = 0;
};

/// What a log may say of a CPU, beside its registers under their own names.
struct LogNames {
  using Reader = llvm::function_ref<std::optional<std::uint64_t>(llvm::StringRef name)>;

  /// Other spellings, in lower case and without punctuation, each with the usual one.
  std::vector<std::pair<llvm::StringRef, llvm::StringRef>> synonyms;
  /// The registers that `describeFault` reads, in lower case, and the address of each in memory.
  /// That is zero for one that has none of its own.
  std::map<llvm::StringRef, Address> faultRegisters;
  /// One clause for people for each cause that the registers show.
  std::vector<std::string> (*describeFault)(Reader) = nullptr;
};

/// What a routine that compilers call from a prologue or an epilogue may look like.
struct FrameHelpers {
  unsigned maxInstructions = 24;
  /// Whether it may call a check first, and jump on to another helper.
  bool mayCallAndJump = false;
  /// Whether it may be told the size of the frame on the stack.
  bool takeArguments = false;
  /// Whether functions jump to one that takes their frame down and returns for them.
  bool sharesEpilogues = false;
};

/// The routine that `-pg` code calls, where a call overwrites the link register. It is handed the
/// old link, puts that back, and pops what its caller pushed:
///
///     push {lr}; bl __gnu_mcount_nc              move $at, $ra; jal _mcount; addiu $sp, $sp, -8
struct ProfilingHook {
  llvm::StringRef name;
  std::uint16_t pops = 0;
  /// Where the old link is; noRegister if it is on top of the stack.
  Register link = noRegister;
};

/// What start-up code sets up.
struct Landmarks {
  struct Vectors {
    Address start = 0;
    /// At most. Each is a handler, or a jump of four bytes to one.
    unsigned count = 0;
  };

  std::optional<Address> globalPointer;
  std::vector<Vectors> trapVectors;
};

struct Architecture {
  llvm::StringRef name;
  unsigned pointerSize = 0;
  std::uint16_t elfMachine = 0;
  /// The registers that the analysis follows: the general ones, and callee-saved floating-point.
  std::vector<RegisterInfo> registers;

  Register stackPointer = noRegister;
  /// The link register. Where calls push instead, the program counter. Either way it is DWARF's
  /// return address column.
  Register returnAddress = noRegister;
  /// Some calls of helpers leave the return address here instead, and the link register alone.
  Register secondLink = noRegister;
  /// Where a trap leaves the interrupted pc, if its handler has to save all the rest itself.
  Register trapLink = noRegister;
  /// How many bytes a call pushes. The CFA is this far above the entry stack pointer.
  unsigned pushedByCall = 0;
  /// Without the stack pointer and the return address.
  RegisterSet calleeSaved;
  /// These are not saved, but no ordinary function changes them.
  RegisterSet keptByCalls;
  /// The registers that compilers use as frame pointers.
  RegisterSet framePointers;
  /// What the stack pointer is a multiple of at a call, in all but hand-written code.
  unsigned stackAlignment = 0;
  /// The most that a callee of unknown code may pop beyond the return address.
  unsigned maxCalleePop = 0;
  /// Whether any callee may pop its arguments, so that how much has to be solved for each call.
  bool calleesPopArguments = false;
  /// Tells the helper that touches a large frame's pages how large the frame is.
  Register stackProbeSize = noRegister;
  /// Holds Image::globalPointer in code that reads it without setting it.
  Register globalPointer = noRegister;
  /// Holds a function's own address when it is entered.
  Register entryAddress = noRegister;
  /// Carries `main` from the entry point to the C library; noRegister if the stack does.
  Register firstArgument = noRegister;
  /// Not a real register: lifters add one to it on signing the return address, and take one away
  /// on checking it. A signature is above the width of an address, which is one of these.
  Register signingState = noRegister;
  std::vector<unsigned> addressWidths;

  /// Not a real register either: the length of a vector, in words. Frames may be counted in it.
  Register vectorGranules = noRegister;
  /// Of standard code. Compressed code is aligned to two bytes.
  unsigned instructionAlignment = 1;
  /// Whether bit 0 of a code pointer selects the compressed instruction set.
  bool hasModeBit = false;

  /// Whether the entry point hands `main` to the C library, and does not call it.
  bool entryPassesMain = true;
  /// Whether programs make code as they run.
  bool generatesCode = true;
  /// Whether code may move to another stack and jump to a function, to start it as a task.
  bool startsTasksByJump = false;

  FrameHelpers frameHelpers;
  ProfilingHook profilingHook;
  /// Null under an operating system.
  const Microcontroller *microcontroller = nullptr;
  SystemCalls systemCalls;
  SignalFrames signalFrames;
  CoreRegisters coreRegisters;
  BreakpadNames breakpad;
  DumpContext dumpContext;
  LogNames logNames;

  /// Null unless code is the only place that tells of these.
  Landmarks (*findLandmarks)(llvm::ArrayRef<std::uint8_t> code, Address start) = nullptr;
  std::unique_ptr<Lifter> (*makeLifter)(const CodeFormat &) = nullptr;

  bool hasLinkRegister() const { return pushedByCall == 0; }
  bool pushesArguments() const { return firstArgument == noRegister; }
  unsigned alignmentOf(Mode mode) const {
    return mode == Mode::Compressed ? 2 : instructionAlignment;
  }
  /// Wraps round as the CPU's arithmetic does.
  Address wrapped(Address value) const { return value & ~Address{0} >> (64 - 8 * pointerSize); }
  /// Splits a code pointer into address and mode.
  CodeAddress codeAddress(Address pointer) const {
    if (hasModeBit && (pointer & 1) != 0)
      return {pointer - 1, Mode::Compressed};
    return {pointer, Mode::Standard};
  }
  /// The bits that may hold a signature, in a process that has a stack at `address`, or in a kernel
  /// that has anything there. Both lie at the top of their half of the address space.
  Address signatureBitsFor(Address address) const;
  std::optional<Register> fromDwarf(unsigned number) const;
  /// Appends registers of one size with consecutive DWARF numbers. Spaces separate `names`.
  void addRegisters(llvm::StringRef names, unsigned firstDwarfNumber, unsigned size);
};

/// All that it takes to decode some code.
struct CodeFormat {
  const Architecture &architecture;
  bool isBigEndian = false;
  /// As the CPU's ABI defines them. They tell a lifter what extensions the code uses.
  std::uint32_t processorFlags = 0;
};

} // namespace clew
