#include "unwinders/analysis/solver/pop_solver.h"

namespace clew {
namespace {

/// How many instructions after a call, or a pop, are read to see what it is for.
constexpr unsigned lookahead = 16;
/// More room than this is made for locals, not for an argument.
constexpr std::int64_t maxArgument = 64;
/// Bounds the search in one function, in calls weighed.
constexpr std::int64_t maxEffort = 2'000'000;

// What it costs to doubt a guess. A call that is followed by a correction of the stack pointer says
// what it popped. Otherwise it probably popped what was pushed since the call before.
constexpr unsigned weightOfPushes = 8;
constexpr unsigned weightOfNothingPushed = 10;
constexpr unsigned weightOfCorrection = 24;
constexpr unsigned weightOfSameCallee = 40;
/// A caller may put off popping until after a later call.
constexpr unsigned costOfPuttingOff = 3;
/// A trap pops nothing. If it seems to, the code after it is reached some other way.
constexpr unsigned costOfDeadEnd = 4;
constexpr unsigned costOfImpossible = 100;

/// Whether it stores at `offset` from the stack pointer.
bool storesAt(const Instruction &instruction, std::int64_t offset, const Architecture &abi) {
  return llvm::any_of(instruction.effects, [&](const Effect &effect) {
    return effect.kind == Effect::Kind::Store && effect.operand.base == abi.stackPointer &&
           effect.operand.index == noRegister && effect.operand.offset == offset;
  });
}

bool pushes(const Instruction &instruction, const Architecture &abi) {
  return storesAt(instruction, -std::int64_t{abi.pointerSize}, abi);
}

/// The callee-saved register that it pops, if it does.
Register restoredBy(const Instruction &instruction, const Architecture &abi) {
  const llvm::ArrayRef<Effect> effects = instruction.effects;
  const bool isPop = !effects.empty() && effects[0].kind == Effect::Kind::Load &&
                     effects[0].operand.base == abi.stackPointer &&
                     instruction.writesTo(abi.stackPointer);
  return isPop && abi.calleeSaved.contains(effects.back().target) ? effects.back().target
                                                                  : noRegister;
}

/// Sets of stack bases whose distances from each other are known.
class Distances {
public:
  /// A base, by its number, plus an offset.
  struct Place {
    unsigned base = 0;
    std::int64_t offset = 0;

    Place operator+(std::int64_t amount) const { return {base, offset + amount}; }
  };

  unsigned add() { return parents.emplace_back(Place{unsigned(parents.size())}).base; }
  Place resolve(Place place) {
    while (parents[place.base].base != place.base) {
      Place &parent = parents[place.base];
      parent = parents[parent.base] + parent.offset;
      place = parent + place.offset;
    }
    return place;
  }
  /// Does nothing if their distance is known already.
  void equate(Place left, Place right) {
    left = resolve(left);
    right = resolve(right);
    if (left.base != right.base)
      parents[left.base] = right + -left.offset;
  }
  std::optional<std::int64_t> between(Place from, Place to) {
    from = resolve(from);
    to = resolve(to);
    return from.base == to.base ? std::optional(to.offset - from.offset) : std::nullopt;
  }

private:
  std::vector<Place> parents;
};

} // namespace

/// Takes the guesses in order of weight, for as long as the equations allow. If the calls that are
/// left then come out unlikely, it tries doubting one guess at a time.
class PopSolver::Search {
public:
  explicit Search(PopSolver &solver)
      : word(solver.abi.pointerSize), stackPointer(solver.abi.stackPointer) {
    for (const auto &[id, call] : solver.calls) {
      const Address address = solver.graph.nodes[id].at.address;
      sites.push_back({call, address, placeOf(call.before), placeOf(Value::fresh(address)),
                       placeOf(call.ceiling)});
    }
    for (const bool isCertain : {true, false})
      for (const Equation &equation : solver.equations)
        if (equation.isCertain == isCertain)
          known.equate(placeOf(equation.left), placeOf(equation.right));
    learnFromSameCallees();
    std::ranges::stable_sort(sites, std::greater(),
                             [](const Site &site) { return site.call.weight; });
  }

