#include "unwinders/writers/debug_frame.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/BinaryFormat/ELF.h>

namespace clew {
namespace {

using namespace llvm::dwarf;

/// One, so that a row can start inside an instruction.
constexpr int codeAlignment = 1;
/// An operand below this fits in the opcode's own byte.
constexpr unsigned inlineOperandLimit = 64;

class Encoder {
public:
  Encoder(const Architecture &architecture, bool isBigEndian, Bytes existing,
          bool isForRuntime = false)
      : architecture(architecture), isForRuntime(isForRuntime),
        // Saves are below the CFA, and hand-written code need not align them.
        dataAlignment(isForRuntime ? -4 : -1), entry(Rule::atEntry(architecture)),
        out({architecture.pointerSize, isBigEndian}, std::move(existing)) {
    // A debugger drops a frame whose CFA it cannot compute, so even the last one needs one.
    last.cfa = {.base = architecture.stackPointer,
                .offset = static_cast<std::int32_t>(2 * architecture.pointerSize)};
  }

  void writeFde(const FrameDescription &frame) {
    const bool isSignalFrame = start(frame);
    const std::size_t cie = cieFor(isSignalFrame);
    const std::size_t record = out.beginRecord();
    out.u32(cie);
    out.pointer(frame.range.start);
    out.pointer(frame.range.size());

    // LLDB takes a caller's scratch registers for lost unless it is told otherwise.
    for (const Register reg : frame.spares)
      writeLocation(reg, {Location::Kind::InRegister, reg});
    // LLDB 19 and 20 emulate instead, on AArch64, if a plan opens as their own for any entry does.
    if (architecture.elfMachine == llvm::ELF::EM_AARCH64)
      writeCfa(entry.cfa, /*asExpression=*/true);
    for (const FrameDescription::Step &step : frame.steps)
      writeRow(step.start, step.rule->givesCaller() ? *step.rule : last,
               step.start == frame.range.start);
    // On x86, LLDB adds its own guesses to a plan unless its last row is like its first.
    if (!architecture.hasLinkRegister() && !isSignalFrame) {
      advanceTo(frame.range.end);
      writeCfa(entry.cfa, /*asExpression=*/false);
      if (current->returnAddress != entry.returnAddress)
        writeLocation(architecture.returnAddress, entry.returnAddress);
    }
    endEntry(record);
  }

  RuntimeFde writeForRuntime(const FrameDescription &frame) {
    RuntimeFde fde{start(frame), returnColumn, dataAlignment};
    writeEntryRule();
    fde.initial = out.take();
    const Rule *remembered = nullptr;
    for (llvm::ArrayRef<FrameDescription::Step> rest = frame.steps; !rest.empty();
         rest = rest.drop_front()) {
      const Rule &rule = rest[0].rule->givesCaller() ? *rest[0].rule : last;
      if (rule == *current)
        continue;
      advanceTo(rest[0].start);
      // After an epilogue, the body goes on as it was.
      if (remembered && rule == *remembered) {
        out.u8(DW_CFA_restore_state);
        current = std::exchange(remembered, nullptr);
        continue;
      }
      const auto isBack = [&](const FrameDescription::Step &step) {
        return *step.rule == *current;
      };
      if (!remembered && !isCfaExpression && rule.cfa.offset < current->cfa.offset &&
          rest.size() > 2 && !isBack(rest[1]) &&
          llvm::all_of(rest.take_until(isBack),
                       [&](const auto &step) {
                         return step.rule->isPlain() &&
                                step.rule->cfa.base == architecture.stackPointer &&
                                !step.rule->cfa.isIndirect && step.rule->cfa.offset >= 0 &&
                                step.rule->cfa.offset < current->cfa.offset;
                       }) &&
          llvm::any_of(rest, isBack)) {
        out.u8(DW_CFA_remember_state);
        remembered = current;
      }
      writeRow(rest[0].start, rule, /*isFirst=*/false);
    }
    fde.instructions = out.take();
    return fde;
  }

