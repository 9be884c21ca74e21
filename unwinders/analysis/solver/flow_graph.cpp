#include "unwinders/analysis/solver/flow_graph.h"

#include <cstring>

namespace clew {

void FlowGraph::clear() {
  for (Block *block : blocks)
    std::destroy_at(block);
  nodes.clear();
  blocks.clear();
  calls.clear();
  pages.clear();
  recentNumber = noPage;
  instructions.clear();
  arena.Reset();
  for (Sweep *sweep : {&thisSweep, &nextSweep})
    sweep->clear();
  cursor = 0;
}

void FlowGraph::turnTo(Address pageNumber) {
  Page *&page = pages[pageNumber];
  if (!page) {
    page = new (arena) Page;
    std::memset(page, std::uint8_t(noNode), sizeof(Page));
  }
  recentNumber = pageNumber;
  recentPage = page;
}

bool FlowGraph::splitsInstruction(Address address) const {
  constexpr unsigned longestInstruction = 15;
  for (unsigned back = 1; back < longestInstruction && back <= address; ++back)
    if (const NodeId id = find(address - back); id != noNode)
      return nodes[id].instruction->size > back;
  return false;
}

NodeId FlowGraph::commonAncestor(NodeId left, NodeId right) const {
  while (left != right && left != noNode && right != noNode) {
    NodeId &later = left > right ? left : right;
    later = nodes[later].parent;
  }
  return left == right ? left : noNode;
}

void FlowGraph::addBlock(NodeId id, NodeId source, const State &state) {
  nodes[id].block = blocks.size();
  enqueue(*blocks.emplace_back(new (arena) Block(id, source, state)));
  if (const NodeId leader = nodes[id].leader; leader != noNode)
    enqueue(*blocks[nodes[leader].block]);
}

void FlowGraph::enqueue(Block &block) {
  if (std::exchange(block.isQueued, true))
    return;
  const Node &leader = nodes[block.leader];
  (leader.at.address > cursor ? thisSweep : nextSweep).push({leader.at.address, &block});
}

Block *FlowGraph::dequeue() {
  if (thisSweep.empty())
    std::swap(thisSweep, nextSweep);
  if (thisSweep.empty())
    return nullptr;
  Block &block = *thisSweep.top().block;
  cursor = thisSweep.top().address;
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
