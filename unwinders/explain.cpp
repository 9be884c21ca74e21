#include "unwinders/explain.h"

#include "disasm/lift/decoder.h"
#include "disasm/text.h"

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
                           !plans.rules[row->rule].isKnown();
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

} // namespace

llvm::Expected<std::string> explain(const Image &image, const PlanTable &plans, Address address,
                                    Address bias) {
  if (!image.isCode(address))
    return makeError(hex(address + bias) + " is not in the code of this file");
  const std::string where = hex(address + bias);
  if (const Function *covered = plans.compilerFunctionAt(address))
    return where + placeIn(covered, address) + "\nThe compiler's own CFI covers " +
           hex(covered->range.start + bias) + "-" + hex(covered->range.end + bias) +
           ", and stays in charge.\n";

  const std::string heading = where + placeIn(plans.functionAt(address), address) + "\n";
  if (llvm::any_of(plans.data, [&](AddressRange range) { return range.contains(address); }))
    return heading + "No rule: this is data that the code near it reads.\n";
  const Row *row = plans.rowAt(address);
  const Rule rule = row ? plans.rules[row->rule] : Rule::unknownBecause(Reason::Unreached);
  if (rule.givesCaller() && rule.unknown == Reason::StackPointerLost)
    return heading +
           "The frame's size varies here. The rule works it out from a register that holds "
           "it, or that counts a loop's rounds.\n";
  if (!rule.computedCfa.empty())
    return heading + "Bound and unbound calls share this code. The rule picks a frame by the "
                     "call's destination.\n";
  std::string text = heading + (rule.isKnown() ? "Rule: " + describe(rule, image.architecture)
                                               : "No rule: " + describe(rule.unknown).str() + ".");
  if (rule.isKnown() || (row && row->cause != 0 && rule.unknown != Reason::Contradictory))
    return text + "\nIt follows from:\n" + derivation(image, plans, row, bias);
  return text + "\n";
}

} // namespace clew
