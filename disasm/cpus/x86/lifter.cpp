// Lifts x86-64 and i386. Capstone's lists of registers accessed are wrong in places, so whatever
// touches the stack is spelled out here.
#include "disasm/cpus/x86/newer_instructions.h"
#include "disasm/cpus/x86/operations.h"
#include "disasm/isa/capstone.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/MathExtras.h>

namespace clew::x86 {
namespace {

Register registerOf(unsigned id) {
  static const auto table = [] {
    std::array<Register, X86_REG_ENDING> result{};
    result.fill(noRegister);
    const std::initializer_list<std::initializer_list<x86_reg>> legacy = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL}};
    for (const auto [reg, names] : llvm::enumerate(legacy))
      for (const x86_reg name : names)
        result[name] = reg;
    for (const x86_reg first : {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B})
      for (Register reg = r8; reg <= r15; ++reg)
        result[first + reg - r8] = reg;
    return result;
  }();
  return id < table.size() ? table[id] : noRegister;
}

Place placeOf(const cs_x86_op &operand, unsigned sizeOfInstruction) {
  if (operand.type == X86_OP_IMM)
    return {Place::Kind::Immediate, operand.size, false,
            Operand::constant(llvm::SignExtend64(operand.imm, 8 * std::max<int>(operand.size, 4)))};
  if (operand.type != X86_OP_MEM) {
    const Register reg = operand.type == X86_OP_REG ? registerOf(operand.reg) : noRegister;
    const bool isHighByte = llvm::is_contained({X86_REG_AH, X86_REG_BH, X86_REG_CH, X86_REG_DH},
                                               static_cast<x86_reg>(operand.reg));
    return {Place::Kind::Register, operand.size, reg == noRegister || isHighByte, Operand::of(reg)};
  }
  const x86_op_mem &memory = operand.mem;
  const bool hasIndex =
      memory.index != X86_REG_INVALID && memory.index != X86_REG_EIZ && memory.index != X86_REG_RIZ;
  return {Place::Kind::Memory, operand.size,
          memory.segment == X86_REG_FS || memory.segment == X86_REG_GS ||
              (hasIndex && registerOf(memory.index) == noRegister),
          memory.base == X86_REG_RIP
              ? Operand::of(programCounter, memory.disp + sizeOfInstruction)
              : Operand{registerOf(memory.base), registerOf(memory.index),
                        static_cast<std::uint8_t>(llvm::Log2_32(memory.scale)), memory.disp}};
}

std::optional<Arithmetic> arithmeticOf(unsigned id) {
  static constexpr std::array ids{X86_INS_ADD, X86_INS_OR,  X86_INS_ADC, X86_INS_SBB, X86_INS_AND,
                                  X86_INS_SUB, X86_INS_XOR, X86_INS_CMP, X86_INS_SHL};
  const auto *found = std::ranges::find(ids, id == X86_INS_SAL ? unsigned{X86_INS_SHL} : id);
  return found == ids.end() ? std::nullopt
                            : std::optional(static_cast<Arithmetic>(found - ids.begin()));
}

Control controlOfInterrupt(std::int64_t vector) {
  constexpr std::int64_t linuxCall = 0x80;
  constexpr std::int64_t windowsFastFail = 0x29;
  if (vector == windowsFastFail)
    return Control::Stop;
  return vector == linuxCall ? Control::SystemCall : Control::Trap;
}

/// One decoded instruction on its way to effects.
class Translation : Operations {
public:
  Translation(const cs_insn &decoded, unsigned word, Lifting &out)
      : Operations(word, out), decoded(decoded), detail(decoded.detail->x86) {
    for (const cs_x86_op &operand : llvm::ArrayRef(detail.operands, detail.op_count))
      operands.push_back(placeOf(operand, decoded.size));
  }

  void run() {
    if (!liftControl() && !liftStack() && !liftMove() && !liftArithmetic())
      liftOther();
  }

private:
  bool liftControl();
  bool liftStack();
  bool liftMove();
  bool liftStep();
  bool liftArithmetic();
  void liftOther();

  bool isIn(unsigned group) const {
    return llvm::is_contained(llvm::ArrayRef(decoded.detail->groups, decoded.detail->groups_count),
                              group);
  }
  /// The whole of an immediate, before it is cut to its size.
  std::int64_t number(unsigned index) const { return detail.operands[index].imm; }

