#include "unwinders/analysis/verify.h"

#include "disasm/image/decoder.h"
#include "disasm/support/text.h"
#include "unwinders/analysis/audit/refutation.h"
#include "unwinders/analysis/machine/rule_reader.h"
#include "unwinders/analysis/recover.h"

#include <llvm/ADT/StringExtras.h>

#include <numeric>

namespace clew {
namespace {

/// Two rules mean the same if the state that gave one of them also proves the other.
Verdict judge(const Rule &theirs, const Rule &ours, const State &state, const Architecture &abi) {
  if (theirs.unknown == Reason::Outermost)
    return ours.isPlain() ? Verdict::Differs : Verdict::Agrees;
  if (!ours.isPlain() || !theirs.isPlain())
    return Verdict::Unknown;
  const auto agrees = [&](Register reg, const Location &location, const Location &own) {
    const bool isRestored =
        mayBePopped(location, state, abi) && own == Location{Location::Kind::InRegister, reg};
    return location == own || proves(state, reg, location, abi) || isRestored;
  };
  if (!proves(state, theirs.cfa, abi) ||
      !agrees(abi.returnAddress, theirs.returnAddress, ours.returnAddress))
    return Verdict::Differs;
  for (const Register reg : abi.calleeSaved)
    if (theirs.locationOf(reg) != Location{} &&
        !agrees(reg, theirs.locationOf(reg), ours.locationOf(reg)))
      return Verdict::RegistersDiffer;
  return Verdict::Agrees;
}

/// Follows straight code, to see where a table keeps its rule for the CFA although the code has
/// changed the register that the rule counts from. This owes nothing to the analysis.
class Drift {
public:
  bool isStale() const { return isOverwritten || distance != 0; }

  void pass(const Instruction &instruction, const Rule &before, const Rule &after) {
    const bool leaves =
        instruction.condition == Condition::Always && instruction.predicate == Condition::Always &&
        instruction.control != Control::Next && instruction.control != Control::Call;
    const bool hasLeft =
        std::exchange(isInDelaySlot, leaves && instruction.delaySlot != DelaySlot::None);
    if (hasLeft || (leaves && !isInDelaySlot) || before.cfa != after.cfa) {
      distance = 0;
      isOverwritten = false;
      return;
    }
    for (const Effect &effect : instruction.effects) {
      if (effect.target != before.cfa.base || instruction.predicate != Condition::Always)
        continue;
      const Operand &operand = effect.operand;
      if (effect.kind == Effect::Kind::Assign && operand.base == effect.target &&
          operand.index == noRegister)
        distance += operand.offset;
      else
        isOverwritten = true;
    }
  }

private:
  std::uint64_t distance = 0;
  bool isOverwritten = false;
  bool isInDelaySlot = false;
};

/// Zero unless a string of some length starts there.
std::size_t sizeOfStringAt(const Image &image, Address address) {
  constexpr std::size_t minLength = 12;
  const llvm::StringRef bytes = llvm::toStringRef(image.bytesFrom(address));
  const std::size_t length = bytes.take_while(llvm::isPrint).size();
  return length >= minLength && bytes.substr(length).starts_with('\0') ? length + 1 : 0;
}

class Verifier {
public:
  Verifier(const Image &image, const PlanTable &compiler, const PlanTable &wrong,
           const PlanTable &recovered)
      : image(image), compiler(compiler), wrong(wrong), recovered(recovered), decoder(image) {}

  Verification run() {
    for (const Function &function : compiler.functions)
      compare(function.range);
    return std::move(result);
  }

private:
  void compare(AddressRange range);
  void count(AddressRange instruction, const Rule &theirs, const Row *ours, bool isStale);

