/* libclew-trace: backtraces from inside a Linux program, by the tables that `clew embed` adds. */
#ifndef CLEW_TRACE_H
#define CLEW_TRACE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Finds the modules that were loaded with the program, and reads the side tables in
 * $CLEW_TABLE_PATH. Call it before the first backtrace, and not from a signal handler. Further
 * calls do nothing. Returns 0, or -1 with errno set. */
int clew_trace_init(void);

/* Stores up to `capacity` return addresses, innermost first, and returns how many. The first is in
 * the caller. It stops at the last frame that it can prove. It is safe in a signal handler: it does
 * not allocate, lock, fault or change errno. */
int clew_backtrace(void **frames, int capacity);

/* The same from a `ucontext_t`, such as the third argument of an SA_SIGINFO handler. The first
 * frame is the instruction that was interrupted. */
int clew_backtrace_from(const void *context, void **frames, int capacity);

/* On SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP or SIGSYS, writes a record for
 * `clew bt --log` to `fd`, and then lets the signal do what it did before. It calls
 * clew_trace_init, and gives the calling thread an alternate stack if it has none, so call it too
 * in each other thread whose stack may overflow. Returns 0, or -1 with errno set. */
int clew_install_crash_handler(int fd);

#ifdef __cplusplus
}
#endif

#endif