  Assumptions::Pops run() {
    for (std::int64_t cost = evaluate(); cost != 0 && improve(cost);) {
    }
    evaluate();
    evenOutSameCallees();
    Assumptions::Pops result;
    for (const Site &site : sites)
      result[site.address] = {static_cast<unsigned>(site.isPossible ? site.pops : site.call.guess),
                              basisOf(site)};
    return result;
  }

private:
  using Place = Distances::Place;
  enum class Choice : std::uint8_t { Guess, Nothing, Rest };

  struct Site {
    Call call;
    Address address;
    Place before, after, ceiling;
    Choice choice = Choice::Guess;
    std::int64_t pops = 0;
    bool isPossible = true;
  };

  Place placeOf(const Value &value) {
    const auto [entry, isNew] = bases.try_emplace({value.kind(), value.tag()});
    if (isNew)
      entry->second = known.add();
    return {entry->second, value.offset};
  }

  /// A guess is confirmed if the equations and all the other calls leave it no choice.
  Basis basisOf(const Site &site) {
    const Place entry = placeOf(Value::entry(stackPointer));
    if (site.isPossible && known.between(entry, site.after))
      return Basis::Proved;
    effort += std::ssize(sites);
    if (!site.isPossible || effort > 2 * maxEffort)
      return Basis::OpenDepth;
    Distances distances = known;
    for (const Site &other : sites)
      if (&other != &site)
        distances.equate(other.after, other.before + other.pops);
    return distances.between(site.before, site.after) == site.call.guess ? Basis::PopSplit
                                                                         : Basis::OpenDepth;
  }

  void learnFromSameCallees() {
    llvm::DenseMap<Address, std::int64_t> settled;
    for (const Site &site : sites)
      if (const auto pops = known.between(site.before, site.after);
          pops >= 0 && site.call.callee != 0)
        settled.try_emplace(site.call.callee, *pops);
    for (Site &site : sites)
      if (const auto found = settled.find(site.call.callee); found != settled.end()) {
        site.call.guess = found->second;
        site.call.weight = weightOfSameCallee;
      }
  }

  /// One callee pops alike at each call, though a push that only aligns the stack hides that.
  void evenOutSameCallees() {
    std::map<Address, std::vector<Site *>> byCallee;
    for (Site &site : sites)
      if (site.call.callee != 0)
        byCallee[site.call.callee].push_back(&site);
    for (const std::vector<Site *> &group : llvm::make_second_range(byCallee)) {
      std::int64_t sum = 0;
      for (const Site *site : group)
        sum += site->pops;
      const std::int64_t mean = sum / std::ssize(group);
      const auto popsMean = [&](const Site *site) { return site->pops == mean; };
      if (effort > maxEffort || sum % (word * std::ssize(group)) != 0 ||
          llvm::all_of(group, popsMean))
        continue;
      const std::vector<Site> before = sites;
      for (Site &site : sites) {
        site.call.guess = site.call.callee == group.front()->call.callee ? mean : site.pops;
        site.choice = Choice::Guess;
      }
      if (evaluate() != 0 || !llvm::all_of(sites, std::mem_fn(&Site::isPossible)))
        llvm::copy(before, sites.begin());
    }
  }

  std::int64_t evaluate() {
    effort += std::ssize(sites);
    Distances distances = known;
    for (const Choice choice : {Choice::Nothing, Choice::Guess, Choice::Rest})
      for (const Site &site : sites)
        if (site.choice == choice)
          distances.equate(site.after,
                           site.before + (choice == Choice::Nothing ? 0 : site.call.guess));
    std::int64_t cost = 0;
    for (Site &site : sites) {
      site.pops = distances.between(site.before, site.after).value_or(0);
      site.isPossible = site.pops >= 0 && site.pops % word == 0 && !site.call.isTrap &&
                        distances.between(site.after, site.ceiling).value_or(0) >= 0;
      const std::int64_t error = std::abs(site.pops - site.call.guess) / word;
      if (error == 0)
        continue;
      if (site.call.isTrap)
        cost += costOfDeadEnd;
      else if (!site.isPossible)
        cost += costOfImpossible + error;
      else if (site.pops == 0 && site.call.weight <= weightOfPushes)
        cost += site.call.mayBeDropped ? 1 : costOfPuttingOff;
      else
        cost += site.call.weight + error;
    }
    return cost;
  }