  Bytes take() { return out.take(); }

private:
  /// Returns whether it is a signal frame.
  bool start(const FrameDescription &frame) {
    const bool isSignalFrame = llvm::any_of(frame.steps, [](const FrameDescription::Step &step) {
      return step.rule->isPlain() && step.rule->isSignalFrame;
    });
    hasOwnColumn =
        isSignalFrame || llvm::any_of(frame.steps, [&](const FrameDescription::Step &step) {
          return step.rule->listsLink(architecture);
        });
    const SignalFrames &signals = architecture.signalFrames;
    returnColumn = isForRuntime ? signals.runtimeColumn.value_or(signals.programCounterColumn)
                                : signals.programCounterColumn;
    if (!hasOwnColumn)
      returnColumn = dwarfNumber(architecture.returnAddress);
    location = frame.range.start;
    current = &entry;
    isCfaExpression = false;
    return isSignalFrame;
  }

  void writeEntryRule() {
    out.u8(DW_CFA_def_cfa);
    out.uleb(dwarfNumber(entry.cfa.base));
    out.uleb(entry.cfa.offset);
    if (!architecture.hasLinkRegister())
      writeLocation(architecture.returnAddress, entry.returnAddress);
  }

  std::size_t cieFor(bool isSignalFrame) {
    std::optional<std::size_t> &cie = cies[{isSignalFrame, returnColumn}];
    if (cie)
      return *cie;
    const std::size_t record = out.beginRecord();
    out.u32(DW_CIE_ID);
    out.u8(1);
    out.string(isSignalFrame ? "S" : "");
    out.uleb(codeAlignment);
    out.sleb(dataAlignment);
    out.u8(returnColumn);
    // After any augmentation LLDB reads the size of its data, and skips that much.
    if (isSignalFrame)
      out.u8(DW_CFA_nop);
    writeEntryRule();
    // LLDB's idea of the ABI leaves some of these out, and would call their values lost.
    for (const Register reg : architecture.calleeSaved | RegisterSet{architecture.trapLink})
      writeLocation(reg, entry.locationOf(reg));
    endEntry(record);
    cie = record;
    return record;
  }

  void endEntry(std::size_t record) {
    while ((out.size() - record) % architecture.pointerSize != 0)
      out.u8(DW_CFA_nop);
    out.endRecord(record);
  }

  void writeRow(Address start, const Rule &rule, bool isFirst) {
    if (&rule == current || rule == *current)
      return;
    advanceTo(start);
    if (rule.cfa.isExpression) {
      out.u8(DW_CFA_def_cfa_expression);
      writeBlock(llvm::arrayRefFromStringRef(rule.expressions[rule.cfa.offset]).vec());
      isCfaExpression = true;
    } else if (rule.cfa != current->cfa) {
      // LLDB discards a plan that opens like its own frame pointer plan, by the offset alone. It
      // also wants the base of a plain rule to be aligned, as only stack and frame pointers are
      // sure to be.
      const bool opensAlike =
          isFirst && &rule != &last && !architecture.hasLinkRegister() && rule.cfa == last.cfa;
      const bool isPlain = (rule.cfa.base == architecture.stackPointer && !opensAlike) ||
                           (architecture.framePointers.contains(rule.cfa.base) && !isFirst) ||
                           isForRuntime;
      writeCfa(rule.cfa, !isPlain || rule.cfa.isIndirect || rule.cfa.offset < 0);
    }
    if (rule.returnAddress != current->returnAddress || rule.isSigned != current->isSigned) {
      if (rule.isSigned) {
        writeWithoutSignature(rule.returnAddress, start);
      } else if (rule.returnAddress.kind == Location::Kind::IsExpression) {
        writeValue(returnColumn, rule, rule.returnAddress);
      } else {
        writeColumn(returnColumn, hasOwnColumn ? noRegister : architecture.returnAddress,
                    rule.returnAddress);
      }
    }

    // A few changes of rule make up all the prologues and epilogues.
    const auto [known, isNew] = savesByChange.try_emplace({current, &rule});
    if (isNew) {
      const std::size_t first = out.size();
      writeSaves(rule);
      llvm::append_range(known->second, out.since(first));
    } else {
      for (const std::uint8_t byte : known->second)
        out.u8(byte);
    }
    current = &rule;
  }

