// Thunks and their chains as text and JSON, for a file alone or for a module of a live process.
#pragma once

#include "disasm/image/image.h"
#include "unwinders/plans/plan_table.h"

#include <functional>

namespace clew {

/// What is known of where a thunk leads.
struct Destination {
  /// Nothing until the loader has bound it.
  std::optional<Address> address;
  /// For people: the callee's name, or what will decide it.
  std::string description;
};

struct ListedThunk {
  Address address = 0;
  Thunk::Kind kind = Thunk::Kind::Jump;
  std::string name;
  Destination destination;
};

/// Tells where the slot at a file address leads in a process. Empty when there is only a file.
using SlotReader = std::function<Destination(Address slot)>;

/// Each thunk of `plans`, with the end of its chain. `bias` is added to every address.
std::vector<ListedThunk> listThunks(const Image &image, const PlanTable &plans, Address bias = 0,
                                    const SlotReader &readSlot = {});
std::string thunksAsText(llvm::ArrayRef<ListedThunk> thunks);
std::string thunksAsJson(llvm::ArrayRef<ListedThunk> thunks);

/// The chain from the thunk that `address` is in, a line for each hop. Empty if it is in none.
std::string describeChain(const Image &image, const PlanTable &plans, Address address,
                          Address bias = 0, const SlotReader &readSlot = {});

} // namespace clew
