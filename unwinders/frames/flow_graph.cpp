#include "unwinders/frames/flow_graph.h"

namespace clew {

void FlowGraph::clear() {
  nodes.clear();
  blocks.clear();
  calls.clear();
  byAddress.clear();
  thisSweep = nextSweep = {};
  cursor = 0;
}

NodeId FlowGraph::add(CodeAddress at, NodeId parent) {
  Node node{.at = at, .instruction = decoder.decode(at), .parent = parent};
  if (!node.instruction)
    return noNode;
  if (node.instruction->delaySlot != DelaySlot::None) {
    node.delaySlot = decoder.decode(node.following());
    if (!node.delaySlot)
      return noNode;
  }
  const auto [entry, isNew] = byAddress.try_emplace(at.address, nodes.size());
  if (isNew)
    nodes.push_back(node);
  return nodes[entry->second].at.mode == at.mode ? entry->second : noNode;
}

bool FlowGraph::splitsInstruction(Address address) const {
  constexpr unsigned longestInstruction = 15;
  for (unsigned back = 1; back < longestInstruction && back <= address; ++back)
    if (const NodeId id = find(address - back); id != noNode)
      return nodes[id].instruction->size > back;
  return false;
}

void FlowGraph::addBlock(NodeId id, const State &state) {
  nodes[id].block = blocks.size();
  enqueue(blocks.emplace_back(id, state));
  if (const NodeId leader = nodes[id].leader; leader != noNode)
    enqueue(blocks[nodes[leader].block]);
}

void FlowGraph::enqueue(Block &block) {
  if (std::exchange(block.isQueued, true))
    return;
  const Node &leader = nodes[block.leader];
  (leader.at.address > cursor ? thisSweep : nextSweep).emplace(leader.at.address, leader.block);
}

Block *FlowGraph::dequeue() {
  if (thisSweep.empty())
    std::swap(thisSweep, nextSweep);
  if (thisSweep.empty())
    return nullptr;
  Block &block = blocks[thisSweep.top().second];
  cursor = thisSweep.top().first;
  thisSweep.pop();
  block.isQueued = false;
  return &block;
}

CallSite &FlowGraph::callAt(NodeId id) {
  if (nodes[id].call == noNode) {
    nodes[id].call = calls.size();
    calls.emplace_back();
  }
  return calls[nodes[id].call];
}

} // namespace clew
