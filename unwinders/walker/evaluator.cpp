#include "unwinders/walker/evaluator.h"

#include <llvm/DebugInfo/DWARF/DWARFDebugFrame.h>
#include <llvm/Support/MathExtras.h>

namespace clew {
namespace {

using namespace llvm::dwarf;
using Operation = llvm::DWARFExpression::Operation;
using MaybeWord = std::optional<std::uint64_t>;

/// An expression can branch backwards.
constexpr unsigned maxOperations = 1000;

MaybeWord applyBinary(unsigned code, std::uint64_t a, std::uint64_t b, unsigned bits) {
  const std::int64_t left = llvm::SignExtend64(a, bits);
  const std::int64_t right = llvm::SignExtend64(b, bits);
  switch (code) {
  case DW_OP_plus:
    return a + b;
  case DW_OP_minus:
    return a - b;
  case DW_OP_mul:
    return a * b;
  case DW_OP_div:
    if (right == -1)
      return -a;
    return right == 0 ? MaybeWord() : left / right;
  case DW_OP_mod:
    return b == 0 ? MaybeWord() : a % b;
  case DW_OP_and:
    return a & b;
  case DW_OP_or:
    return a | b;
  case DW_OP_xor:
    return a ^ b;
  case DW_OP_shl:
    return b < bits ? a << b : 0;
  case DW_OP_shr:
    return b < bits ? a >> b : 0;
  case DW_OP_shra:
    return left >> std::min<std::uint64_t>(b, bits - 1);
  case DW_OP_eq:
    return left == right;
  case DW_OP_ne:
    return left != right;
  case DW_OP_lt:
    return left < right;
  case DW_OP_le:
    return left <= right;
  case DW_OP_gt:
    return left > right;
  case DW_OP_ge:
    return left >= right;
  default:
    return std::nullopt;
  }
}

} // namespace

/// DWARF's stack machine, with the operations that call frame information may use.
class Evaluator::StackMachine {
public:
  explicit StackMachine(Evaluator &frame) : frame(frame), abi(frame.memory.architecture) {}

  MaybeWord run(llvm::StringRef code) {
    if (frame.cfa)
      push(frame.cfa);
    for (unsigned count = 0; position < code.size() && !hasFailed; ++count) {
      const llvm::DWARFExpression rest(
          llvm::DataExtractor(code.substr(position), !frame.memory.isBigEndian, abi.pointerSize),
          abi.pointerSize);
      const auto operation = rest.begin();
      if (operation->isError() || count == maxOperations)
        return std::nullopt;
      position += operation->getEndOffset();
      execute(*operation);
    }
    const std::uint64_t result = pop();
    return hasFailed ? MaybeWord() : result;
  }

private:
  void push(MaybeWord value) {
    hasFailed |= !value;
    stack.push_back(frame.memory.wrapped(value.value_or(0)));
  }
  std::uint64_t pop() {
    hasFailed |= stack.empty();
    return stack.empty() ? 0 : stack.pop_back_val();
  }
  void pick(std::uint64_t depth) {
    push(depth < stack.size() ? stack.rbegin()[depth] : MaybeWord());
  }
  /// Moves the top of the stack down, under `depth` others.
  void bury(unsigned depth) {
    hasFailed |= depth >= stack.size();
    if (!hasFailed)
      std::rotate(stack.end() - depth - 1, stack.end() - 1, stack.end());
  }
  void pushRegister(unsigned number, std::uint64_t offset) {
    const Register reg = abi.fromDwarf(number).value_or(noRegister);
    const bool isPc = reg == abi.returnAddress && !abi.hasLinkRegister();
    const MaybeWord value = isPc ? frame.site.pc : frame.registerValue(reg);
    push(value ? *value + offset : MaybeWord());
  }

  void execute(const Operation &operation) {
    const unsigned code = operation.getCode();
    const std::uint64_t operand = operation.getNumOperands() == 0 ? 0 : operation.getRawOperand(0);
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
      return push(code - DW_OP_lit0);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return pushRegister(code - DW_OP_breg0, operand);
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
      return push(operand);
    switch (code) {
    case DW_OP_nop:
      return;
    case DW_OP_bregx:
      return pushRegister(operand, operation.getRawOperand(1));
    case DW_OP_deref:
      return push(frame.load(pop(), abi.pointerSize));
    case DW_OP_deref_size:
      return push(frame.load(pop(), operand));
    case DW_OP_dup:
    case DW_OP_pick:
      return pick(operand);
    case DW_OP_over:
      return pick(1);
    case DW_OP_drop:
      pop();
      return;
    case DW_OP_swap:
      return bury(1);
    case DW_OP_rot:
      return bury(2);
    case DW_OP_plus_uconst:
      return push(pop() + operand);
    case DW_OP_neg:
      return push(-pop());
    case DW_OP_not:
      return push(~pop());
    case DW_OP_abs: {
      const std::uint64_t value = pop();
      return push(llvm::SignExtend64(value, 8 * abi.pointerSize) < 0 ? -value : value);
    }
    case DW_OP_skip:
    case DW_OP_bra:
      if (code == DW_OP_skip || pop() != 0)
        position += operand;
      return;
    default:
      const std::uint64_t right = pop();
      return push(applyBinary(code, pop(), right, 8 * abi.pointerSize));
    }
  }

  Evaluator &frame;
  const Architecture &abi;
  llvm::SmallVector<std::uint64_t, 8> stack;
  std::uint64_t position = 0;
  bool hasFailed = false;
};

Evaluator::Evaluator(const Memory &memory, const FrameSite &site, const Rule &rule)
    : memory(memory), site(site), rule(rule) {
  const CfaRule &way = rule.cfa;
  cfa = way.isExpression ? StackMachine(*this).run(rule.expressions[way.offset])
                         : plus(registerValue(way.base), way.offset);
  if (way.isIndirect)
    cfa = plus(load(cfa, memory.architecture.pointerSize), way.addend);
}

MaybeWord Evaluator::load(std::optional<Address> address, unsigned size) {
  const MaybeWord value = address ? memory.readInteger(*address, size) : std::nullopt;
  if (address && !value)
    unreadable = address;
  return value;
}

MaybeWord Evaluator::valueAt(const Location &location) {
  const unsigned size = memory.architecture.pointerSize;
  unreadable.reset();
  switch (location.kind) {
  case Location::Kind::InRegister:
    return plus(registerValue(location.base), 0);
  case Location::Kind::AtCfa:
    return load(plus(cfa, location.offset), size);
  case Location::Kind::AtRegister:
    return load(plus(registerValue(location.base), location.offset), size);
  case Location::Kind::IsCfa:
    return plus(cfa, location.offset);
  case Location::Kind::AtExpression:
    return load(StackMachine(*this).run(rule.expressions[location.offset]), size);
  case Location::Kind::IsExpression:
    return StackMachine(*this).run(rule.expressions[location.offset]);
  default:
    return std::nullopt;
  }
}

} // namespace clew
