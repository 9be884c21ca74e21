#include "plugin/lldb/step/forecast.h"

#include <lldb/API/SBProcess.h>
#include <lldb/API/SBSymbolContextList.h>

namespace clew {
namespace {

class Forecast {
public:
  bool isWorthIt(const Instruction &call, CodeAddress first) {
    lldb::SBAddress entry = target.ResolveLoadAddress(first.address);
    const std::optional<Place> place = code.find(target, first);
    const std::optional<Thunk> thunk = place ? place->thunk() : std::nullopt;
    // A stub may stop in a delay slot, from where LLDB's step runs on without looking at the
    // callee.
    if (!thunk)
      return call.delaySlot != DelaySlot::None &&
             (call.control != Control::Call || rules.stopsIn(thread, entry));
    if (rules.stopsIn(thread, entry))
      return true;
    return mayEndInCallee(first, 0) &&
           !(call.delaySlot == DelaySlot::None && isKnownToLldb(*place, *thunk));
  }

  LoadedCode &code;
  lldb::SBThread thread;
  lldb::SBTarget target;
  const StepRules &rules;
  const LiveState &live;
  /// A search takes a look at every module.
  std::map<std::string, std::vector<lldb::SBSymbol>> definitions;

private:
  const std::vector<lldb::SBSymbol> &definitionsOf(const std::string &name) {
    const auto [known, isNew] = definitions.try_emplace(name);
    std::vector<lldb::SBSymbol> &found = known->second;
    if (!isNew)
      return found;
    for (const lldb::SymbolType type : {lldb::eSymbolTypeCode, lldb::eSymbolTypeResolver}) {
      lldb::SBSymbolContextList list = target.FindSymbols(name.c_str(), type);
      for (std::uint32_t i = 0; i < list.GetSize(); ++i)
        found.push_back(list.GetContextAtIndex(i).GetSymbol());
    }
    return found;
  }

  static const PointerSlot *slotOf(const Place &place, const Thunk &thunk) {
    const auto &slots = place.code->image().pointerSlots;
    const auto found = slots.find(thunk.boundSlot.value_or(thunk.slot.value_or(0)));
    return found == slots.end() ? nullptr : &found->second;
  }

  /// LLDB names the entries of an ordinary PLT, and runs on to the functions of that name.
  bool isKnownToLldb(const Place &place, const Thunk &thunk) {
    lldb::SBAddress address = target.ResolveLoadAddress(place.loaded().address);
    lldb::SBSymbol symbol = address.GetSymbol();
    const PointerSlot *slot = slotOf(place, thunk);
    const char *name = symbol.GetMangledName() ? symbol.GetMangledName() : symbol.GetName();
    if (!slot || symbol.GetType() != lldb::eSymbolTypeTrampoline ||
        symbol.GetStartAddress() != address || slot->symbol != llvm::StringRef(name))
      return false;
    return llvm::all_of(definitionsOf(slot->symbol), [&](lldb::SBSymbol definition) {
      return definition.GetType() == lldb::eSymbolTypeCode &&
             definition.GetStartAddress().GetLineEntry().IsValid();
    });
  }

  bool mayEndInCallee(CodeAddress at, unsigned hops) {
    const std::optional<Place> place = code.find(target, at);
    const std::optional<Thunk> thunk = place ? place->thunk() : std::nullopt;
    if (!thunk || hops == maxHops)
      return rules.endsBehindThunk(thread, target.ResolveLoadAddress(at.address));
    const Architecture &abi = place->abi();
    if (thunk->target)
      return mayEndInCallee(place->at(*thunk->target).loaded(), hops + 1);
    if (!thunk->slot) {
      const std::optional<Address> pointer = live.readRegister(thunk->targetRegister);
      return !pointer || mayEndInCallee(abi.codeAddress(*pointer), hops + 1);
    }
    const PointerSlot *slot = slotOf(*place, *thunk);
    if (!slot)
      return true;
    // What an IFUNC's resolver picks is taken to be like the resolver.
    const auto mayEndAt = [&](lldb::SBAddress address, bool isResolver) {
      if (isResolver)
        return rules.isExplicit() ||
               (address.GetLineEntry().IsValid() && !rules.leavesToLldb(address));
      std::optional<Place> callee = code.find(target, {address.GetLoadAddress(target)});
      if (callee)
        callee->inFile.mode = callee->code->modeAt(callee->inFile.address);
      return !callee || mayEndInCallee(callee->loaded(), hops + 1);
    };
    if (slot->symbol.empty())
      return !slot->target ||
             mayEndAt(target.ResolveLoadAddress(*slot->target + place->bias), slot->isIndirect);
    const std::vector<lldb::SBSymbol> &found = definitionsOf(slot->symbol);
    return found.empty() || llvm::any_of(found, [&](lldb::SBSymbol definition) {
             return !rules.leavesToLldb(definition.GetStartAddress()) &&
                    mayEndAt(definition.GetStartAddress(),
                             definition.GetType() == lldb::eSymbolTypeResolver);
           });
  }
};

} // namespace

bool needsSteering(LoadedCode &code, lldb::SBThread thread, const StepRules &rules,
                   const Place &here, const Place &call) {
  const LiveState now = liveStateOf(thread, here.abi());
  const LiveState unknown{[](Register) { return std::optional<Address>(); }};
  const LiveState then =
      foresee(here.abi(), here.decoder(), here.inFile, call.inFile, here.bias, now)
          .value_or(unknown);
  const Instruction &instruction = *call.instruction();
  const std::optional<CodeAddress> first =
      destinationOf(call.abi(), instruction, call.loaded(), then);
  return !first || Forecast{code, thread, thread.GetProcess().GetTarget(), rules, then}.isWorthIt(
                       instruction, *first);
}

} // namespace clew