  const cs_insn &decoded;
  const cs_x86 &detail;
  llvm::SmallVector<Place, 4> operands;
};

bool Translation::liftControl() {
  const auto destination = [&] {
    // Capstone gives the target of an instruction decoded at address zero.
    if (operands[0].kind == Place::Kind::Immediate)
      return Operand::of(programCounter, static_cast<std::int32_t>(number(0)));
    return read(operands[0]);
  };
  switch (decoded.id) {
  case X86_INS_CALL:
    out.transfer(Control::Call, destination());
    return true;
  case X86_INS_JMP:
    out.transfer(Control::Jump, destination());
    return true;
  case X86_INS_RET:
    pop(temporary, word);
    if (!operands.empty())
      out.adjust(sp, number(0));
    out.transfer(Control::Return, Operand::of(temporary));
    return true;
  case X86_INS_SYSCALL:
    out.clobber(cx);
    if (word == 8)
      out.clobber(r11);
    [[fallthrough]];
  case X86_INS_SYSENTER:
    out.control = Control::SystemCall;
    return true;
  case X86_INS_INT:
    out.control = controlOfInterrupt(number(0));
    return true;
  case X86_INS_INT3:
    out.control = Control::Trap;
    out.isPadding = true;
    return true;
  case X86_INS_LJMP:
  case X86_INS_RETF:
  case X86_INS_RETFQ:
  case X86_INS_IRET:
  case X86_INS_IRETD:
  case X86_INS_IRETQ:
    out.isUnusual = true;
    [[fallthrough]];
  case X86_INS_HLT:
  case X86_INS_UD0:
  case X86_INS_UD2:
    out.control = Control::Stop;
    return true;
  case X86_INS_LOOP:
    out.adjust(cx, -1);
    out.compare(cx, Operand::constant(0));
    out.transfer(Control::Jump, destination());
    out.condition = Condition::NotEqual;
    return true;
  case X86_INS_LOOPE:
  case X86_INS_LOOPNE:
    out.clobber(cx);
    break;
  case X86_INS_XBEGIN:
    out.clobber(ax);
    break;
  default:
    if (!isIn(X86_GRP_JUMP) || operands.empty())
      return false;
  }
  const bool isOnFlags = (detail.opcode[0] & 0xf0) == 0x70 || detail.opcode[0] == 0x0f;
  branch(isOnFlags ? detail.opcode[detail.opcode[0] == 0x0f ? 1 : 0] : 0, destination());
  return true;
}

bool Translation::liftStack() {
  const unsigned size = detail.prefix[2] == X86_PREFIX_OPSIZE ? 2 : word;
  switch (decoded.id) {
  case X86_INS_PUSH:
    push(operands[0], size);
    return true;
  case X86_INS_POP:
    pop(operands[0], size);
    return true;
  case X86_INS_PUSHF:
  case X86_INS_PUSHFD:
  case X86_INS_PUSHFQ:
    push(noRegister, size);
    return true;
  case X86_INS_POPF:
  case X86_INS_POPFD:
  case X86_INS_POPFQ:
    pop(noRegister, size);
    out.clobberFlags();
    return true;
  case X86_INS_PUSHAL:
    for (Register each = ax; each <= di; ++each)
      push(each == sp ? noRegister : each, word);
    return true;
  case X86_INS_POPAL:
    for (const Register each : llvm::reverse(llvm::seq_inclusive<Register>(ax, di)))
      pop(each == sp ? noRegister : each, word);
    return true;
  case X86_INS_ENTER:
    push(bp, word);
    out.assign(bp, Operand::of(sp));
    out.adjust(sp, -(number(0) & 0xffff) - (number(1) & 31) * word);
    return true;
  case X86_INS_LEAVE:
    out.assign(sp, Operand::of(bp));
    pop(bp, word);
    return true;
  default:
    return false;
  }
}

