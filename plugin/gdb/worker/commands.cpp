#include "plugin/gdb/worker/commands.h"

#include "disasm/text.h"
#include "unwinders/explain.h"
#include "unwinders/status.h"

namespace clew::gdb {
namespace {

ModuleStatus statusOf(const Session &session, const Module &module) {
  ModuleStatus status{.name = module.name()};
  if (const ModuleRecord *record = session.state.isOn ? session.recordOf(module) : nullptr) {
    status.failure = record->failure;
    status.summary = record->summary;
  } else if (const std::optional<Module::Survey> survey = module.survey()) {
    status.compilerShare = survey->share;
  } else {
    status.failure = "it has no file";
  }
  return status;
}

llvm::Error status(Session &session) {
  std::vector<ModuleStatus> modules;
  modules.reserve(session.modules.size());
  for (const Module &module : session.modules)
    modules.push_back(statusOf(session, module));
  session.script.print(describeStatus("GDB", session.state.isOn, modules));
  return llvm::Error::success();
}

llvm::Error explainAddress(Session &session, Address address) {
  const auto module = std::ranges::find_if(session.modules, [&](const Module &module) {
    return module.listed.contains(address);
  });
  if (module == session.modules.end())
    return makeError(hex(address) + " is in no module");
  auto files = module->open();
  auto bias = files ? module->biasOf(files->elf()) : files.takeError();
  if (!bias)
    return makeError(module->name() + ": " + llvm::toString(bias.takeError()));
  const Image &image = files->image();
  auto text = explain(image, files->recoverPlans(), address - *bias, *bias);
  if (!text)
    return text.takeError();
  session.script.print(*text);
  return llvm::Error::success();
}

llvm::Error turn(Session &session, bool isOn, unsigned frames) {
  session.state.isOn = isOn;
  session.forgetFailures();
  session.script.print(isOn ? "Clew is on.\n" : "Clew is off.\n");
  return session.follow(frames, 0);
}

} // namespace

llvm::Error serve(Session &session, const Request &request) {
  if (request.name == "follow")
    return session.follow(request.frames, request.number);
  if (request.name == "status")
    return status(session);
  if (request.name == "explain")
    return explainAddress(session, request.number);
  if (request.name == "explain-frame") {
    const bool isInnermost = llvm::is_contained(session.report.glance.frames, request.number);
    return explainAddress(session, request.number - Address{!isInnermost});
  }
  if (request.name == "on" || request.name == "off")
    return turn(session, request.name == "on", request.frames);
  if (request.name != "leave")
    return makeError("unknown request '" + request.name + "'");
  session.leave();
  return llvm::Error::success();
}

} // namespace clew::gdb
