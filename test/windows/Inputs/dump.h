// Writes a minidump from another thread when an exception goes unhandled, as crash reporters do.
#pragma once

#include "windows.h"

#pragma pack(push, 4)
static struct {
  Word thread;
  void *pointers;
  int isRemote;
} exception;
#pragma pack(pop)

/// The last letter of the command line.
static char mode() {
  const char *end = GetCommandLineA();
  while (end[1] != 0)
    ++end;
  return *end;
}

static Word __stdcall writeDump(void *) {
  constexpr Word forWriting = 0x40000000, createAlways = 2, withFullMemory = 2;
  Handle file = CreateFileA("crash.dmp", forWriting, 0, nullptr, createAlways, 0, nullptr);
  ExitProcess(!MiniDumpWriteDump(GetCurrentProcess(), GetCurrentProcessId(), file,
                                 mode() == 'F' ? withFullMemory : 0, &exception, nullptr, nullptr));
}

static long __stdcall onException(void *pointers) {
  exception = {GetCurrentThreadId(), pointers};
  return WaitForSingleObject(CreateThread(nullptr, 0, writeDump, nullptr, 0, nullptr), ~0UL);
}
