// Lifts x86-64 and i386. Capstone's lists of registers accessed are wrong in places, so whatever
// touches the stack is spelled out here.
#include "disasm/cpus/x86/newer_instructions.h"
#include "disasm/cpus/x86/shapes.h"
#include "disasm/cpus/x86/x86.h"
#include "disasm/isa/capstone.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/MathExtras.h>

namespace clew::x86 {
namespace {

using Kind = Effect::Kind;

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

Condition conditionOf(unsigned id) {
  switch (id) {
  case X86_INS_JE:
    return Condition::Equal;
  case X86_INS_JNE:
    return Condition::NotEqual;
  case X86_INS_JA:
    return Condition::Above;
  case X86_INS_JAE:
    return Condition::AboveOrEqual;
  case X86_INS_JB:
    return Condition::Below;
  case X86_INS_JBE:
    return Condition::BelowOrEqual;
  case X86_INS_JS:
    return Condition::Negative;
  case X86_INS_JNS:
    return Condition::NotNegative;
  case X86_INS_JG:
    return Condition::Greater;
  case X86_INS_JGE:
    return Condition::GreaterOrEqual;
  case X86_INS_JL:
    return Condition::Less;
  case X86_INS_JLE:
    return Condition::LessOrEqual;
  case X86_INS_LOOP:
    return Condition::NotEqual;
  default:
    return Condition::Overflow;
  }
}

Control controlOfInterrupt(std::int64_t vector) {
  constexpr std::int64_t linuxCall = 0x80;
  constexpr std::int64_t windowsFastFail = 0x29;
  if (vector == windowsFastFail)
    return Control::Stop;
  return vector == linuxCall ? Control::SystemCall : Control::Trap;
}

/// One decoded instruction on its way to effects.
class Translation {
public:
  Translation(const cs_insn &decoded, unsigned word, Lifting &out)
      : decoded(decoded), operands(decoded.detail->x86.operands, decoded.detail->x86.op_count),
        word(word), out(out) {}

  void run() {
    if (!liftControl() && !liftStack() && !liftMove() && !liftArithmetic())
      liftOther();
  }

private:
  bool liftControl();
  bool liftStack();
  bool liftLoad();
  bool liftMove();
  bool liftStep();
  bool liftArithmetic();
  void liftOther();

  static Register reg(const cs_x86_op &operand) {
    return operand.type == X86_OP_REG ? registerOf(operand.reg) : noRegister;
  }
  bool isIn(unsigned group) const {
    return llvm::is_contained(llvm::ArrayRef(decoded.detail->groups, decoded.detail->groups_count),
                              group);
  }
  /// The size for an assignment to `operand`: zero if it is a whole register.
  unsigned widthOf(const cs_x86_op &operand) const {
    return operand.size == word ? 0 : operand.size;
  }
  Operand unknown() {
    out.clobber(secondTemporary);
    return Operand::of(secondTemporary);
  }
  Operand address(const cs_x86_op &operand);
  Operand read(const cs_x86_op &operand, bool isSigned = false);
  void write(const cs_x86_op &operand, Operand value);
  void clobber(const cs_x86_op &operand);
  void push(Register source, unsigned size);
  void pop(Register target, unsigned size);

