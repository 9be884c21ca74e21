#include "unwinders/writers/exception_tables.h"

#include "disasm/support/text.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/StringSaver.h>

namespace clew {
namespace {

using namespace llvm::dwarf;
using Stack = ExceptionFrame::Stack;

/// A frame is looked up both at its pc and just before it.
constexpr Address leadIn = 2;
constexpr Address tokenSpacing = 4;

Encoding encodingOf(const Architecture &abi) { return {abi.pointerSize, /*isBigEndian=*/false}; }

/// A DWARF expression. Its arithmetic wraps at the size of a pointer in some debuggers only.
class Expression {
public:
  explicit Expression(const Architecture &abi) : abi(abi), out(encodingOf(abi)) {}

  Expression &op(std::uint8_t code) {
    out.u8(code);
    return *this;
  }
  Expression &constant(std::uint64_t value) {
    op(DW_OP_constu).out.uleb(value);
    return *this;
  }
  Expression &plus(std::int64_t offset) {
    return offset == 0 ? *this
                       : constant(std::abs(offset)).op(offset < 0 ? DW_OP_minus : DW_OP_plus);
  }
  Expression &value(Register reg) {
    out.pushRegister(abi.registers[reg].dwarfNumber, 0);
    return *this;
  }
  Expression &value(const CfaRule &cfa) {
    value(cfa.base).plus(cfa.offset);
    return cfa.isIndirect ? op(DW_OP_deref).plus(cfa.addend) : *this;
  }
  /// The address of a place in memory, or else what the register holds.
  Expression &place(const Location &location, const CfaRule &cfa) {
    return (location.kind == Location::Kind::AtCfa ? value(cfa) : value(location.base))
        .plus(location.offset);
  }
  Expression &value(const Location &location, const CfaRule &cfa) {
    place(location, cfa);
    return location.kind == Location::Kind::InRegister ? *this : op(DW_OP_deref);
  }
  Bytes take() { return out.take(); }

private:
  const Architecture &abi;
  ByteWriter out;
};

/// A `.debug_frame` whose entries each have one row, all of it expressions.
class Table {
public:
  explicit Table(const Architecture &abi) : abi(abi), out(encodingOf(abi)) {
    writeCie("", abi.registers[abi.returnAddress].dwarfNumber);
    signalCie = out.size();
    writeCie("S", abi.signalFrames.programCounterColumn);
  }

  void begin(AddressRange range, bool isSignalFrame, const Bytes &cfa) {
    record = out.beginRecord();
    out.u32(isSignalFrame ? signalCie : 0);
    out.pointer(range.start);
    out.pointer(range.size());
    out.u8(DW_CFA_def_cfa_expression);
    writeBlock(cfa);
  }
  void savedAt(unsigned column, const Bytes &address) {
    writeRule(DW_CFA_expression, column, address);
  }
  void is(unsigned column, const Bytes &value) { writeRule(DW_CFA_val_expression, column, value); }
  void lost(unsigned column) {
    out.u8(DW_CFA_undefined);
    out.uleb(column);
  }
  /// From `offset` on, LLDB drops the frame, as it does any whose CFA is misaligned.
  void dropFrom(std::uint8_t offset) {
    out.append({std::uint8_t(DW_CFA_advance_loc | offset), DW_CFA_def_cfa});
    out.uleb(abi.registers[abi.stackPointer].dwarfNumber);
    out.uleb(1);
  }
  void end() {
    out.padTo(abi.pointerSize);
    out.endRecord(record);
  }
  Bytes take() { return out.take(); }

private:
  void writeCie(llvm::StringRef augmentation, unsigned returnColumn) {
    record = out.beginRecord();
    out.u32(DW_CIE_ID);
    out.u8(1);
    out.string(augmentation);
    out.uleb(1);
    out.sleb(-1);
    out.u8(returnColumn);
    for (const Register reg : abi.calleeSaved) {
      out.u8(DW_CFA_same_value);
      out.uleb(abi.registers[reg].dwarfNumber);
      if (const auto low = abi.registers[reg].dwarfHalves)
        out.append(
            {DW_CFA_same_value, std::uint8_t(*low), DW_CFA_same_value, std::uint8_t(*low + 1)});
    }
    end();
  }
  void writeRule(std::uint8_t opcode, unsigned column, const Bytes &expression) {
    out.u8(opcode);
    out.uleb(column);
    writeBlock(expression);
  }
  void writeBlock(const Bytes &block) {
    out.uleb(block.size());
    out.append(block);
  }