  void writeSaves(const Rule &rule) {
    llvm::SmallVector<SavedRegister, 20> changes;
    std::ranges::set_symmetric_difference(current->saved, rule.saved, std::back_inserter(changes));
    RegisterSet changed;
    for (const SavedRegister &saved : changes)
      changed.insert(saved.reg);
    for (const Register reg : changed)
      if (const Location place = rule.locationOf(reg); place.kind == Location::Kind::IsExpression)
        writeValue(dwarfNumber(reg), rule, place);
      else
        writeLocation(reg, place);
  }

  void writeValue(unsigned column, const Rule &rule, const Location &place) {
    out.u8(DW_CFA_val_expression);
    out.uleb(column);
    writeBlock(llvm::arrayRefFromStringRef(rule.expressions[place.offset]).vec());
  }

  void advanceTo(Address address) {
    const std::uint64_t distance = address - std::exchange(location, address);
    if (distance == 0)
      return;
    if (distance < inlineOperandLimit) {
      out.u8(DW_CFA_advance_loc | distance);
    } else if (llvm::isUInt<8>(distance)) {
      out.u8(DW_CFA_advance_loc1);
      out.u8(distance);
    } else if (llvm::isUInt<16>(distance)) {
      out.u8(DW_CFA_advance_loc2);
      out.u16(distance);
    } else {
      out.u8(DW_CFA_advance_loc4);
      out.u32(distance);
    }
  }

  void writeCfa(const CfaRule &cfa, bool asExpression) {
    if (asExpression) {
      ByteWriter expression = registerPlus(cfa.base, cfa.offset);
      if (cfa.isIndirect) {
        expression.u8(DW_OP_deref);
        if (cfa.addend != 0) {
          expression.u8(DW_OP_constu);
          expression.uleb(std::abs(std::int64_t{cfa.addend}));
          expression.u8(cfa.addend < 0 ? DW_OP_minus : DW_OP_plus);
        }
      }
      out.u8(DW_CFA_def_cfa_expression);
      writeBlock(expression.take());
    } else if (cfa.base == current->cfa.base && !isCfaExpression) {
      out.u8(DW_CFA_def_cfa_offset);
      out.uleb(cfa.offset);
    } else {
      out.u8(DW_CFA_def_cfa);
      out.uleb(dwarfNumber(cfa.base));
      out.uleb(cfa.offset);
    }
    isCfaExpression = asExpression;
  }

  void writeLocation(Register reg, const Location &place) {
    writeColumn(dwarfNumber(reg), reg, place);
    const RegisterInfo &info = architecture.registers[reg];
    if (!info.dwarfHalves || isForRuntime)
      return;
    for (const unsigned half : {0, 1}) {
      Location part = place;
      part.offset += half * info.size / 2;
      if (place.kind != Location::Kind::InRegister || place.base == reg) {
        writeColumn(*info.dwarfHalves + half, reg, part);
      } else if (const auto others = architecture.registers[place.base].dwarfHalves) {
        out.u8(DW_CFA_register);
        out.uleb(*info.dwarfHalves + half);
        out.uleb(*others + half);
      } else {
        writeColumn(*info.dwarfHalves + half, reg, {});
      }
    }
  }

  void writeColumn(unsigned number, Register reg, const Location &place) {
    const auto begin = [&](std::uint8_t opcode) {
      out.u8(opcode);
      out.uleb(number);
    };
    switch (place.kind) {
    default:
      begin(DW_CFA_undefined);
      break;
    case Location::Kind::InRegister:
      if (isForRuntime && place.base == reg && number < inlineOperandLimit) {
        out.u8(DW_CFA_restore | number);
        break;
      }
      // Else never DW_CFA_restore: LLDB restores from the FDE's first row, not from the CIE.
      begin(place.base == reg ? DW_CFA_same_value : DW_CFA_register);
      if (place.base != reg)
        out.uleb(dwarfNumber(place.base));
      break;
    case Location::Kind::AtCfa:
      if (place.offset % dataAlignment != 0) {
        ByteWriter sum(out.encoding);
        sum.u8(DW_OP_consts);
        sum.sleb(place.offset);
        sum.u8(DW_OP_plus);
        begin(DW_CFA_expression);
        writeBlock(sum.take());
      } else if (const std::int64_t factored = std::int64_t{place.offset} / dataAlignment;
                 number < inlineOperandLimit && factored >= 0) {
        out.u8(DW_CFA_offset | number);
        out.uleb(factored);
      } else {
        begin(DW_CFA_offset_extended_sf);
        out.sleb(factored);
      }
      break;
    case Location::Kind::AtRegister:
      begin(DW_CFA_expression);
      writeBlock(registerPlus(place.base, place.offset).take());
      break;
    }
  }

