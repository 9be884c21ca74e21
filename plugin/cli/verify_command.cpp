// clew verify BINARY
#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "unwinders/analysis/verify.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("verify", "Recover plans without a binary's CFI, and compare them with it", run);
cl::opt<std::string> binary(cl::Positional, cl::Required, cl::desc("BINARY"), cl::sub(command),
                            cl::cat(category()));
cl::opt<bool> asJson("json", cl::desc("Print JSON, with every difference"), cl::sub(command),
                     cl::cat(category()));
cl::opt<unsigned> shown("show", cl::desc("List the N longest differences (default 10)"),
                        cl::value_desc("N"), cl::init(10), cl::sub(command), cl::cat(category()));

struct Wording {
  Verdict verdict;
  llvm::StringRef key;
  llvm::StringRef label;
};

const std::array<Wording, 4> wordings = {{
    {Verdict::Agrees, "agree", "agree"},
    {Verdict::RegistersDiffer, "registers_differ", "a saved register differs"},
    {Verdict::Differs, "frame_differs", "CFA or return address differs"},
    {Verdict::Unknown, "unknown", "unknown"},
}};

const Wording &wordingOf(Verdict verdict) {
  return *std::ranges::find(wordings, verdict, &Wording::verdict);
}

void printJson(const Verification &result) {
  llvm::json::OStream json(llvm::outs(), 2);
  json.object([&] {
    json.attribute("instructions", result.total());
    for (const Wording &wording : wordings)
      json.attribute(wording.key, result.count(wording.verdict));
    json.attribute("not_compared", result.notCompared);
    json.attribute("stale_cfi", result.staleCfi);
    json.attributeArray("differences", [&] {
      for (const Difference &difference : result.differences)
        json.object([&] {
          json.attribute("address", hex(difference.range.start));
          json.attribute("instructions", difference.instructions);
          json.attribute("kind", wordingOf(difference.verdict).key);
          json.attribute("function", printable(difference.function));
          json.attribute("compiler", difference.compiler);
          json.attribute("recovered", difference.recovered);
          json.attribute("stale_cfi", difference.isStale);
        });
    });
  });
  llvm::outs() << "\n";
}

void printText(Verification &result) {
  llvm::raw_ostream &out = llvm::outs();
  out << result.total() << " instructions have CFI\n";
  for (const Wording &wording : wordings) {
    const std::uint64_t count = result.count(wording.verdict);
    out << llvm::formatv("{0,10} {1,8:f3}%  {2}\n", count,
                         100.0 * count / std::max<std::uint64_t>(result.total(), 1), wording.label);
  }
  if (result.staleCfi != 0)
    out << llvm::formatv(
        "{0,10} of those that differ have CFI that misses a change of its base register\n",
        result.staleCfi);
  if (result.notCompared != 0)
    out << llvm::formatv("{0,10} more have CFI that Clew cannot read\n", result.notCompared);
  std::ranges::stable_sort(result.differences, std::greater<>(), &Difference::instructions);
  for (const Difference &difference : llvm::ArrayRef(result.differences).take_front(shown))
    out << llvm::formatv("\n{0}, {1} instructions{2}: {3}\n  compiler   {4}\n  recovered  {5}\n",
                         hex(difference.range.start), difference.instructions,
                         difference.function.empty() ? "" : " in " + printable(difference.function),
                         wordingOf(difference.verdict).label, difference.compiler,
                         difference.recovered);
}

llvm::Error run() {
  auto image = openImage(binary);
  if (!image)
    return image.takeError();
  auto result = verify(**image);
  if (!result)
    return inFile(binary, result.takeError());
  if (asJson)
    printJson(*result);
  else
    printText(*result);
  return llvm::Error::success();
}

} // namespace
} // namespace clew::cli
