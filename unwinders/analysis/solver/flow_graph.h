// The instructions found so far from one start, the states where paths meet, and the work left.
#pragma once

#include "unwinders/analysis/machine/step.h"
#include "unwinders/analysis/solver/recorder.h"
#include "unwinders/analysis/solver/surroundings.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/PriorityQueue.h>

namespace clew {

using NodeId = std::uint32_t;
inline constexpr NodeId noNode = UINT32_MAX;

struct Node : Located {
  /// The instruction that it was first reached from. Always a lower id.
  NodeId parent = noNode;
  /// Where it falls through to, and where it branches to.
  NodeId next = noNode;
  NodeId taken = noNode;
  /// The first instruction of the walk that last passed through it.
  NodeId leader = noNode;
  /// Into FlowGraph::blocks, if a walk starts here.
  std::uint32_t block = noNode;
  /// Into FlowGraph::calls, if it is a call or a trap.
  std::uint32_t call = noNode;
  /// Whether it is a conditional branch that leads to `taken`, whatever the state.
  bool branchesNearby = false;
  /// The entry of a table of unknown length that it was first reached through, or zero.
  Address guessedEntry = 0;
};

/// A call or a trap: an instruction that control may or may not come back from.
struct CallSite {
  std::optional<CodeAddress> callee;
  /// The slot of an imported callee, or zero.
  Address slot = 0;
  Summary summary;
  /// The stack pointer at the call.
  Value top;
  /// What an unknown callee pops, if the code after the call shows that.
  std::optional<std::uint8_t> popsByAlignment;
  /// Whether that is more than the ABI lets it pop.
  bool seemsToPopMore = false;
  /// The first instruction after it that is not padding.
  Address resumesAt = 0;
  bool comesBack = false;
  /// Whether the return address is only in registers that the callee is free to change.
  bool endangersLink = false;
};

struct Block {
  /// An aggregate would first be filled with zeros, with all the room that a state keeps.
  Block(NodeId leader, NodeId source, const State &state)
      : leader(leader), source(source), state(state) {}

  NodeId leader;
  /// The instruction that `state` first came from. It is not the leader's parent if a branch split
  /// a walk.
  NodeId source;
  State state;
  bool isQueued = false;
  /// Whether `state` only stands in for that of the way into a loop.
  bool isProvisional = false;
  Provenance provenance;
};

class FlowGraph {
public:
  explicit FlowGraph(Decoder &decoder) : decoder(decoder) {}
  FlowGraph(const FlowGraph &) = delete;
  FlowGraph &operator=(const FlowGraph &) = delete;
  ~FlowGraph() { clear(); }

  void clear();
  NodeId find(Address address) const {
    const Address number = address / pageSize;
    const Page *page = number == recentNumber ? recentPage : pages.lookup(number);
    return page ? (*page)[address % pageSize] : noNode;
  }
  /// The result lasts until the graph is cleared.
  const Instruction *decode(CodeAddress at) { return decoder.decode(at, &instructions); }
  /// noNode if there is no instruction at `at`.
  [[gnu::always_inline]] NodeId add(CodeAddress at, NodeId parent) {
    NodeId &cell = pageAt(at.address)[at.address % pageSize];
    if (cell != noNode)
      return nodes[cell].at.mode == at.mode ? cell : noNode;
    // In place, since copying a Located would wait for the narrow stores that made it.
    Node &node = nodes.emplace_back();
    if (!node.decode(decoder, at, &instructions)) {
      nodes.pop_back();
      return noNode;
    }
    cell = nodes.size() - 1;
    node.parent = parent;
    return cell;
  }
  /// Whether `address` is in the middle of an instruction that was found.
  bool splitsInstruction(Address address) const;
  /// Where the paths that first reached the two part.
  NodeId commonAncestor(NodeId left, NodeId right) const;

  /// Makes `id` the start of a block. The walk that ran through it, if any, is done again.
  void addBlock(NodeId id, NodeId source, const State &state);
  void enqueue(Block &block);
  /// Blocks come in sweeps by rising address, so that a join is seldom walked before its inputs.
  Block *dequeue();
  bool hasWork() const { return !thisSweep.empty() || !nextSweep.empty(); }

  CallSite &callAt(NodeId id);
  const CallSite *findCall(NodeId id) const {
    return nodes[id].call == noNode ? nullptr : &calls[nodes[id].call];
  }

  std::vector<Node> nodes;
  std::vector<Block *> blocks;
  std::vector<CallSite> calls;

private:
  struct Queued {
    Address address;
    Block *block;

    bool operator>(const Queued &other) const { return address > other.address; }
  };
  using Sweep = llvm::PriorityQueue<Queued, std::vector<Queued>, std::greater<>>;

  /// Code is dense, so a page of ids costs far less than hashing each address.
  static constexpr unsigned pageSize = 256;
  using Page = std::array<NodeId, pageSize>;
  static constexpr Address noPage = UINT64_MAX;

  Page &pageAt(Address address) {
    if (address / pageSize != recentNumber)
      turnTo(address / pageSize);
    return *recentPage;
  }
  void turnTo(Address pageNumber);

  Decoder &decoder;
  InstructionArena instructions;
  llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 64 << 10> arena;
  llvm::SmallDenseMap<Address, Page *, 16> pages;
  Address recentNumber = noPage;
  Page *recentPage = nullptr;
  Sweep thisSweep;
  Sweep nextSweep;
  Address cursor = 0;
};

} // namespace clew