  const cs_insn &decoded;
  llvm::ArrayRef<cs_x86_op> operands;
  unsigned word;
  Lifting &out;
};

Operand Translation::address(const cs_x86_op &operand) {
  const x86_op_mem &memory = operand.mem;
  if (memory.segment == X86_REG_FS || memory.segment == X86_REG_GS)
    return unknown();
  if (memory.base == X86_REG_RIP)
    return Operand::of(programCounter, memory.disp + decoded.size);
  const bool hasIndex =
      memory.index != X86_REG_INVALID && memory.index != X86_REG_EIZ && memory.index != X86_REG_RIZ;
  if (hasIndex && registerOf(memory.index) == noRegister)
    return unknown();
  return {registerOf(memory.base), registerOf(memory.index),
          static_cast<std::uint8_t>(llvm::Log2_32(memory.scale)), memory.disp};
}

Operand Translation::read(const cs_x86_op &operand, bool isSigned) {
  if (operand.type == X86_OP_IMM)
    return Operand::constant(llvm::SignExtend64(operand.imm, 8 * std::max<int>(operand.size, 4)));
  if (operand.type == X86_OP_MEM) {
    out.load(temporary, address(operand), operand.size, isSigned);
    return Operand::of(temporary);
  }
  const bool isHighByte = llvm::is_contained({X86_REG_AH, X86_REG_BH, X86_REG_CH, X86_REG_DH},
                                             static_cast<x86_reg>(operand.reg));
  return reg(operand) == noRegister || isHighByte ? unknown() : Operand::of(reg(operand));
}

void Translation::write(const cs_x86_op &operand, Operand value) {
  // musl's `clone` makes its number so:
  //     xor %eax, %eax; mov $56, %al
  if (operand.type == X86_OP_REG && operand.reg == X86_REG_AL && value.base == noRegister &&
      value.index == noRegister) {
    out.compute(Effect::Kind::And, temporary, reg(operand), Operand::constant(~0xff));
    out.compute(Effect::Kind::Or, reg(operand), temporary, Operand::constant(value.offset & 0xff));
  } else if (operand.size < 4) {
    clobber(operand);
  } else if (operand.type == X86_OP_MEM) {
    out.assign(temporary, value);
    out.store(address(operand), temporary, operand.size);
  } else {
    out.assign(reg(operand), value, widthOf(operand));
  }
}

void Translation::clobber(const cs_x86_op &operand) {
  if (operand.type == X86_OP_MEM)
    out.store(address(operand), noRegister, operand.size);
  else
    out.clobber(reg(operand));
}

void Translation::push(Register source, unsigned size) {
  out.store(Operand::of(sp, -std::int64_t{size}), source, size);
  out.adjust(sp, -std::int64_t{size});
}

void Translation::pop(Register target, unsigned size) {
  out.load(target, Operand::of(sp), size);
  out.adjust(sp, size);
}

bool Translation::liftControl() {
  const auto destination = [&] {
    // Capstone gives the target of an instruction decoded at address zero.
    if (operands[0].type == X86_OP_IMM)
      return Operand::of(programCounter, static_cast<std::int32_t>(operands[0].imm));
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
      out.adjust(sp, operands[0].imm);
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
    out.control = controlOfInterrupt(operands[0].imm);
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
    break;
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
  out.transfer(Control::Jump, destination());
  out.condition = conditionOf(decoded.id);
  return true;
}

bool Translation::liftStack() {
  const unsigned size = decoded.detail->x86.prefix[2] == X86_PREFIX_OPSIZE ? 2 : word;
  switch (decoded.id) {
  case X86_INS_PUSH:
    out.assign(temporary, read(operands[0]));
    push(temporary, size);
    return true;
  case X86_INS_POP:
    pop(temporary, size);
    write(operands[0], Operand::of(temporary));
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
    out.adjust(sp, -(operands[0].imm & 0xffff) - (operands[1].imm & 31) * word);
    return true;
  case X86_INS_LEAVE:
    out.assign(sp, Operand::of(bp));
    pop(bp, word);
    return true;
  default:
    return false;
  }
}

/// The commonest instruction of all needs no temporary.
bool Translation::liftLoad() {
  if (operands[1].type != X86_OP_MEM || operands[0].size < 4)
    return false;
  out.load(reg(operands[0]), address(operands[1]), operands[1].size);
  return true;
}

bool Translation::liftMove() {
  switch (decoded.id) {
  case X86_INS_NOP:
    out.isPadding = true;
    return true;
  case X86_INS_MOV:
  case X86_INS_MOVABS:
    if (!liftLoad())
      write(operands[0], read(operands[1]));
    // `mov edi, edi` opens a hot-patchable function; the others fill gaps.
    out.isPadding =
        word == 4 && operands[0].size == word && reg(operands[0]) == si && reg(operands[1]) == si;
    return true;
  case X86_INS_LEA: {
    const Operand value = address(operands[1]);
    write(operands[0], value);
    out.isPadding = operands[0].size == word && value.base == reg(operands[0]) &&
                    value.index == noRegister && value.offset == 0;
    return true;
  }
  case X86_INS_MOVZX:
  case X86_INS_MOVSX:
  case X86_INS_MOVSXD: {
    const bool isSigned = decoded.id != X86_INS_MOVZX;
    if (!isSigned && liftLoad())
      return true;
    out.assign(temporary, read(operands[1], isSigned), operands[1].size, isSigned);
    write(operands[0], Operand::of(temporary));
    return true;
  }
  case X86_INS_CDQE:
    out.assign(ax, Operand::of(ax), 4, true);
    return true;
  case X86_INS_XCHG: {
    const bool isSecondInMemory = operands[1].type == X86_OP_MEM;
    const cs_x86_op &anywhere = operands[isSecondInMemory ? 1 : 0];
    const cs_x86_op &inRegister = operands[isSecondInMemory ? 0 : 1];
    if (anywhere.size != word) {
      clobber(anywhere);
      clobber(inRegister);
      return true;
    }
    out.assign(temporary, read(anywhere));
    if (anywhere.type == X86_OP_MEM)
      out.store(address(anywhere), reg(inRegister), word);
    else
      out.assign(reg(anywhere), Operand::of(reg(inRegister)));
    out.assign(reg(inRegister), Operand::of(temporary));
    return true;
  }
  default:
    return false;
  }
}

bool Translation::liftStep() {
  if ((decoded.id != X86_INS_INC && decoded.id != X86_INS_DEC) || reg(operands[0]) == noRegister ||
      operands[0].size < 4)
    return false;
  out.clobberFlags();
  out.flagsOf = reg(operands[0]);
  write(operands[0], Operand::of(out.flagsOf, decoded.id == X86_INS_INC ? 1 : -1));
  return true;
}

bool Translation::liftArithmetic() {
  if (operands.size() != 2)
    return liftStep();
  const cs_x86_op &left = operands[0];
  const cs_x86_op &right = operands[1];
  const bool isSelf = reg(left) != noRegister && right.type == X86_OP_REG && left.reg == right.reg;
  if (decoded.id == X86_INS_CMP || (decoded.id == X86_INS_TEST && isSelf)) {
    const Operand other = isSelf ? Operand::constant(0) : read(right);
    out.compare(left.type == X86_OP_MEM ? temporary : reg(left), other);
    out.pending.back().size = left.size;
    return true;
  }
  if (!llvm::is_contained({X86_INS_ADD, X86_INS_SUB, X86_INS_AND, X86_INS_OR, X86_INS_XOR,
                           X86_INS_SHL, X86_INS_SAL},
                          static_cast<x86_insn>(decoded.id)))
    return false;

  out.clobberFlags();
  // Fences and stack probes, such as `lock or [rsp], 0`, touch the return address in place.
  if (right.type == X86_OP_IMM && right.imm == 0 && decoded.id != X86_INS_AND)
    return true;
  if (reg(left) == noRegister || left.size < 4) {
    clobber(left);
    // Zero bytes between sections.
    out.isPadding = out.isUnusual = decoded.size == 2 && decoded.bytes[0] + decoded.bytes[1] == 0;
    return true;
  }
  const Register target = out.flagsOf = reg(left);
  const Operand other = read(right);
  const auto combine = [&](Kind kind) {
    if (left.size == word)
      return out.compute(kind, target, target, other);
    out.compute(kind, temporary, target, other);
    write(left, Operand::of(temporary));
  };
  if (decoded.id == X86_INS_ADD)
    write(left, {.base = target, .index = other.base, .offset = other.offset});
  else if (isSelf && (decoded.id == X86_INS_XOR || decoded.id == X86_INS_SUB))
    write(left, Operand::constant(0));
  else if (decoded.id == X86_INS_SUB)
    combine(Kind::Subtract);
  else if (decoded.id == X86_INS_AND)
    combine(Kind::And);
  else if (decoded.id == X86_INS_OR)
    combine(Kind::Or);
  else if (decoded.id != X86_INS_XOR && right.type == X86_OP_IMM)
    write(left, Operand::shifted(target, right.imm & 63));
  else
    clobber(left);
  return true;
}

void Translation::liftOther() {
  const cs_detail &detail = *decoded.detail;
  for (const std::uint16_t written : llvm::ArrayRef(detail.regs_write, detail.regs_write_count)) {
    if (written == X86_REG_EFLAGS)
      out.clobberFlags();
    else if (decoded.id != X86_INS_TEST && registerOf(written) != sp)
      out.clobber(registerOf(written));
  }
  switch (decoded.id) {
  case X86_INS_TEST:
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
  if (operands.size() > 1 || (!operands.empty() && (operands[0].access & CS_AC_WRITE) != 0))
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

  Shape shapeOf(Window window, Mode /*mode*/) const override {
    return x86::shapeOf(window, architecture.pointerSize == 8);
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
