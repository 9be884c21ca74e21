// Walks a stack. Everything here is safe in a signal handler.
#pragma once

#include "cpu.h"

#pragma GCC visibility push(hidden)

enum { ClewFrameReturn, ClewFrameInterrupted, ClewFrameTrampoline };

enum {
  ClewEndOutermost,
  ClewEndNoRule,
  ClewEndNoTable,
  ClewEndNoModule,
  ClewEndNullReturn,
  ClewEndBadReturn,
  ClewEndBadStack,
  ClewEndTooDeep,
};

struct ClewTrace {
  void **frames;
  /// Null, or room for what each frame is.
  uint8_t *kinds;
  int capacity;
  /// It may start below zero, to leave out that many frames.
  int count;
  /// Why there are no more.
  int end;
};

void clewReadContext(const void *context, struct ClewRegisters *registers);

/// `start` is a frame that was interrupted. The capacity must be positive.
void clewWalk(const struct ClewRegisters *start, struct ClewTrace *trace);

#pragma GCC visibility pop
