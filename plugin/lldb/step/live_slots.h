// Where a module's slots lead in the process, or will once the loader binds them. Only reads.
#pragma once

#include "plugin/lldb/step/loaded_code.h"
#include "unwinders/analysis/thunks/listing.h"

namespace clew {

/// The result is for use while the target stays locked and stopped.
SlotReader liveSlots(LoadedCode &code, const lldb::SBTarget &target, const lldb::SBModule &module,
                     std::shared_ptr<Module> own);

} // namespace clew
