#include "crash_record.h"

#include "modules.h"
#include "walk.h"
#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MaxFrames = 128, MaxBuildId = 64, MaxPath = 256, MaxWaitMilliseconds = 1000 };

/// Each line is one `write`, so that other output comes between lines and not into them.
struct Output {
  int fd;
  int error;
  size_t size;
  /// Room for a path with every byte escaped.
  char line[256 + (3 * MaxPath)];
};

static void putCharacter(struct Output *out, char character) {
  if (out->size < sizeof out->line)
    out->line[out->size++] = character;
}

static void put(struct Output *out, const char *text) {
  while (*text)
    putCharacter(out, *text++);
}

static void putByte(struct Output *out, uint8_t byte) {
  static const char digits[] = "0123456789abcdef";
  putCharacter(out, digits[byte >> 4]);
  putCharacter(out, digits[byte & 15]);
}

static void putHex(struct Output *out, const char *key, uint64_t value) {
  put(out, key);
  put(out, "0x");
  int shift = 56;
  while (shift > 0 && value >> shift == 0)
    shift -= 8;
  for (; shift >= 0; shift -= 8)
    putByte(out, (uint8_t)(value >> shift));
}

static void putDecimal(struct Output *out, const char *key, int value) {
  char text[12] = {0};
  char *first = text + sizeof text - 1;
  unsigned rest = value < 0 ? 0 - (unsigned)value : (unsigned)value;
  do
    *--first = (char)('0' + (rest % 10));
  while ((rest /= 10) != 0);
  put(out, key);
  put(out, value < 0 ? "-" : "");
  put(out, first);
}

static void endLine(struct Output *out) {
  putCharacter(out, '\n');
  for (size_t done = 0; done < out->size && out->error == 0;) {
    const long part = syscall(SYS_write, out->fd, out->line + done, out->size - done);
    struct pollfd writable = {out->fd, POLLOUT, 0};
    const int error = part < 0 ? errno : EIO;
    if (part > 0)
      done += (size_t)part;
    else if (error != EINTR && (error != EAGAIN || poll(&writable, 1, MaxWaitMilliseconds) <= 0))
      out->error = error;
  }
  out->size = 0;
}

static void putPath(struct Output *out, const struct ClewModule *module) {
  char path[MaxPath];
  ssize_t size = module->isProgram ? readlink("/proc/self/exe", path, sizeof path) : 0;
  if (size <= 0)
    for (size = 0; size < MaxPath &&
                   clewCopy(&path[size], (const void *)(module->name + (size_t)size), 1) &&
                   path[size] != 0;)
      ++size;
  put(out, " path=");
  for (ssize_t i = 0; i < size; ++i) {
    const uint8_t byte = (uint8_t)path[i];
    if (byte > ' ' && byte < 0x7f && byte != '%' && byte != '"') {
      putCharacter(out, path[i]);
    } else {
      putCharacter(out, '%');
      putByte(out, byte);
    }
  }
}

static void writeModule(struct Output *out, const struct ClewModule *module) {
  putHex(out, "clew: module start=", module->codeStart);
  putHex(out, " end=", module->codeEnd);
  putHex(out, " bias=", module->bias);
  put(out, module->isProgram ? " program=1" : "");
  uint8_t id[MaxBuildId];
  const size_t size = clewReadBuildId(module, id, sizeof id);
  struct ClewTable table;
  if (size != 0) {
    put(out, " build-id=");
    for (size_t i = 0; i < size; ++i)
      putByte(out, id[i]);
  } else if (module->table.start && clewOpenTable(&table, module->table)) {
    putHex(out, " hash-start=", table.identity.address);
    putHex(out, " hash-size=", table.identity.size);
    putHex(out, " hash=", table.identity.hash);
  }
  putPath(out, module);
  endLine(out);
}

static void writeFrames(struct Output *out, const struct ClewTrace *trace) {
  static const char kinds[][20] = {"", " kind=interrupted", " kind=trampoline"};
  uintptr_t written[MaxFrames];
  int writtenCount = 0;
  for (int i = 0; i < trace->count; ++i) {
    const uintptr_t pc = (uintptr_t)trace->frames[i];
    struct ClewModule module;
    if (clewFindModule(pc - (trace->kinds[i] == ClewFrameReturn), &module)) {
      int seen = 0;
      while (seen < writtenCount && written[seen] != module.codeStart)
        ++seen;
      if (seen == writtenCount) {
        written[writtenCount++] = module.codeStart;
        writeModule(out, &module);
      }
    }
    putHex(out, "clew: frame pc=", pc);
    put(out, kinds[trace->kinds[i]]);
    // Last, so that a line that was cut short is not believed.
    putDecimal(out, " n=", i);
    endLine(out);
  }
}

int clewWriteCrashRecord(int fd, const siginfo_t *signal, const void *context) {
  static const char ends[][20] = {[ClewEndOutermost] = "outermost",
                                  [ClewEndNoRule] = "no-rule",
                                  [ClewEndNoTable] = "no-table",
                                  [ClewEndNoModule] = "no-module",
                                  [ClewEndNullReturn] = "null-return-address",
                                  [ClewEndBadReturn] = "bad-return-address",
                                  [ClewEndBadStack] = "bad-stack",
                                  [ClewEndTooDeep] = "too-deep"};
  struct Output out = {.fd = fd};
  // The program may have left a line unfinished.
  put(&out, "\nclew: crash version=1 cpu=" CPU_NAME);
  putDecimal(&out, " pid=", (int)syscall(SYS_getpid));
  putDecimal(&out, " thread=", (int)syscall(SYS_gettid));
  putDecimal(&out, " signal=", signal->si_signo);
  putDecimal(&out, " code=", signal->si_code);
  if (signal->si_code > 0)
    putHex(&out, " address=", (uintptr_t)signal->si_addr);
  endLine(&out);

  void *frames[MaxFrames];
  uint8_t kinds[MaxFrames];
  struct ClewTrace trace = {.frames = frames, .kinds = kinds, .capacity = MaxFrames};
  struct ClewRegisters registers;
  clewReadContext(context, &registers);
  clewWalk(&registers, &trace);
  writeFrames(&out, &trace);
  putDecimal(&out, "clew: end frames=", trace.count);
  put(&out, " reason=");
  put(&out, ends[trace.end]);
  endLine(&out);
  return out.error;
}
