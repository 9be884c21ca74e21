// The little of Windows's API that the samples use.
#pragma once

#define IMPORT extern "C" __declspec(dllimport)
#define NOINLINE __declspec(noinline)

using Handle = void *;
using Word = unsigned long;

IMPORT Handle __stdcall CreateFileA(const char *, Word, Word, void *, Word, Word, Handle);
IMPORT Handle __stdcall CreateThread(void *, size_t, Word(__stdcall *)(void *), void *, Word,
                                     Word *);
IMPORT __declspec(noreturn) void __stdcall ExitProcess(unsigned);
IMPORT char *__stdcall GetCommandLineA();
IMPORT Handle __stdcall GetCurrentProcess();
IMPORT Word __stdcall GetCurrentProcessId();
IMPORT Word __stdcall GetCurrentThreadId();
IMPORT void *__stdcall GetProcAddress(Handle, const char *);
IMPORT Handle __stdcall LoadLibraryA(const char *);
IMPORT void __stdcall RaiseException(Word, Word, Word, const size_t *);
IMPORT void *__stdcall SetUnhandledExceptionFilter(long(__stdcall *)(void *));
IMPORT void __stdcall Sleep(Word);
IMPORT Word __stdcall WaitForSingleObject(Handle, Word);
IMPORT int __stdcall MiniDumpWriteDump(Handle, Word, Handle, Word, void *, void *, void *);