  /// Debuggers strip a signature only if the stub tells them its bits, so the rule does it itself.
  void writeWithoutSignature(const Location &place, Address pc) {
    const bool isAtCfa = place.kind == Location::Kind::AtCfa;
    ByteWriter expression =
        isAtCfa ? ByteWriter(out.encoding) : registerPlus(place.base, place.offset);
    if (isAtCfa) {
      expression.u8(DW_OP_consts);
      expression.sleb(place.offset);
      expression.u8(DW_OP_plus);
    }
    if (place.kind != Location::Kind::InRegister)
      expression.u8(DW_OP_deref);
    const auto apply = [&](std::uint8_t operation, std::uint64_t operand) {
      expression.u8(DW_OP_constu);
      expression.uleb(operand);
      expression.u8(operation);
    };
    if (pc >> 63 != 0) {
      apply(DW_OP_or, architecture.signatureBitsFor(pc));
    } else {
      apply(DW_OP_and, ~architecture.signatureBitsFor(0));
      // Architecture::signatureBitsFor, as the debugger works it out for each stack.
      for (const unsigned width : llvm::ArrayRef(architecture.addressWidths).drop_back()) {
        expression.pushRegister(dwarfNumber(architecture.stackPointer), 0);
        apply(DW_OP_shr, width - 1);
        apply(DW_OP_eq, 1);
        apply(DW_OP_mul, ~Address{0} << width);
        expression.append({DW_OP_not, DW_OP_and});
      }
    }
    out.u8(DW_CFA_val_expression);
    out.uleb(returnColumn);
    writeBlock(expression.take());
  }

  ByteWriter registerPlus(Register base, std::int32_t offset) const {
    ByteWriter expression(out.encoding);
    if (const unsigned number = dwarfNumber(base); number <= DW_OP_breg31 - DW_OP_breg0) {
      expression.u8(DW_OP_breg0 + number);
    } else {
      expression.u8(DW_OP_bregx);
      expression.uleb(number);
    }
    expression.sleb(offset);
    return expression;
  }

  void writeBlock(const Bytes &block) {
    out.uleb(block.size());
    out.append(block);
  }

  unsigned dwarfNumber(Register reg) const { return architecture.registers[reg].dwarfNumber; }

  const Architecture &architecture;
  const bool isForRuntime;
  const int dataAlignment;
  const Rule entry;
  /// Stands in for every unknown rule: the return address is lost.
  Rule last;
  ByteWriter out;
  std::map<std::pair<bool, unsigned>, std::optional<std::size_t>> cies;
  llvm::DenseMap<std::pair<const Rule *, const Rule *>, llvm::SmallVector<std::uint8_t, 8>>
      savesByChange;

  // What a reader knows after the instructions of this FDE so far.
  unsigned returnColumn = 0;
  /// Whether that is not the link register's.
  bool hasOwnColumn = false;
  Address location = 0;
  const Rule *current = nullptr;
  bool isCfaExpression = false;
};

} // namespace

RuntimeFde encodeForRuntime(const Architecture &architecture, bool isBigEndian,
                            const FrameDescription &frame) {
  return Encoder(architecture, isBigEndian, {}, /*isForRuntime=*/true).writeForRuntime(frame);
}

Bytes encodeDebugFrame(const Architecture &architecture, bool isBigEndian,
                       llvm::ArrayRef<FrameDescription> frames, Bytes existing) {
  // Growing would copy megabytes, and room that is not written costs nothing.
  std::size_t steps = 0;
  for (const FrameDescription &frame : frames)
    steps += frame.steps.size() + 4;
  existing.reserve(existing.size() + 8 * steps);
  Encoder encoder(architecture, isBigEndian, std::move(existing));
  for (const FrameDescription &frame : frames)
    encoder.writeFde(frame);
  return encoder.take();
}

} // namespace clew
