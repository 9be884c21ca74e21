#include "unwinders/module/explain.h"

#include "disasm/image/decoder.h"
#include "disasm/support/text.h"
#include "unwinders/analysis/functions/naming.h"
#include "unwinders/analysis/memory/forward_reader.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/FormatVariadic.h>

namespace clew {
namespace {

constexpr unsigned maxSteps = 64;

std::string placeIn(const Function *function, Address address) {
  if (!function)
    return "";
  const Address offset = address - function->range.start;
  return " in " + printable(llvm::demangle(function->name)) +
         (offset == 0 ? "" : " + " + std::to_string(offset));
}

/// The instructions that changed the rule on the way to `row`, and what each changed it to.
std::string derivation(const Image &image, const PlanTable &plans, const Row *row, Address bias) {
  Decoder decoder(image);
  std::vector<std::string> lines;
  while (row && lines.size() < maxSteps) {
    const std::string rule = describe(plans.rules[row->rule], image.architecture);
    const Function *function = row->cause == 0 ? nullptr : plans.functionAt(row->cause);
    if (!function) {
      const bool isEntry = plans.rules[row->rule] == Rule::atEntry(image.architecture) ||
                           !plans.rules[row->rule].isPlain();
      lines.push_back(
          llvm::formatv("  {0,-48} {1}\n",
                        isEntry ? "on entry" : "the frame that the code before it keeps", rule));
      break;
    }
    const std::string code =
        hex(row->cause + bias) + "  " + decoder.print({row->cause, function->mode}, bias);
    lines.push_back(llvm::formatv("  {0,-48} {1}\n", code, rule));
    row = plans.rowAt(row->cause);
  }
  return llvm::join(llvm::reverse(lines), "");
}

std::string explainRule(const Image &image, const PlanTable &plans, Address address, Address bias) {
  const std::string where = hex(address + bias);
  const Row *row = plans.rowAt(address);
  if (const Function *covered = row && row->basis == Basis::Given
                                    ? plans.functionAt(address)
                                    : plans.compilerFunctionAt(address))
    return where + placeIn(covered, address) + "\nThe compiler's own CFI covers " +
           hex(covered->range.start + bias) + "-" + hex(covered->range.end + bias) +
           ", and stays in charge.\n";

  const std::string heading = where + placeIn(plans.functionAt(address), address) + "\n";
  if (llvm::any_of(plans.data, [&](AddressRange range) { return range.contains(address); }))
    return heading + "No rule: this is data that the code near it reads.\n";
  const Rule rule = row ? plans.rules[row->rule] : Rule::unknownBecause(Reason::Unreached);
  if (rule.cfa.isExpression && plans.thunkAt(address))
    return heading + "Bound and unbound calls share this code. The rule picks a frame by the "
                     "call's destination.\n";
  if (rule.cfa.isExpression)
    return heading +
           "The frame's size varies here. The rule works it out from a register that holds "
           "it, or that counts a loop's rounds.\n";
  std::string text = heading + (rule.isPlain() ? "Rule: " + describe(rule, image.architecture)
                                               : "No rule: " + describe(rule.unknown).str() + ".");
  if (row && (rule.isPlain() || (row->cause != 0 && rule.unknown != Reason::Contradictory)))
    text += "\nIt follows from:\n" + derivation(image, plans, row, bias);
  else
    text += "\n";
  if (const Correction *correction = plans.correctionAt(address))
    text += "The compiler's CFI says " +
            describe(plans.rules[correction->given], image.architecture) +
            ", and is overruled.\nIt is proved wrong by " +
            witnessAgainstTable(image, plans, address, bias) + "\n";
  if (row && rule.isPlain())
    text += isInferred(row->basis) ? "Basis: inferred, since " + describe(row->basis).str() + ".\n"
                                   : "Basis: proved.\n";
  return text;
}

} // namespace

std::string witnessAgainstTable(const Image &image, const PlanTable &plans, Address address,
                                Address bias) {
  const Function &function = *plans.functionAt(address);
  Address cause = plans.rowAt(address)->cause;
  for (unsigned step = 0; step < maxSteps && plans.correctionAt(cause); ++step)
    cause = plans.rowAt(cause)->cause;
  Decoder decoder(image);
  // If the table is wrong from where the code is entered, its return shows that.
  if (!image.isCode(cause)) {
    const auto reading = ForwardReader(image, decoder).read({address, function.mode}, false);
    cause = reading ? reading->exit : address;
  }
  return hex(cause + bias) + "  " + decoder.print({cause, function.mode}, bias);
}

llvm::Expected<std::string> explain(const Module &module, Address address,
                                    const ExplainOptions &options) {
  const Image &image = module.image();
  if (!image.isCode(address))
    return makeError(hex(address + options.bias) + " is not in the code of this file");
  const auto describeWith = [&](const PlanTable &plans) {
    return explainRule(image, plans, address, options.bias) +
           describeChain(image, plans, address, options.bias, options.readSlot);
  };
  if (const PlanTable &checked = module.checkedFdeAt(address);
      checked.correctionAt(address) && !options.ignoresCfi) {
    PlanTable named = checked;
    nameFunctions(image, std::nullopt, named);
    return describeWith(named);
  }
  if (!options.traces && !options.ignoresCfi) {
    auto plans = module.plansAround(address);
    if (!plans)
      return plans.takeError();
    return describeWith(*plans);
  }
  Trace trace{address, options.bias};
  const RecoveryOptions anew{.trace = options.traces ? &trace : nullptr};
  auto plans = options.ignoresCfi ? recoverPlans(image, anew) : module.recoverPlans(anew);
  if (!plans)
    return plans.takeError();
  if (!options.traces)
    return describeWith(*plans);
  return describeWith(*plans) + "What was tried:\n" +
         (trace.text.empty() ? "  Nothing that reached this address.\n" : trace.text);
}

} // namespace clew
