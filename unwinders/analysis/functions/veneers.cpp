#include "unwinders/analysis/functions/veneers.h"

#include "disasm/image/decoder.h"
#include "unwinders/analysis/thunks/transfers.h"

namespace clew {
namespace {

/// One instruction may become a few, as a load of many registers does.
constexpr std::uint64_t maxVeneerSize = 32;
constexpr unsigned jumpSize = 4;

std::optional<CodeAddress> jumpAt(CodeAddress at, Decoder &decoder, const Architecture &abi) {
  const Instruction *jump = decoder.decode(at);
  return jump && jump->control == Control::Jump && jump->size == jumpSize
             ? destinationOf(abi, *jump, at)
             : std::nullopt;
}

} // namespace

std::optional<Address> originOfVeneer(AddressRange range, Mode mode, Decoder &decoder,
                                      const Architecture &abi) {
  if (!abi.hasLinkRegister() || range.size() <= jumpSize || range.size() > maxVeneerSize)
    return std::nullopt;
  const std::optional<CodeAddress> back = jumpAt({range.end - jumpSize, mode}, decoder, abi);
  if (!back || range.contains(back->address - jumpSize) ||
      jumpAt({back->address - jumpSize, mode}, decoder, abi) != CodeAddress{range.start, mode})
    return std::nullopt;
  return back->address - jumpSize;
}

void adoptVeneers(const Image &image, const RecoveryOptions &options, Decoder &decoder,
                  PlanTable &table) {
  const Architecture &abi = image.architecture;
  for (Function &function : table.functions) {
    const AddressRange range = function.range;
    const std::optional<Address> origin = originOfVeneer(range, function.mode, decoder, abi);
    if (!origin || table.rules[function.rows.front().rule] != Rule::atEntry(abi))
      continue;
    const auto ruleAt = [&](Address address) -> std::optional<Rule> {
      if (const Row *row = table.rowAt(address))
        return table.rules[row->rule];
      return options.givenRuleAt ? options.givenRuleAt(address) : std::nullopt;
    };
    const std::optional<Rule> before = ruleAt(*origin);
    const std::optional<Rule> after = ruleAt(*origin + jumpSize);
    if (!before || !after || (*before == Rule::atEntry(abi) && *before == *after))
      continue;
    const auto first = static_cast<std::uint32_t>(table.rules.size());
    table.rules.insert(table.rules.end(), {*before, *after});
    function.rows = {{.start = range.start, .rule = first},
                     {.start = range.end - jumpSize, .rule = first + 1}};
  }
}

} // namespace clew