bool Translation::liftMove() {
  switch (decoded.id) {
  case X86_INS_NOP:
    out.isPadding = true;
    return true;
  case X86_INS_MOV:
  case X86_INS_MOVABS:
    move(operands[0], operands[1]);
    return true;
  case X86_INS_LEA:
    loadAddress(operands[0], operands[1]);
    return true;
  case X86_INS_MOVZX:
  case X86_INS_MOVSX:
  case X86_INS_MOVSXD:
    widen(operands[0], operands[1], /*isSigned=*/decoded.id != X86_INS_MOVZX);
    return true;
  case X86_INS_CDQE:
    out.assign(ax, Operand::of(ax), 4, true);
    return true;
  case X86_INS_XCHG: {
    const bool isSecondInMemory = operands[1].isMemory();
    const Place &anywhere = operands[isSecondInMemory ? 1 : 0];
    const Place &inRegister = operands[isSecondInMemory ? 0 : 1];
    if (anywhere.size != word) {
      clobber(anywhere);
      clobber(inRegister);
      return true;
    }
    out.assign(temporary, read(anywhere));
    if (anywhere.isMemory())
      out.store(address(anywhere), inRegister.reg(), word);
    else
      out.assign(anywhere.reg(), Operand::of(inRegister.reg()));
    out.assign(inRegister.reg(), Operand::of(temporary));
    return true;
  }
  default:
    return false;
  }
}

bool Translation::liftStep() {
  if ((decoded.id != X86_INS_INC && decoded.id != X86_INS_DEC) || operands[0].reg() == noRegister ||
      operands[0].size < 4)
    return false;
  out.clobberFlags();
  out.flagsOf = operands[0].reg();
  write(operands[0], Operand::of(out.flagsOf, decoded.id == X86_INS_INC ? 1 : -1));
  return true;
}

bool Translation::liftArithmetic() {
  if (operands.size() != 2)
    return liftStep();
  const std::optional<Arithmetic> how = arithmeticOf(decoded.id);
  if (how)
    calculate(*how, operands[0], operands[1]);
  else if (decoded.id == X86_INS_TEST)
    test(operands[0], operands[1]);
  // Zero bytes between sections.
  out.isPadding = out.isUnusual = decoded.size == 2 && decoded.bytes[0] + decoded.bytes[1] == 0;
  return how || decoded.id == X86_INS_TEST;
}

void Translation::liftOther() {
  for (const std::uint16_t written :
       llvm::ArrayRef(decoded.detail->regs_write, decoded.detail->regs_write_count)) {
    if (written == X86_REG_EFLAGS)
      out.clobberFlags();
    else if (registerOf(written) != sp)
      out.clobber(registerOf(written));
  }
  switch (decoded.id) {
  case X86_INS_BT:
    return;
  case X86_INS_CMPXCHG:
    out.clobber(ax);
    break;
  case X86_INS_XADD:
  case X86_INS_MULX:
    clobber(operands[1]);
    break;
  case X86_INS_IN:
  case X86_INS_OUT:
  case X86_INS_INSB:
  case X86_INS_INSD:
  case X86_INS_OUTSB:
  case X86_INS_OUTSD:
  case X86_INS_ARPL:
  case X86_INS_BOUND:
  case X86_INS_LCALL:
    out.isUnusual = true;
    break;
  default:
    break;
  }
  if (operands.size() > 1 || (!operands.empty() && (detail.operands[0].access & CS_AC_WRITE) != 0))
    clobber(operands[0]);
}

class X86Lifter final : public Lifter {
public:
  explicit X86Lifter(const Architecture &architecture)
      : architecture(architecture),
        capstone(CS_ARCH_X86, architecture.pointerSize == 8 ? CS_MODE_64 : CS_MODE_32) {}

  bool lift(llvm::ArrayRef<std::uint8_t> bytes, Mode /*mode*/, Lifting &out) override {
    // Capstone gets the length of some AVX-512 instructions wrong.
    const bool isEvex = bytes[0] == 0x62 && architecture.pointerSize == 8;
    if (const cs_insn *decoded = isEvex ? nullptr : capstone.decode(bytes)) {
      out.size = decoded->size;
      Translation(*decoded, architecture.pointerSize, out).run();
      return true;
    }
    if (!newer)
      newer.emplace(architecture);
    return newer->lift(bytes, out);
  }

  bool liftCommon(Window window, Mode /*mode*/, Lifting &out) override {
    return x86::liftCommon(window, architecture.pointerSize, out);
  }

  std::string print(llvm::ArrayRef<std::uint8_t> bytes, CodeAddress at) override {
    return capstone.print(bytes, at.address);
  }

private:
  const Architecture &architecture;
  Capstone capstone;
  std::optional<NewerInstructions> newer;
};

} // namespace

std::unique_ptr<Lifter> makeLifter(const CodeFormat &format) {
  return std::make_unique<X86Lifter>(format.architecture);
}

} // namespace clew::x86