  const Image &image;
  const PlanTable &compiler;
  const PlanTable &wrong;
  const PlanTable &recovered;
  Decoder decoder;
  Verification result;
};

void Verifier::compare(AddressRange range) {
  Mode mode = Mode::Standard;
  Drift drift;
  auto data = std::ranges::upper_bound(recovered.data, range.start, {}, &AddressRange::end);
  for (Address address = range.start; address < range.end;) {
    while (data != recovered.data.end() && data->end <= address)
      ++data;
    if (data != recovered.data.end() && data->contains(address)) {
      address = data->end;
      continue;
    }
    if (const Function *function = recovered.functionAt(address))
      mode = function->mode;
    const Instruction *instruction = decoder.decode({address, mode});
    const Row *row = recovered.rowAt(address);
    const bool isReached = row && recovered.rules[row->rule].unknown != Reason::Unreached;
    if (const std::size_t text = isReached ? 0 : sizeOfStringAt(image, address)) {
      address += text;
      continue;
    }
    Address end = address + (instruction ? instruction->size : 1);
    // What is not code must not swallow the start of what is.
    for (Address at = address + 1; !isReached && at < end; ++at)
      if (recovered.rowAt(at) != row)
        end = at;
    const Rule &theirs = compiler.rules[compiler.rowAt(address)->rule];
    if (instruction && (isReached || !instruction->isPadding))
      count({address, end}, theirs, row, drift.isStale());
    if (instruction && end < range.end)
      drift.pass(*instruction, theirs, compiler.rules[compiler.rowAt(end)->rule]);
    address = end;
  }
}

void Verifier::count(AddressRange instruction, const Rule &theirs, const Row *ours, bool isStale) {
  const Rule unreached = Rule::unknownBecause(Reason::Unreached);
  const Rule &rule = ours ? recovered.rules[ours->rule] : unreached;
  // A reset handler in C has the table of any function, though nothing calls it.
  if (theirs.unknown == Reason::Inexpressible ||
      (rule.unknown == Reason::Outermost && theirs.isPlain() &&
       (image.architecture.microcontroller || !image.trapHandlers.empty()))) {
    ++result.notCompared;
    return;
  }
  const bool isJudged = ours && rule.unknown != Reason::Contradictory &&
                        !(rule.cfa.isExpression && recovered.thunkAt(instruction.start));
  Verdict verdict = isJudged ? static_cast<Verdict>(ours->note) : Verdict::Unknown;
  // The rules of stubs and trampolines come from no state, and must match in form.
  if (verdict == Verdict::Unknown && rule.isPlain())
    verdict = rule == theirs ? Verdict::Agrees : Verdict::Differs;
  ++result.counts.at(static_cast<unsigned>(verdict));
  if (verdict == Verdict::Agrees)
    return;
  isStale &= verdict == Verdict::Differs;
  result.staleCfi += isStale;
  const bool isProvedWrong = wrong.correctionAt(instruction.start) != nullptr;
  result.provedWrong += isProvedWrong;
  std::vector<Difference> &differences = result.differences;
  if (differences.empty() || differences.back().range.end != instruction.start ||
      differences.back().verdict != verdict || differences.back().isStale != isStale ||
      differences.back().isProvedWrong != isProvedWrong) {
    const Function *function = recovered.functionAt(instruction.start);
    differences.push_back({instruction, 0, verdict, function ? function->name : "",
                           describe(theirs, image.architecture), describe(rule, image.architecture),
                           isStale, isProvedWrong});
  }
  differences.back().range.end = instruction.end;
  ++differences.back().instructions;
}

} // namespace

std::uint64_t Verification::total() const { return std::reduce(counts.begin(), counts.end()); }

llvm::Expected<Verification> verify(const Image &image, const PlanTable &compiler,
                                    const PlanTable &wrong, llvm::ArrayRef<AddressRange> data) {
  RecoveryOptions options;
  options.inspector = [&](Address address, const State &state, const Rule &ours) {
    const Row *row = compiler.rowAt(address);
    return static_cast<std::uint8_t>(
        row ? judge(compiler.rules[row->rule], ours, state, image.architecture) : Verdict::Unknown);
  };
  auto recovered = recoverPlans(image, options);
  if (!recovered)
    return recovered.takeError();
  llvm::append_range(recovered->data, data);
  recovered->data = merged(std::move(recovered->data));
  return Verifier(image, compiler, wrong, *recovered).run();
}

} // namespace clew