  /// Makes the one change that lowers the cost most. False if there is none.
  bool improve(std::int64_t &cost) {
    Site *best = nullptr;
    Choice bestChoice = Choice::Guess;
    for (Site &site : sites) {
      if (effort > maxEffort || known.between(site.before, site.after))
        continue;
      const Choice present = site.choice;
      for (const Choice choice : {Choice::Guess, Choice::Nothing, Choice::Rest}) {
        site.choice = choice;
        if (const std::int64_t other = choice == present ? cost : evaluate(); other < cost)
          std::tie(cost, best, bestChoice) = std::tuple(other, &site, choice);
      }
      site.choice = present;
    }
    if (best)
      best->choice = bestChoice;
    return best != nullptr;
  }

  const std::int64_t word;
  const Register stackPointer;
  std::map<std::pair<Value::Kind, std::int32_t>, unsigned> bases;
  Distances known;
  std::vector<Site> sites;
  std::int64_t effort = 0;
};

void PopSolver::visit(NodeId id, const State &state) {
  visits.resize(graph.nodes.size());
  const Node &node = graph.nodes[id];
  const Value &top = visits[id].top = state[abi.stackPointer];
  if (pushes(*node.instruction, abi)) {
    const Register source = node.instruction->effects.front().operand.base;
    visits[id].isSave = node.instruction->effects.front().kind == Effect::Kind::Assign &&
                        abi.calleeSaved.contains(source) && state[source] == Value::entry(source) &&
                        !state.slotHolding(state[source]);
  }
  // With a frame pointer, this is all that ties the stack pointer down at a return.
  const Register restored = restoredBy(*node.instruction, abi);
  if (const Slot *slot =
          restored == noRegister ? nullptr : state.slotHolding(Value::entry(restored));
      slot && top.offset >= 0 && isInEpilogue(node.at))
    equate(top, slot->address, /*isCertain=*/false);
}

void PopSolver::leave(NodeId id, const State &state) {
  const Value &top = state[abi.stackPointer];
  visits[id].rise = top.hasBaseOf(topAt(id)) ? top.offset - topAt(id).offset : 0;
}

bool PopSolver::isInEpilogue(CodeAddress at) const {
  for (unsigned count = 0; count < lookahead; ++count) {
    const Instruction *next = decoder.decode(at);
    if (!next || pushes(*next, abi) || next->control == Control::Jump)
      return false;
    if (next->control == Control::Return)
      return true;
    at.address += next->size;
  }
  return false;
}

Value PopSolver::addCall(NodeId id, Address callee, const State &state) {
  Call &call = calls[id] = {.before = state[abi.stackPointer], .callee = callee};
  call.ceiling = Value::entry(abi.stackPointer);
  for (const Slot &slot : state.slots)
    if (slot.value.is(Value::Kind::Entry) && abi.calleeSaved.contains(slot.value.tag()) &&
        state.slotHolding(slot.value) == &slot)
      call.ceiling = slot.address;
  const Value after = Value::fresh(graph.nodes[id].at.address);
  openBases.insert(after.tag());
  return after;
}

void PopSolver::equate(const Value &left, const Value &right, bool isCertain) {
  if (!left.hasBaseOf(right))
    equations.push_back({left, right, isCertain});
}

/// The first change to the stack pointer after a call, unless it is a push or part of an epilogue.
std::int64_t PopSolver::adjustmentAfter(NodeId call) const {
  CodeAddress at = graph.nodes[call].following();
  for (unsigned count = 0; count < lookahead; ++count) {
    const NodeId id = graph.find(at.address);
    if (id >= visits.size())
      break;
    const Node &node = graph.nodes[id];
    const Instruction &instruction = *node.instruction;
    at = node.following();
    if (instruction.control == Control::Jump && instruction.condition == Condition::Always &&
        node.taken != noNode)
      at = graph.nodes[node.taken].at;
    else if (instruction.control != Control::Next || pushes(instruction, abi) ||
             restoredBy(instruction, abi) != noRegister)
      break;
    if (instruction.writesTo(abi.stackPointer))
      return visits[id].rise;
  }
  return 0;
}

/// The arguments on the stack at one instruction, as far as they can be guessed.
struct PopSolver::Arguments {
  std::int64_t pushed = 0;
  /// What a callee has popped from a frame that keeps room for arguments, until it is put back.
  std::int64_t missing = 0;
  bool isPastPrologue = false;
  /// Whether the function stores its arguments in such room, as GCC does.
  bool isStored = false;
  /// The latest call that was taken to pop what had been pushed.
  Call *popper = nullptr;

