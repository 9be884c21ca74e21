// clew verify BINARY
#include "disasm/formats/elf/elf_reader.h"
#include "disasm/support/text.h"
#include "plugin/cli/command.h"
#include "plugin/cli/image_options.h"
#include "unwinders/analysis/verify.h"
#include "unwinders/module/explain.h"
#include "unwinders/tables/compiler_tables.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace clew::cli {
namespace {

namespace cl = llvm::cl;

llvm::Error run();

Command command("verify", "Recover plans without a binary's CFI, and compare them with it", run);
cl::opt<std::string> binary(cl::Positional, cl::Required, cl::desc("BINARY"), cl::sub(command),
                            cl::cat(category()));
ImageOptions imageOptions(command);
cl::opt<bool> asJson("json", cl::desc("Print JSON, with every difference"), cl::sub(command),
                     cl::cat(category()));
cl::opt<bool> isStrict("strict", cl::desc("Fail if any of the CFI is proved wrong"),
                       cl::sub(command), cl::cat(category()));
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

/// What the audit found in one stretch of code.
struct Finding {
  AddressRange range;
  std::string function;
  std::string given;
  std::string proved;
  /// The instruction that the table fails to describe.
  std::string witness;
};

std::vector<Finding> findingsIn(const PlanTable &wrong, const Image &image) {
  std::vector<Finding> findings;
  for (const Correction &correction : wrong.corrections) {
    const Address start = correction.range.start;
    if (!findings.empty() && findings.back().range.end == start &&
        wrong.functionAt(start)->range.start != start) {
      findings.back().range.end = correction.range.end;
      continue;
    }
    const Symbol *symbol = image.symbolAt(start);
    findings.push_back({correction.range, symbol ? printable(symbol->name) : "",
                        describe(wrong.rules[correction.given], image.architecture),
                        describe(wrong.rules[wrong.rowAt(start)->rule], image.architecture),
                        witnessAgainstTable(image, wrong, start, /*bias=*/0)});
  }
  return findings;
}

void printJson(const Verification &result, llvm::ArrayRef<Finding> findings) {
  llvm::json::OStream json(llvm::outs(), 2);
  json.object([&] {
    json.attribute("instructions", result.total());
    for (const Wording &wording : wordings)
      json.attribute(wording.key, result.count(wording.verdict));
    json.attribute("not_compared", result.notCompared);
    json.attribute("stale_cfi", result.staleCfi);
    json.attribute("proved_wrong", result.provedWrong);
    json.attributeArray("wrong_cfi", [&] {
      for (const Finding &finding : findings)
        json.object([&] {
          json.attribute("address", hex(finding.range.start));
          json.attribute("end", hex(finding.range.end));
          json.attribute("function", finding.function);
          json.attribute("compiler", finding.given);
          json.attribute("proved", finding.proved);
          json.attribute("witness", finding.witness);
        });
    });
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
          json.attribute("proved_wrong", difference.isProvedWrong);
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
  if (result.provedWrong != 0)
    out << llvm::formatv("{0,10} of those that differ have CFI that is proved wrong\n",
                         result.provedWrong);
  if (result.notCompared != 0)
    out << llvm::formatv("{0,10} more have CFI that cannot be compared\n", result.notCompared);
  std::ranges::stable_sort(result.differences, std::greater<>(), &Difference::instructions);
  for (const Difference &difference : llvm::ArrayRef(result.differences).take_front(shown))
    out << llvm::formatv("\n{0}, {1} instructions{2}: {3}\n  compiler   {4}\n  recovered  {5}\n",
                         hex(difference.range.start), difference.instructions,
                         difference.function.empty() ? "" : " in " + printable(difference.function),
                         wordingOf(difference.verdict).label, difference.compiler,
                         difference.recovered);
}

void printFindings(llvm::ArrayRef<Finding> findings) {
  for (const Finding &finding : findings.take_front(shown))
    llvm::outs() << llvm::formatv(
        "{0}-{1}{2}: the CFI is wrong\n  compiler   {3}\n  proved     {4}\n  because    {5}\n\n",
        hex(finding.range.start), hex(finding.range.end),
        finding.function.empty() ? "" : " in " + finding.function, finding.given, finding.proved,
        finding.witness);
  if (findings.empty())
    llvm::outs() << "None of the CFI is proved wrong.\n";
}

llvm::Error run() {
  auto module = imageOptions.open(binary);
  if (!module)
    return module.takeError();
  const ImageFile &image = module->image();
  if (module->compilerCoverage().empty())
    return inFile(binary, makeError("it has no CFI in .eh_frame or .debug_frame to compare with"));
  auto wrong = module->wrongFdes();
  if (!wrong)
    return inFile(binary, wrong.takeError());
  const std::vector<Finding> findings = findingsIn(*wrong, image);
  if (isStrict && !asJson) {
    printFindings(findings);
  } else {
    auto result =
        verify(image, readCompilerPlans(image, module->fdes()), *wrong, dataAmongCode(image.elf));
    if (!result)
      return inFile(binary, result.takeError());
    asJson ? printJson(*result, findings) : printText(*result);
  }
  if (!isStrict || findings.empty())
    return llvm::Error::success();
  llvm::outs().flush();
  const std::size_t count = wrong->functions.size();
  return inFile(binary, makeError("the CFI of " + llvm::Twine(count) +
                                  (count == 1 ? " function" : " functions") + " is wrong"));
}

} // namespace
} // namespace clew::cli
