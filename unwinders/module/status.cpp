#include "unwinders/module/status.h"

#include <llvm/Support/FormatVariadic.h>

namespace clew {
namespace {

std::string describePlans(llvm::StringRef debugger, bool isOn, const ModuleStatus &module) {
  if (!module.failure.empty())
    return llvm::formatv("left to {0}: {1}", debugger, module.failure);
  if (module.isOnlyInMemory)
    return "it has no file, so its code is read from memory when a stack needs it";
  if (!module.summary)
    return llvm::formatv("compiler {0:P1}{1}", module.compilerShare,
                         isOn ? "; the rest is recovered when a stack needs it" : "");
  const auto &[coverage, functions] = *module.summary;
  const std::uint64_t total = coverage.compiler + coverage.recovered + coverage.unknown;
  const auto share = [&](std::uint64_t bytes) {
    return total == 0 ? 0.0 : static_cast<double>(bytes) / static_cast<double>(total);
  };
  return llvm::formatv("compiler {0:P1}, recovered {1:P1} ({2} function{3}), unknown {4:P1}; "
                       "proved {5:P1}, inferred {6:P1}{7}",
                       share(coverage.compiler), share(coverage.recovered), functions,
                       functions == 1 ? "" : "s", share(coverage.unknown),
                       share(coverage.recovered - coverage.inferred), share(coverage.inferred),
                       coverage.corrected == 0
                           ? ""
                           : llvm::formatv("; wrong CFI corrected in {0} function{1}",
                                           coverage.corrected, coverage.corrected == 1 ? "" : "s")
                                 .str());
}

} // namespace

std::string describeStatus(llvm::StringRef debugger, bool isOn,
                           llvm::ArrayRef<ModuleStatus> modules) {
  std::string text = isOn ? "Clew is on.\n" : "Clew is off.\n";
  if (modules.empty())
    return text + "There are no modules yet.\n";
  std::size_t width = 0;
  for (const ModuleStatus &module : modules)
    width = std::max(width, module.name.size());
  for (const ModuleStatus &module : modules) {
    std::string name = module.name;
    name.resize(width + 2, ' ');
    text += name + describePlans(debugger, isOn, module) + "\n";
  }
  return text;
}

} // namespace clew
