#include "unwinders/frames/library_knowledge.h"

#include <llvm/ADT/StringSet.h>

namespace clew {

bool isKnownNeverToReturn(llvm::StringRef symbol) {
  static const llvm::StringSet<> names = {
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
  return names.contains(symbol) ||
         (isInStd && (symbol.contains("__throw_") || symbol.contains("__glibcxx_assert_fail")));
}

} // namespace clew