  const Architecture &abi;
  ByteWriter out;
  std::size_t signalCie = 0;
  std::size_t record = 0;
};

void describeFrame(const Architecture &abi, AddressRange range, const ExceptionFrame &frame,
                   std::optional<Address> start, Table &table) {
  const Microcontroller &chip = *abi.microcontroller;
  const auto slot = [&](Expression &expression, std::int32_t offset) -> Expression & {
    return start ? expression.constant(*start + offset)
                 : expression.value(abi.stackPointer).plus(offset);
  };
  const auto at = [&](std::int32_t offset) {
    Expression address(abi);
    return slot(address, offset).take();
  };
  Expression cfa(abi);
  slot(cfa, frame.status).op(DW_OP_deref).constant(chip.paddingBit).op(DW_OP_shr);
  cfa.constant(1).op(DW_OP_and).constant(abi.pointerSize).op(DW_OP_mul);
  table.begin(range, /*isSignalFrame=*/true, slot(cfa, frame.size).op(DW_OP_plus).take());
  table.savedAt(abi.signalFrames.programCounterColumn, at(frame.slots.programCounter));
  for (const auto &[reg, offset] : frame.slots.registers)
    table.savedAt(abi.registers[reg].dwarfNumber, at(offset));
}

/// Empty if nothing keeps the frame from being found.
llvm::StringRef obstacleTo(const std::optional<ExceptionFrame> &frame, bool hasProcessStack) {
  if (!frame)
    return "invalid exception return";
  if (frame->stack == Stack::Foreign)
    return "exception from the other security state";
  return frame->stack == Stack::Process && !hasProcessStack ? adviceOnProcessStack : "";
}

void describeDetour(const Architecture &abi, AddressRange range, const Rule &rule,
                    std::optional<Address> processStack, llvm::ArrayRef<Address> ends,
                    bool growsFrames, Table &table) {
  const Microcontroller &chip = *abi.microcontroller;
  // Each sums a term for every token, which is zero unless that is the return address.
  Expression link(abi);
  link.value(rule.returnAddress, rule.cfa);
  Expression top(abi);
  top.constant(0);
  const auto addIf = [&](Address returnAddress, Expression &sum, std::uint64_t term) {
    sum.value(rule.returnAddress, rule.cfa).constant(returnAddress).op(DW_OP_eq);
    sum.constant(term).op(DW_OP_mul).op(DW_OP_plus);
  };
  for (const Address end : ends)
    addIf(end, link, chip.resetLink - end);
  for (const Address token : llvm::seq(chip.tokens.start, chip.tokens.end)) {
    const std::optional<ExceptionFrame> frame = chip.frameOf(token);
    if (!frame)
      continue;
    const Address bent =
        obstacleTo(frame, processStack.has_value()).empty() && (!growsFrames || frame->growth == 0)
            ? plainEquivalent(chip, token).value_or(chip.resetLink)
            : chip.resetLink;
    if (bent != token)
      addIf(token, link, bent - token);
    if (frame->stack == Stack::Process && processStack)
      addIf(token, top, 1);
  }
  top.constant(processStack.value_or(0)).value(rule.cfa).op(DW_OP_minus).op(DW_OP_mul);
  top.value(rule.cfa).op(DW_OP_plus);

  table.begin(range, /*isSignalFrame=*/false, Expression(abi).value(rule.cfa).take());
  if (rule.returnAddress.kind == Location::Kind::Lost)
    table.lost(abi.registers[abi.returnAddress].dwarfNumber);
  else
    table.is(abi.registers[abi.returnAddress].dwarfNumber, link.take());
  table.is(abi.registers[abi.stackPointer].dwarfNumber, top.take());
  for (const auto &[reg, location] : rule.saved) {
    const unsigned column = abi.registers[reg].dwarfNumber;
    if (location.kind == Location::Kind::Lost)
      table.lost(column);
    else if (location.kind == Location::Kind::InRegister)
      table.is(column, Expression(abi).value(location.base).take());
    else
      table.savedAt(column, Expression(abi).place(location, rule.cfa).take());
    if (const auto halves = abi.registers[reg].dwarfHalves;
        halves && location.kind > Location::Kind::InRegister)
      for (const unsigned half : {0, 1})
        table.savedAt(
            *halves + half,
            Expression(abi).place(location, rule.cfa).plus(half * abi.pointerSize).take());
  }
  table.end();
}

} // namespace

llvm::Error checkProcessStack(const Memory &memory, std::optional<Address> offered, Address given) {
  const Microcontroller *chip = memory.architecture.microcontroller;
  if (!chip)
    return makeError("the program is not Cortex-M firmware, so it has no psp");
  if (offered)
    return makeError("the stub has a psp register, which is " + hex(*offered) + "; Clew uses that");
  // What is on the process stack is always a task's, and never a handler's.
  const std::optional<Address> status =
      memory.readPointer(given + chip->frameOf(chip->plainTokens.front())->status);
  if (given == 0 || given % memory.architecture.pointerSize != 0 ||
      (status.value_or(0) & chip->exceptionNumberMask) != 0)
    return makeError("there is no exception frame of a task at " + hex(given));
  return llvm::Error::success();
}

AddressRange tokenModuleRange(const Microcontroller &chip) {
  return {chip.tokens.start - leadIn, chip.tokens.end};
}

Bytes writeTokenModule(const ElfFile &program, const Architecture &abi,
                       std::optional<Address> processStack, llvm::ArrayRef<Address> foreign,
                       bool growsFrames) {
  using namespace llvm::ELF;
  const Microcontroller &chip = *abi.microcontroller;
  const AddressRange whole = tokenModuleRange(chip);
  ElfFile module{program.encoding, program.osAbi, ET_DYN, program.machine, program.flags};
  module.sections = {{}, ElfSection::holding(".text", SHT_PROGBITS, Bytes(whole.size()))};
  module.sections.back().address = whole.start;
  module.sections.back().flags = SHF_ALLOC | SHF_EXECINSTR;

  Table table(abi);
  llvm::BumpPtrAllocator names;
  for (Address token = chip.tokens.start; token < chip.tokens.end; token += tokenSpacing) {
    std::optional<ExceptionFrame> frame = chip.frameOf(token);
    if (llvm::is_contained(foreign, token + 1) ||
        (!llvm::is_contained(foreign, token) && (!frame || frame->stack == Stack::Foreign)))
      frame = chip.frameOf(token + 1);
    if (frame && growsFrames)
      frame->size += frame->growth;
    const AddressRange range{token - leadIn, token - leadIn + tokenSpacing};
    const llvm::StringRef obstacle = obstacleTo(frame, processStack.has_value());
    module.symbols.push_back({.name = llvm::StringSaver(names).save(
                                  "<" + (obstacle.empty() ? "exception" : obstacle) + ">"),
                              .value = CodeAddress{range.start, Mode::Compressed}.withModeBit(),
                              .size = range.size(),
                              .type = STT_FUNC,
                              .section = 1});
    if (obstacle.empty()) {
      describeFrame(abi, range, *frame, frame->stack == Stack::Main ? std::nullopt : processStack,
                    table);
    } else {
      // A debugger drops a frame whose CFA it cannot compute, so even the last one needs one.
      table.begin(range, /*isSignalFrame=*/false,
                  Expression(abi).value(abi.stackPointer).plus(abi.stackAlignment).take());
      table.lost(abi.registers[abi.returnAddress].dwarfNumber);
    }
    // The reset handler's return address is looked up in the last byte of the last token.
    if (const Address reset = abi.codeAddress(chip.resetLink).address - 1; range.contains(reset))
      table.dropFrom(reset - range.start);
    table.end();
  }
  module.setSection(".debug_frame", table.take());
  return module.write();
}

std::optional<Address> plainEquivalent(const Microcontroller &chip, Address token) {
  const auto shapeOf = [&](Address each) {
    const ExceptionFrame frame = chip.frameOf(each).value_or(ExceptionFrame{});
    return std::tuple(frame.stack, frame.interruptsHandler, frame.size);
  };
  for (const Address plain : chip.plainTokens)
    if (shapeOf(plain) == shapeOf(token))
      return plain;
  return std::nullopt;
}

Bytes encodeDetours(const Architecture &abi, const PlanTable &handlers,
                    std::optional<Address> processStack, llvm::ArrayRef<Address> ends,
                    bool growsFrames) {
  Table table(abi);
  for (const Function &function : handlers.functions)
    for (const auto [index, row] : llvm::enumerate(function.rows)) {
      const AddressRange range{row.start, index + 1 == function.rows.size()
                                              ? function.range.end
                                              : function.rows[index + 1].start};
      if (const Rule &rule = handlers.rules[row.rule]; rule.isPlain() && range.start < range.end)
        describeDetour(abi, range, rule, processStack, ends, growsFrames, table);
    }
  return table.take();
}

} // namespace clew