  void pop(std::int64_t bytes, bool byCallee) {
    missing += byCallee && isStored ? std::max<std::int64_t>(bytes - pushed, 0) : 0;
    pushed = std::max<std::int64_t>(pushed - bytes, 0);
  }
};

void PopSolver::guessCall(NodeId id, Call &call, Arguments &now) const {
  const std::int64_t adjustment = adjustmentAfter(id);
  if (graph.nodes[id].instruction->control != Control::Call) {
    call.isTrap = true;
  } else if (now.pushed == 0) {
    call.guess = now.isStored ? std::max<std::int64_t>(-adjustment, 0) : 0;
    call.weight = call.guess != 0 ? weightOfCorrection : weightOfNothingPushed;
  } else if (adjustment > 0 &&
             (!abi.calleesPopArguments || !isInEpilogue(graph.nodes[id].following()))) {
    call.weight = weightOfCorrection;
  } else {
    call.guess = now.pushed;
    call.weight = weightOfPushes;
    // An epilogue drops the last arguments together with the locals.
    call.mayBeDropped = adjustment > 0;
    call.earlierPopper = std::exchange(now.popper, &call);
  }
  now.pop(call.guess, true);
}

/// Follows the bytes of arguments along the path that first reached each instruction.
void PopSolver::guess() {
  std::vector<Arguments> after(visits.size());
  for (NodeId id = 0; id < visits.size(); ++id) {
    const Node &node = graph.nodes[id];
    const Instruction &instruction = *node.instruction;
    Arguments &now = after[id] = node.parent == noNode ? Arguments{} : after[node.parent];
    now.isStored |= now.pushed == 0 && storesAt(instruction, 0, abi);
    const bool isCall = instruction.control == Control::Call;
    now.isPastPrologue |= isCall;

    const std::int64_t rise = visits[id].rise;
    const bool isRoom = rise < 0 && !pushes(instruction, abi);
    if (const auto found = calls.find(id); found != calls.end()) {
      guessCall(id, found->second, now);
    } else if (rise > 0) {
      // To drop more than is there shows that earlier callees left their arguments.
      for (; now.popper && now.pushed < rise && now.pushed + now.popper->guess <= rise && !isCall &&
             !isInEpilogue(node.at) && restoredBy(instruction, abi) == noRegister;
           now.popper = now.popper->earlierPopper)
        now.pushed += std::exchange(now.popper->guess, 0);
      now.pop(rise, isCall);
    } else if (now.missing != 0) {
      now.missing = std::max<std::int64_t>(now.missing + rise, 0);
    } else if (visits[id].isSave || (isRoom && (!abi.calleesPopArguments || isCall ||
                                                !now.isPastPrologue || -rise > maxArgument))) {
      // Outside Windows, room before arguments only aligns the call.
      now.pushed = 0;
    } else {
      now.pushed -= rise;
    }
  }
}

Assumptions::Pops PopSolver::solve() {
  visits.resize(graph.nodes.size());
  guess();
  return Search(*this).run();
}

} // namespace clew
