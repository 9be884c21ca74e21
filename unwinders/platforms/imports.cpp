#include "unwinders/platforms/imports.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

namespace clew {
namespace {

std::optional<unsigned> popsInWindowsApi(llvm::StringRef name) {
  static const auto table = [] {
    llvm::StringMap<unsigned> pops;
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(
#include "unwinders/platforms/windows_api.inc"
        , words);
    unsigned bytes = 0;
    for (const llvm::StringRef word : words)
      if (!llvm::to_integer(word, bytes))
        pops[word] = bytes;
    return pops;
  }();
  auto found = table.find(name);
  if (found == table.end() && (name.consume_back("A") || name.consume_back("W")))
    found = table.find(name.str() + "?");
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

bool hasPrefixIn(llvm::StringRef library, std::initializer_list<llvm::StringRef> prefixes) {
  return llvm::any_of(prefixes,
                      [&](llvm::StringRef each) { return library.starts_with_insensitive(each); });
}

std::optional<unsigned> popsOf(llvm::StringRef name, llvm::StringRef library) {
  if (name.starts_with("?")) {
    const bool isCdecl = llvm::StringRef(llvm::demangle(name)).split('(').first.contains("__cdecl");
    return isCdecl ? std::optional(0U) : std::nullopt;
  }
  // `_name@N` is __stdcall. `@name@N` is __fastcall, which passes some of those bytes in registers.
  if (unsigned bytes = 0; llvm::to_integer(name.rsplit('@').second, bytes, 10))
    return name.starts_with("@") ? std::nullopt : std::optional(bytes);
  if (hasPrefixIn(library, {"msvcr", "ucrtbase", "vcruntime", "api-ms-win-crt-"}))
    return name.contains_insensitive("longjmp") || name == "_EH_prolog" ? std::nullopt
                                                                        : std::optional(0U);
  const bool isSystem = hasPrefixIn(library, {"kernel32.", "kernelbase.", "user32.", "gdi32.",
                                              "advapi32.", "ole32.", "ws2_32.", "api-ms-win-"});
  return isSystem ? popsInWindowsApi(name) : std::nullopt;
}

} // namespace

std::optional<Summary> summaryOfWindowsImport(const PointerSlot &slot, const Architecture &abi) {
  if (!abi.calleesPopArguments)
    return std::nullopt;
  if (slot.symbol == "_chkstk" || slot.symbol == "_alloca_probe")
    return Summary{Summary::Kind::Allocates, true};
  const std::optional<unsigned> pops = popsOf(slot.symbol, slot.library);
  if (!pops)
    return std::nullopt;
  return Summary{.isProved = true, .pops = static_cast<std::uint16_t>(*pops)};
}

bool isKnownNeverToReturn(llvm::StringRef symbol) {
  static const llvm::StringSet<> names = {
      "?terminate@@YAXXZ",
      "ExitProcess",
      "ExitThread",
      "FreeLibraryAndExitThread",
      "RtlExitUserProcess",
      "RtlExitUserThread",
      "RtlRaiseStatus",
      "_CxxThrowException",
      "_Exit",
      "_Unwind_Resume",
      "_ZSt10unexpectedv",
      "_ZSt9terminatev",
      "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
      "__assert",
      "__assert_fail",
      "__assert_perror_fail",
      "__chk_fail",
      "__cxa_bad_cast",
      "__cxa_bad_typeid",
      "__cxa_call_terminate",
      "__cxa_call_unexpected",
      "__cxa_end_cleanup",
      "__cxa_rethrow",
      "__cxa_throw",
      "__cxa_throw_bad_array_new_length",
      "__fortify_fail",
      "__libc_fatal",
      "__libc_start_main",
      "__longjmp_chk",
      "__pthread_unwind_next",
      "__stack_chk_fail",
      "__stack_chk_fail_local",
      "__uClibc_main",
      "_exit",
      "_invalid_parameter_noinfo_noreturn",
      "_invoke_watson",
      "_longjmp",
      "abort",
      "err",
      "errx",
      "exit",
      "longjmp",
      "pthread_exit",
      "quick_exit",
      "siglongjmp",
      "thrd_exit",
      "verr",
      "verrx"};
  const bool isInStd = symbol.starts_with("_ZSt") || symbol.starts_with("_ZNSt");
  const bool isMicrosoftThrower = symbol.starts_with("?_X") && symbol.contains("@std@@YAX");
  return names.contains(symbol) || isMicrosoftThrower ||
         (isInStd && (symbol.contains("__throw_") || symbol.contains("__glibcxx_assert_fail")));
}

bool isCLibrary(llvm::StringRef name) {
  static const llvm::Regex pattern(
      R"(^(ld|ld64|lib(c|uClibc|m|mvec|dl|rt|pthread))(-(linux|musl|uClibc|[0-9]).*)?\.so)");
  return pattern.match(name);
}

} // namespace clew
